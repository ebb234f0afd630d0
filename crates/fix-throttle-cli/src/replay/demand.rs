//! The units offered to one limit in a sliding span of its period.

use super::spool::Spool;
use std::io;
use std::time::Duration;

const MOMENTS: usize = 3;

pub struct Demand {
    period_ns: u64,
    /// The time and units of each message in the span.
    recent: Spool,
    units: u64,
    /// The units and end of the busiest spans, busiest first, and of the one that may yet grow.
    busiest: Vec<(u64, u64)>,
    rising: (u64, u64),
}

impl Demand {
    pub fn new(period: Duration) -> Self {
        Self {
            period_ns: period.as_nanos() as u64,
            recent: Spool::default(),
            units: 0,
            busiest: Vec::new(),
            rising: (0, 0),
        }
    }

    /// Returns the units in the span that ends with this message.
    pub fn add(&mut self, now_ns: u64, units: u64) -> io::Result<u64> {
        while let Some([_, units]) = self.recent.pop_if(|[at_ns, _]| now_ns - at_ns >= self.period_ns)? {
            self.units = self.units.saturating_sub(units);
        }
        self.recent.push([now_ns, units])?;
        self.units = self.units.saturating_add(units);
        if now_ns - self.rising.1 >= self.period_ns {
            self.close_span();
        }
        if self.units > self.rising.0 {
            self.rising = (self.units, now_ns);
        }
        Ok(self.units)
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
