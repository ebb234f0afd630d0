//! A token bucket with a margin.
//!
//! A message may reach the venue at once or a whole margin late. The worst case for later messages is both:
//! its tokens are gone from the moment it is sent, but are only earned back from a margin later. So the
//! tokens in use at a time `t` are the sum of two things:
//!
//! - what a plain bucket, charged with every booking, was missing at `t - margin`;
//! - the units booked since `t - margin`, which are "in transit".
//!
//! Each entry holds that plain bucket's state after one booking, so the newest entry that is a margin old
//! gives both.

use super::history::{Entry, History};
use super::{Booking, Saved, Shape, refill};
use crate::memory::Words;
use crate::units::bounds::NEVER;

#[derive(Clone)]
pub(crate) struct MarginBucket {
    pub(super) history: History<3>,
    margin_ns: u64,
    /// Credit earned each nanosecond.
    per_ns: u64,
    /// Credit in one token; at least 1.
    token: u64,
    /// Credit in a full bucket. Twice this fits in 64 bits, and is the most that can be missing.
    full: u64,
}

impl MarginBucket {
    pub(super) fn new(shape: &Shape, words: &Words) -> Self {
        let (per_ns, token) =
            shape.rate.per_ns().map_or((0, 1), |rate| (rate.numerator(), rate.denominator()));
        Self {
            history: History::on(words),
            margin_ns: shape.margin_ns,
            per_ns,
            token,
            full: shape.size * token,
        }
    }

    /// The plain bucket's missing credit at `at_ns`, if `entry` is the last booking before then.
    #[inline]
    fn deficit_at(&self, entry: Entry, at_ns: u64) -> u64 {
        refill::deficit_after(entry.deficit, self.per_ns, at_ns.saturating_sub(entry.at_ns))
    }

    /// The entry that follows `last`, which is no later than the booking.
    #[inline]
    fn after(&self, last: Entry, Booking { at_ns, units }: Booking) -> Entry {
        // Refill first: debiting first would let the idle time before it pay for this message.
        let deficit = refill::deficit_after(last.deficit, self.per_ns, at_ns.wrapping_sub(last.at_ns));
        let deficit = match u128::from(deficit) + u128::from(units) * u128::from(self.token) {
            deficit if deficit <= u128::from(2 * self.full) => deficit as u64,
            _ => {
                std::hint::cold_path();
                2 * self.full
            }
        };
        Entry { at_ns, total: last.total.wrapping_add(units), deficit }
    }

    #[inline(always)]
    pub(super) fn book(&mut self, units: u64, now_ns: u64) {
        if self.margin_ns > 0 && self.history.next_oldest_ns() > now_ns - self.margin_ns {
            // The history is full of bookings in transit. Joining the newest to this one only makes it later.
            let before = self.history.before_newest();
            let units = units.saturating_add(self.history.newest().units_since(before));
            self.history.set_newest(self.after(before, Booking { at_ns: now_ns, units }));
        } else {
            self.history.push(self.after(self.history.newest(), Booking { at_ns: now_ns, units }));
        }
    }

    pub(super) fn used(&self, now_ns: u64) -> u64 {
        let (newest, arrived) = self.history.newest_and_by(now_ns - self.margin_ns);
        self.used_given(newest, arrived, now_ns)
    }

    /// The use at a time, given the entry that was the newest then and the one that had arrived.
    fn used_given(&self, newest: Entry, arrived: Entry, at_ns: u64) -> u64 {
        let missing = self.deficit_at(arrived, at_ns.saturating_sub(self.margin_ns)).div_ceil(self.token);
        missing.saturating_add(newest.units_since(arrived))
    }

    /// The use just after some of its bookings: see [`History::samples`].
    pub(super) fn past_use(&self, from: u64, most: u64) -> impl Iterator<Item = Booking> {
        self.history.samples(from, most, self.margin_ns).map(|(entry, arrived)| Booking {
            at_ns: entry.at_ns,
            units: self.used_given(entry, arrived, entry.at_ns),
        })
    }

