//! A shared window is the sum of its seats' own windows.

use super::Pool;
use super::seat::Seat;
use crate::meter::Booking;
use crate::meter::history::Entry;
use crate::meter::shared_rule::SharedRule;

impl Pool {
    /// Adds what the seat holds to its history.
    #[inline]
    pub(super) fn record(&mut self, units: u64, now_ns: u64) {
        let newest = self.own.history.newest();
        // Another process's clock, or this one's before a slew was taken out, can have been a little ahead.
        let entry = Entry {
            at_ns: now_ns.max(self.own.history.newest_ns()),
            total: newest.total.wrapping_add(units),
            deficit: 0,
        };
        match units {
            0 => {}
            _ if self.has_outgrown_its_history(entry.at_ns) => self.own.history.extend_newest(entry),
            _ => self.own.history.push(entry),
        }
    }

    /// A reload can make a window larger than its seats' histories. Bookings that fall in the same slice of the
    /// span then share an entry, and count from the last of them.
    #[inline]
    fn has_outgrown_its_history(&self, now_ns: u64) -> bool {
        let (shape, capacity) = (&self.roster.rule.shape, self.own.history.capacity());
        !shape.is_bucket() && shape.size > capacity && {
            let slice_ns = self.roster.rule.shape.span_ns().div_ceil(capacity - 2);
            self.own.history.newest_ns() / slice_ns == now_ns / slice_ns
        }
    }

    /// The units that all seats have booked after `at_ns`, and that have not been refunded.
    pub(super) fn booked_after(&self, at_ns: u64) -> u64 {
        self.taken().map(|seat| seat.history.units_after(at_ns).1).fold(0, u64::saturating_add)
    }

    /// When the newest booking of any seat was made, or `from_ns` if that is later.
    pub(super) fn newest_ns(&self, from_ns: u64) -> u64 {
        self.taken().map(|seat| seat.history.newest_and_by(u64::MAX).0.at_ns).fold(from_ns, u64::max)
    }

    /// The earliest time from `from_ns` that `fits`, or else that of the newest booking. Later times must fit too.
    fn cutoff_ns(&self, from_ns: u64, fits: impl Fn(u64) -> bool) -> u64 {
        if fits(from_ns) {
            return from_ns;
        }
        // `low` does not fit, and `high` fits or is the newest.
        let (mut low, mut high) = (from_ns, self.newest_ns(from_ns));
        while low < high {
            // As a rule it is enough that the very next booking goes.
            let next = self.taken().filter_map(|seat| seat.history.next_after_ns(low)).min();
            low = next.unwrap_or(high).clamp(low + 1, high);
            if low == high || fits(low) {
                return low;
            }
            // The answer is seldom far, so go twice as far, but no more than half way.
            let tried = low.midpoint(high).min(low + (low - from_ns));
            if fits(tried) { high = tried } else { low = tried }
        }
        high
    }

    pub(super) fn window_ready_ns(&self, allowed: u64, coming: [Booking; 2]) -> u64 {
        let (from_ns, span_ns) = (coming[1].at_ns, self.roster.rule.shape.span_ns());
        let last_in_the_way_ns = Booking::left_of(allowed, coming).map_or_else(
            |at_ns| at_ns,
            |allowed| self.cutoff_ns(from_ns - span_ns, |at_ns| self.booked_after(at_ns) <= allowed),
        );
        from_ns.max(last_in_the_way_ns.saturating_add(span_ns))
    }

    /// Frees the oldest units of all, whichever session booked them.
    pub(super) fn refund_window(&self, units: u64, now_ns: u64) {
        let expired_by_ns = now_ns - self.roster.rule.shape.span_ns();
        // A seat's total before its units in use, and how many of those it had booked by `at_ns`. They are
        // counted from the old end, which a booking made meanwhile does not move.
        let oldest = |seat: &Seat, at_ns| {
            let free = seat.history.total_by(expired_by_ns);
            (free, seat.history.total_by(at_ns).saturating_sub(free))
        };
        let cutoff_ns = self.cutoff_ns(expired_by_ns, |at_ns| {
            self.taken().map(|seat| oldest(seat, at_ns).1).fold(0, u64::saturating_add) >= units
        });
        // All that was booked before this time is freed, and then some of what was booked at it.
        let mut left = units;
        for at_ns in [cutoff_ns - 1, cutoff_ns] {
            for seat in self.taken().filter(|_| at_ns > expired_by_ns) {
                let (free, in_use) = oldest(seat, at_ns);
                seat.history.raise_mark(free + in_use.min(left));
                left = left.saturating_sub(in_use);
            }
        }
    }

    /// Before the span becomes longer: counts again what had expired and is still in the histories, but nothing
    /// that has been refunded or overwritten. Returns how many units that is.
    pub(super) fn count_again_for(&self, rule: &SharedRule, now_ns: u64) -> u64 {
        let [old_ns, new_ns] = [&self.roster.rule, rule].map(|rule| now_ns - rule.shape.span_ns());
        let mut units = 0u64;
        for history in self.taken().map(|seat| &seat.history).filter(|_| new_ns < old_ns) {
            let again =
                history.newest_and_by(old_ns).1.total.saturating_sub(history.newest_and_by(new_ns).1.total);
            history.set_mark(history.total_by(old_ns).saturating_sub(again));
            units = units.saturating_add(again);
        }
        units
    }
}
