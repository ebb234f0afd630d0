//! The quick yes: admitting a message with no clock and no look at the limits.
//!
//! Credit only grows with time, so what was known to fit earlier still fits. `spent` adds up the weight
//! admitted since the limits were last looked at, and a message passes while that is within its lane's
//! allowance. It goes into the lane's tally until it is booked.

use crate::link::{HotLine, Tally};
use crate::message::Unkeyed;
use crate::units::bounds::MOST_LANES;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// No signal has this bit. With it the noted signal never matches, which turns a session with a pool or a table off
/// the plain path at no cost to the others.
const HAS_TAKERS: u64 = 1 << 63;

pub(super) struct Allowance {
    pub(super) line: HotLine,
    /// The signal as last noted, and `HAS_TAKERS`.
    noted: u64,
    /// One bit for each lane with a tally.
    /// No other thread sees it. It is atomic only so that the compiler does not set a bit by writing one byte,
    /// which would stall the booking's read of all eight.
    tallied: AtomicU64,
    /// The message admitted last, while that can be given back. A table knows its key.
    pub(super) last: Option<Unkeyed>,
    /// At most `HotLine::LARGEST_ALLOWANCE`, and at least any tally's count or weight.
    spent: u32,
    /// A copy of the config's.
    pub(super) split_lanes: u16,
    /// Whether the limits may hold credit beside the tallies, or a batch is to be ended.
    pub(super) is_more_to_book: bool,
}

impl Allowance {
    /// An allowance of nothing.
    pub(super) fn new(line: HotLine) -> Self {
        Self {
            noted: 0,
            line,
            tallied: 0.into(),
            last: None,
            spent: 0,
            split_lanes: 0,
            is_more_to_book: false,
        }
    }

    /// Whether no other thread has halted, resumed or reloaded since [`Self::take_note`].
    #[inline(always)]
    pub(super) fn is_current(&self) -> bool {
        self.line.signal() == self.noted & !HAS_TAKERS
    }

    /// Whether it is current, and no limit is a pool or a table.
    #[inline(always)]
    pub(super) fn is_plain(&self) -> bool {
        self.line.signal() == self.noted
    }

    /// Whether a limit is a pool or a table.
    #[inline(always)]
    pub(super) fn has_takers(&self) -> bool {
        self.noted & HAS_TAKERS != 0
    }

    /// Returns the signal. Look at the halts and in the mailbox afterwards.
    pub(super) fn take_note(&mut self) -> u64 {
        self.noted = self.line.take_note();
        self.noted
    }

    /// Admits the message if that is surely right. `false` only means that it takes a closer look.
    /// The allowance must be current.
    #[inline(always)]
    pub(super) fn admit(&mut self, message: Unkeyed, lane: usize, take: impl FnOnce() -> bool) -> bool {
        // A limit that ignores weights charges a weightless message too.
        let spent = u64::from(self.spent) + u64::from(message.weight().max(1));
        if !self.line.admit(lane, message.weight(), spent, take) {
            return false;
        }
        self.spent = spent as u32;
        self.tallied.store(self.tallied_lanes() | 1 << (lane % MOST_LANES), Relaxed);
        self.last = Some(message);
        true
    }

    /// Any admission changes it.
    #[inline]
    pub(super) fn spent(&self) -> u32 {
        self.spent
    }

    #[inline]
    pub(super) fn tallied_lanes(&self) -> u64 {
        self.tallied.load(Relaxed)
    }

    /// Nearly always there is one lane's tally to book, and nothing else.
    #[inline(always)]
    pub(super) fn is_all_in_one_lane(&self) -> bool {
        self.tallied_lanes().is_power_of_two() && !self.is_more_to_book
    }

    /// `lane` is the lowest that has a tally.
    #[inline]
    pub(super) fn clear_tally(&mut self, lane: usize, tally: Tally) {
        self.line.clear_tally(lane, tally);
        let lanes = self.tallied.get_mut();
        *lanes &= *lanes - 1;
    }

    /// Whether half of a lane's allowance has gone.
    #[inline]
    pub(super) fn is_low(&self, tally: Tally) -> bool {
        self.spent > tally.allowance / 2
    }

    /// Admits nothing more until it is restarted.
    pub(super) fn void(&mut self) {
        self.spent = HotLine::LARGEST_ALLOWANCE;
    }

    /// Call it once each lane has been given a new allowance.
    pub(super) fn restart(&mut self, split_lanes: u16, has_takers: bool) {
        (self.spent, self.split_lanes) = (0, split_lanes);
        self.noted = self.noted & !HAS_TAKERS | if has_takers { HAS_TAKERS } else { 0 };
    }
}