    pub(super) fn ready_ns(&self, allowed: u64, coming: [Booking; 2], from_ns: u64) -> u64 {
        let first = self.after(self.history.newest(), coming[0]);
        let last = self.after(first, coming[1]);
        // What is left to earn once an entry has arrived; `None` if too much is still in transit then.
        let shortfall = |entry: Entry| {
            let spare = allowed.checked_sub(last.units_since(entry))?;
            Some(entry.deficit.saturating_sub(spare.saturating_mul(self.token)))
        };
        let ready_ns = |entry: Entry| {
            let delay_ns = refill::delay_ns(shortfall(entry)?, self.per_ns)?;
            Some(entry.at_ns.saturating_add(self.margin_ns).saturating_add(delay_ns))
        };
        // Every entry gives a time that works. The soonest is from the first that leaves nothing to earn, or
        // from the one before it.
        let numbers = self.history.numbers();
        let (arrived, newest) =
            (self.history.newest_by(numbers.clone(), from_ns - self.margin_ns), numbers.end - 1);
        let enough = self.history.first(arrived + 1..numbers.end, |entry| shortfall(entry) == Some(0));
        let entries = [self.history.get(enough - 1), self.history.get(enough.min(newest)), first, last];
        from_ns.max(entries.into_iter().filter_map(ready_ns).min().unwrap_or(NEVER))
    }

    /// Frees what has arrived first, and then the oldest units in transit.
    pub(super) fn refund(&mut self, units: u64, now_ns: u64) {
        let (number, mut entry) = self.arrived(now_ns);
        let in_transit = self.history.newest().units_since(entry);
        let mut left = units.saturating_sub(entry.deficit.div_ceil(self.token)).min(in_transit);
        // The entry keeps its time. A death between a later time and its deficit would lose the refill in between.
        entry = self.history.get(number);
        let mut earlier = entry;
        entry.deficit = entry.deficit.saturating_sub(units.saturating_mul(self.token));
        entry.total = entry.total.wrapping_add(left);
        self.history.set(number, entry);
        for number in number + 1..self.history.numbers().end {
            let old = self.history.get(number);
            let booked = old.units_since(earlier);
            entry = self.after(entry, Booking { at_ns: old.at_ns, units: booked.saturating_sub(left) });
            self.history.set(number, entry);
            (earlier, left) = (old, left.saturating_sub(booked));
        }
    }

    /// Takes over another bucket's tokens, up to its own burst and rounded down, and its bookings in transit.
    pub(super) fn continue_from(&mut self, old: &Self, now_ns: u64) {
        let (number, arrived) = old.arrived(now_ns);
        // Counted from a debt of one burst, so that it is never negative.
        let level = u128::from((2 * old.full).saturating_sub(arrived.deficit)) * u128::from(self.token)
            / u128::from(old.token);
        let full_level = u128::from(old.full / old.token) * u128::from(self.token) + u128::from(self.full);
        let deficit = full_level.saturating_sub(level).try_into().unwrap_or(u64::MAX);
        self.start(deficit, old.bookings_after(number), now_ns);
    }

    pub(super) fn save(&self, now_ns: u64) -> Saved {
        let (number, arrived) = self.arrived(now_ns);
        Saved { used: arrived.deficit, bookings: self.bookings_after(number).collect() }
    }

    /// Gives an unused bucket a past: `deficit` is missing at `now_ns`, apart from what is `in_transit`.
    pub(super) fn start(&mut self, deficit: u64, in_transit: impl Iterator<Item = Booking>, now_ns: u64) {
        let at_ns = now_ns - self.margin_ns;
        self.history.set_newest(Entry { at_ns, total: 0, deficit: deficit.min(2 * self.full) });
        in_transit.for_each(|booking| self.book(booking.units, booking.at_ns.clamp(at_ns, now_ns)));
    }

    /// Spends `units` as of a margin ago, so that they are earned back from now. The bucket must be unused.
    pub(super) fn start_used(&mut self, units: u64, now_ns: u64) {
        self.start(units * self.token, std::iter::empty(), now_ns);
    }

    /// The newest entry that is a margin old: its number, and its state brought up to then.
    fn arrived(&self, now_ns: u64) -> (u64, Entry) {
        let at_ns = now_ns - self.margin_ns;
        let number = self.history.newest_by(self.history.numbers(), at_ns);
        let entry = self.history.get(number);
        (number, Entry { at_ns: at_ns.max(entry.at_ns), deficit: self.deficit_at(entry, at_ns), ..entry })
    }

    fn bookings_after(&self, number: u64) -> impl Iterator<Item = Booking> {
        let mut earlier = self.history.get(number);
        (number + 1..self.history.numbers().end).filter_map(move |number| {
            let entry = self.history.get(number);
            // A refund that a death cut short can have left the total of an earlier entry ahead.
            let units =
                u64::try_from(entry.units_since(earlier).cast_signed()).ok().filter(|&units| units > 0)?;
            earlier = entry;
            Some(Booking { at_ns: entry.at_ns, units })
        })
    }
}
