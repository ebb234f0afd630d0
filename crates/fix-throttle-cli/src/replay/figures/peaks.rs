//! The busiest moments of one count.

const MOMENTS: usize = 3;

#[derive(Default)]
pub struct Peaks {
    /// The units and end of the busiest spans, busiest first, and of the one that may yet grow.
    busiest: Vec<(u64, u64)>,
    rising: (u64, u64),
    /// When the last message of the rising span stops counting.
    rising_until_ns: u64,
}

impl Peaks {
    /// Notes the count after a message that counts until `until_ns`.
    #[inline]
    pub fn note(&mut self, units: u64, now_ns: u64, until_ns: u64) {
        if now_ns >= self.rising_until_ns {
            self.close_span();
        }
        if units > self.rising.0 {
            (self.rising, self.rising_until_ns) = ((units, now_ns), until_ns);
        }
    }

    fn close_span(&mut self) {
        let span = std::mem::take(&mut self.rising);
        if span.0 > 0 {
            self.busiest.insert(self.busiest.partition_point(|other| other.0 >= span.0), span);
            self.busiest.truncate(MOMENTS);
        }
    }

    /// The units and end of the busiest spans that do not overlap, busiest first.
    pub fn busiest(mut self) -> Vec<(u64, u64)> {
        self.close_span();
        self.busiest
    }
}
