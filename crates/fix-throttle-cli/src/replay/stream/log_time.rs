//! The log's time, made steady.

use crate::log::{SECOND_NS, Stamp};

#[derive(Default)]
pub struct LogTime {
    pub latest_ns: u64,
    pub messages: u64,
    /// The coarsest last digit that is written.
    written_step_ns: u64,
    /// The largest power of ten, up to a second, that divides every stamp; and how many different stamps that is.
    common_step_ns: u64,
    stamps: u64,
    pub backwards: u64,
    pub furthest_back_ns: u64,
    /// The stamps at which a second was inserted. Steady time is ahead by one second for each.
    leaps: Vec<u64>,
    /// Whether steady time must stay UTC, as a calendar needs. It then stands still through a leap second.
    keeps_utc: bool,
}

impl LogTime {
    pub fn new(keeps_utc: bool) -> Self {
        Self { keeps_utc, common_step_ns: SECOND_NS, ..Self::default() }
    }

    /// A stamp's steady time, whether or not that is the latest.
    #[inline]
    pub fn place(&self, stamp: Stamp) -> u64 {
        let second_ns = stamp.ns - stamp.ns % SECOND_NS;
        if stamp.in_leap_second && self.keeps_utc {
            return second_ns - 1;
        }
        let leaps = self
            .leaps
            .partition_point(|&leap| leap < second_ns || leap == second_ns && !stamp.in_leap_second);
        stamp.ns + leaps as u64 * SECOND_NS
    }

    /// Notes a stamp of the account's own, and returns its steady time.
    #[inline]
    pub fn take(&mut self, stamp: Stamp) -> u64 {
        let second_ns = stamp.ns - stamp.ns % SECOND_NS;
        if stamp.in_leap_second && !self.keeps_utc && self.leaps.last().is_none_or(|&last| last < second_ns) {
            self.leaps.push(second_ns);
        }
        let ns = self.place(stamp);
        self.written_step_ns = self.written_step_ns.max(stamp.resolution_ns.into());
        while self.common_step_ns > stamp.resolution_ns.into()
            && !stamp.ns.is_multiple_of(self.common_step_ns)
        {
            self.common_step_ns /= 10;
        }
        (self.messages, self.stamps) = (self.messages + 1, self.stamps + u64::from(ns != self.latest_ns));
        self.backwards += u64::from(ns < self.latest_ns);
        self.furthest_back_ns = self.furthest_back_ns.max(self.latest_ns.saturating_sub(ns));
        self.latest_ns = self.latest_ns.max(ns);
        ns
    }

    /// The step in which the stamps move. Digits that are always 0 are padding, unless that could well be chance.
    pub fn resolution_ns(&self) -> u64 {
        let padding = (self.common_step_ns / self.written_step_ns.max(1)).checked_ilog10().unwrap_or(0);
        if u64::from(padding) * self.stamps >= 6 { self.common_step_ns } else { self.written_step_ns }
    }

    pub fn print(&self, steady_ns: u64) -> String {
        let leaps =
            (1..).zip(&self.leaps).take_while(|&(count, leap)| leap + count * SECOND_NS <= steady_ns).count();
        let ns = steady_ns - leaps as u64 * SECOND_NS;
        jiff::Timestamp::from_nanosecond(ns.into()).map_or_else(|_| ns.to_string(), |time| time.to_string())
    }
}
