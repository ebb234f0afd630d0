//! The exact sliding window: a unit booked at `t` is free again at `t + span`.
//!
//! Each booking is one entry, with its time and the running total of units. Each has at least one
//! unit, so the last `size` entries decide everything and older ones can be overwritten unread.

use super::Saved;
use super::log::{Entry, Log, Ring};
use crate::sync::Ordering::Relaxed;
use std::ops::Range;

pub(crate) struct Window {
    log: Log,
    /// All units ever booked. It may wrap: only differences are used.
    total: u64,
    /// The running total up to which units are known to be free.
    freed: u64,
    size: u64,
    /// The period and the margin.
    span_ns: u64,
    /// The entries before this one are known to have expired.
    tail: u64,
}

impl Window {
    pub(super) fn new(size: u64, span_ns: u64, log: Log) -> Self {
        Self { log, total: 0, freed: 0, size, span_ns, tail: 0 }
    }

    pub(super) fn start(&mut self, free: u64, now_ns: u64) {
        self.resume((free < self.size).then(|| (now_ns, self.size - free)));
    }

    pub(super) fn resume(&mut self, bookings: impl IntoIterator<Item = (u64, u64)>) {
        self.log.clear();
        // Time 0 is older than any span, so there is always an expired entry to count from.
        self.log.push(Entry { at_ns: 0, value: 0 });
        bookings.into_iter().for_each(|(at_ns, units)| self.book(units, at_ns));
    }

    #[inline]
    pub(super) fn book(&mut self, units: u64, now_ns: u64) {
        self.total = self.total.wrapping_add(units);
        self.log.push(Entry { at_ns: now_ns, value: self.total });
    }

    pub(super) fn free(&mut self, now_ns: u64) -> u64 {
        let unsettled = self.unsettled();
        self.tail = first_live(&self.log.ring, unsettled.clone(), self.span_ns, now_ns);
        if self.tail > unsettled.start {
            self.set_used(self.used().min(self.units_after(self.log.ring.get(self.tail - 1))));
        }
        self.size.saturating_sub(self.used())
    }

    pub(super) fn ready_ns(&self, need: u64, held: u64, at_ns: u64) -> Option<u64> {
        let Some(allowed) = self.size.checked_sub(need)?.checked_sub(held) else {
            return Some(at_ns.saturating_add(self.span_ns));
        };
        if self.used() <= allowed {
            return Some(at_ns);
        }
        let last_in_the_way =
            self.log.ring.first(self.unsettled(), |entry| self.units_after(entry) <= allowed);
        Some(at_ns.max(self.log.ring.get(last_in_the_way).at_ns + self.span_ns))
    }

    /// Frees the oldest units, which is the safe choice: the newer ones go on counting in full.
    pub(super) fn refund(&mut self, units: u64, now_ns: u64) {
        self.free(now_ns);
        self.set_used(self.used().saturating_sub(units));
        self.log.ring.forgiven.store(self.freed, Relaxed);
    }

    /// Takes over the history of a window of any size and span.
    pub(super) fn continue_from(&mut self, old: &mut Self, now_ns: u64) {
        old.free(now_ns);
        self.log.continue_from(&old.log);
        self.total = old.total;
        // A longer span counts again what the shorter one had let go, as the venue's will.
        self.set_used(old.used().max(old.units_within(self.span_ns, now_ns)));
    }

    /// The units booked in the last `span_ns`, as far back as the entries go.
    pub(super) fn units_within(&self, span_ns: u64, now_ns: u64) -> u64 {
        units_within(&self.log.ring, self.log.numbers(), span_ns, now_ns).1
    }

    pub(super) fn save(&mut self, now_ns: u64) -> Saved {
        self.free(now_ns);
        let (mut left, mut saved) = (self.used(), Saved::default());
        for entry in self.unsettled().map(|number| self.log.ring.get(number)) {
            let newer = self.units_after(entry);
            if newer < left {
                saved.bookings.push((now_ns - entry.at_ns, left - newer));
                left = newer;
            }
        }
        saved
    }

    /// Units not known to be free. Admin messages and resends can take it past `size`.
    fn used(&self) -> u64 {
        self.total.wrapping_sub(self.freed)
    }

    fn set_used(&mut self, used: u64) {
        self.freed = self.total.wrapping_sub(used);
    }

    fn unsettled(&self) -> Range<u64> {
        let numbers = self.log.numbers();
        numbers.start.max(self.tail)..numbers.end
    }

    fn units_after(&self, entry: Entry) -> u64 {
        self.total.wrapping_sub(entry.value)
    }
}

fn first_live(ring: &Ring, numbers: Range<u64>, span_ns: u64, now_ns: u64) -> u64 {
    ring.first(numbers, |entry| now_ns.saturating_sub(entry.at_ns) < span_ns)
}

/// The entry counted from, and the units since it that have neither expired nor been handed back.
fn units_within(ring: &Ring, numbers: Range<u64>, span_ns: u64, now_ns: u64) -> (u64, u64) {
    let base = first_live(ring, numbers.start + 1..numbers.end, span_ns, now_ns) - 1;
    let total = ring.get(numbers.end - 1).value;
    let unforgiven = total.wrapping_sub(ring.forgiven.load(Relaxed));
    (base, total.wrapping_sub(ring.get(base).value).min(unforgiven))
}

pub(super) fn in_use(ring: &Ring, span_ns: u64, now_ns: u64) -> u64 {
    ring.read(|numbers| units_within(ring, numbers, span_ns, now_ns))
}
