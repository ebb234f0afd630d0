//! The one cache line that a verdict of yes reads, apart from the throttle's own handle.
//!
//! It holds the signal, by which other threads tell the owner that there is news, beside the owner's
//! words for the busiest lanes. So a verdict from cold caches waits for memory once and not twice.

use crate::memory::{Memory, changes, prefetch};
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicU64, compiler_fence};
use crate::units::bounds::MOST_LANES;
use std::time::Duration;

pub(super) const LENGTH: usize = 1 + MOST_LANES;
/// In the signal: the kill switch. The bits above it count the other news, and the top one stays clear.
const HALTED: u64 = 1;

/// First the signal, which other threads write so rarely that the line stays in the owner's cache. Then the
/// owner's word for each lane: its allowance in the high half, and its tally's count and weight in the low.
#[derive(Clone)]
pub(crate) struct HotLine(pub(super) Memory<[AtomicU64; LENGTH]>);

/// A lane's messages that have been admitted and not yet booked.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    pub(crate) count: u32,
    pub(crate) weight: u32,
    /// The allowance that admitted them.
    pub(crate) allowance: u32,
}

impl HotLine {
    /// Keeps a tally's count and weight within 16 bits each.
    pub(crate) const LARGEST_ALLOWANCE: u32 = 0xFFFF;

    pub(crate) fn set_halted(&self, halted: bool) {
        self.raise(|signal| signal & !HALTED | u64::from(halted));
    }

    /// Tells the owner to look in its mailbox and at the operators' halts.
    pub(crate) fn ring(&self) {
        self.raise(|signal| signal.wrapping_add(2 * HALTED));
    }

    fn raise(&self, change: impl Fn(u64) -> u64) {
        // Release: pairs with `take_note`, after which the owner must find what was posted before.
        // Being a read-modify-write, it has also left this core's store buffer when we return.
        self.0[0].fetch_update(Release, Relaxed, |signal| Some(change(signal) << 1 >> 1)).ok();
        changes::wake_sleepers(&self.0[0]);
    }

    /// Sleeps until the signal is no longer `seen`, or for less.
    pub(crate) fn sleep_while(&self, seen: u64, most: Duration) {
        changes::sleep_while(&self.0[0], seen, most);
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.0[0]);
    }

    /// The signal, to compare with the last one noted.
    #[inline(always)]
    pub(crate) fn signal(&self) -> u64 {
        self.0[0].load(Relaxed)
    }

    /// The signal, to act on.
    pub(crate) fn take_note(&self) -> u64 {
        // Acquire: pairs with `raise`.
        self.0[0].load(Acquire)
    }

    pub(crate) fn is_switched_off(signal: u64) -> bool {
        signal & HALTED != 0
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> &AtomicU64 {
        &self.0[1 + lane % MOST_LANES]
    }

    /// The lane must have no tally.
    pub(crate) fn set_allowance(&self, lane: usize, weight: u64) {
        self.lane(lane).store(weight.min(Self::LARGEST_ALLOWANCE.into()) << 32, Relaxed);
    }

    /// Tallies a message if `spent` is within the lane's allowance and `take` then succeeds.
    #[inline(always)]
    pub(crate) fn admit(&self, lane: usize, weight: u32, spent: u64, take: impl FnOnce() -> bool) -> bool {
        let word = self.lane(lane).load(Relaxed);
        if spent > word >> 32 || !take() {
            return false;
        }
        self.lane(lane).store(word.wrapping_add(1 << 16 | u64::from(weight)), Relaxed);
        // The tally must be there for the next owner before the caller's write begins.
        compiler_fence(SeqCst);
        true
    }

    #[inline]
    pub(crate) fn tally(&self, lane: usize) -> Tally {
        let word = self.lane(lane).load(Relaxed);
        Tally { count: word as u32 >> 16, weight: word as u32 & 0xFFFF, allowance: (word >> 32) as u32 }
    }

    /// The tallies that the last owner left, by lane.
    pub(crate) fn tallies(&self) -> impl Iterator<Item = (usize, Tally)> {
        (0..MOST_LANES).map(|lane| (lane, self.tally(lane))).filter(|(_, tally)| tally.count > 0)
    }

    /// Call it once the tally has been counted elsewhere. A death before this counts it twice.
    #[inline]
    pub(crate) fn clear_tally(&self, lane: usize, tally: Tally) {
        compiler_fence(SeqCst);
        self.lane(lane).store(u64::from(tally.allowance) << 32, Relaxed);
    }
}
