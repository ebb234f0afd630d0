//! A log of any length in a fixed number of columns, for the plot.

const COLUMNS: usize = 1024;

pub struct Timeline {
    /// The time of the first message.
    pub start_ns: Option<u64>,
    /// A column is two to this power of nanoseconds wide.
    width_log2: u32,
    limits: usize,
    /// Column by column, for each limit, the largest size that a message needed.
    cells: Vec<u64>,
}

impl Timeline {
    pub fn new(limits: usize) -> Self {
        Self { start_ns: None, width_log2: 10, limits, cells: vec![0; COLUMNS * limits] }
    }

    /// The cells for a time no earlier than the first, one for each limit.
    #[inline]
    pub fn at(&mut self, now_ns: u64) -> &mut [u64] {
        let elapsed_ns = now_ns - *self.start_ns.get_or_insert(now_ns);
        while elapsed_ns >> self.width_log2 >= COLUMNS as u64 {
            self.join_in_pairs();
        }
        &mut self.cells[(elapsed_ns >> self.width_log2) as usize * self.limits..][..self.limits]
    }

    #[cold]
    fn join_in_pairs(&mut self) {
        for index in 0..self.cells.len() {
            let cell = std::mem::take(&mut self.cells[index]);
            let joined = &mut self.cells[index / self.limits / 2 * self.limits + index % self.limits];
            *joined = cell.max(*joined);
        }
        self.width_log2 += 1;
    }

    /// The start and end in seconds, and the cell, of each column in which a limit could have refused a message.
    pub fn columns(&self, limit: usize) -> impl Iterator<Item = (f64, f64, u64)> {
        let width = (1u64 << self.width_log2) as f64 / 1e9;
        let cells = self.cells.iter().skip(limit).step_by(self.limits).enumerate();
        cells
            .filter(|(_, cell)| **cell > 0)
            .map(move |(column, &cell)| (column as f64 * width, (column + 1) as f64 * width, cell))
    }
}
