//! One session's part of a pool: its claim, and its own history of bookings.

use crate::memory::{LINE, Memory, Words, prefetch};
use crate::meter::Peaks;
use crate::meter::history::History;
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// The most units that a seat can have claimed and not booked. It keeps differences within 31 bits.
const MOST_UNBOOKED: u32 = i32::MAX as u32;

/// All units that a seat has ever been granted, and how many of them are unspent. The first wraps.
/// They share a word, so that no death can come between a change of one and of the other.
#[derive(Clone, Copy)]
struct Claim {
    granted: u32,
    unspent: u32,
}

impl Claim {
    #[inline]
    fn of(word: u64) -> Self {
        Self { granted: (word >> 32) as u32, unspent: word as u32 }
    }

    fn word(self) -> u64 {
        u64::from(self.granted) << 32 | u64::from(self.unspent)
    }

    /// The units spent from it beyond a total of `booked`. A total that was read later may be ahead.
    #[inline]
    fn spent_beyond(self, booked: u64) -> u64 {
        let units = self.granted.wrapping_sub(self.unspent).wrapping_sub(booked as u32);
        if units <= MOST_UNBOOKED { units.into() } else { 0 }
    }
}

/// The verdict: admits `units` if they have been claimed.
#[inline(always)]
fn spend(claim: &AtomicU64, units: u64) -> bool {
    let is_claimed = |word: u64| units <= Claim::of(word).unspent.into();
    claim.fetch_update(Relaxed, Relaxed, |word| is_claimed(word).then(|| word - units)).is_ok()
}

/// All that a verdict needs of a seat.
#[derive(Clone)]
pub(crate) struct ClaimWord(Memory<AtomicU64>);

impl ClaimWord {
    #[inline(always)]
    pub(crate) fn spend(&self, units: u64) -> bool {
        spend(&self.0, units)
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch::<AtomicU64>(&self.0);
    }
}

/// What one seat, or all of them, has of a limit.
#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    /// Booked, and not yet free again.
    pub(super) booked: u64,
    /// Admitted, and not yet booked.
    pub(super) held: u64,
    /// Claimed, and not yet admitted. Any session may take these back.
    pub(super) unspent: u64,
}

#[derive(Clone)]
pub(super) struct Seat {
    /// The claim, the total that has been charged to a bucket, and `drew`. They have a line to themselves.
    words: Memory<[AtomicU64; 3]>,
    /// The whole pool's use, as this seat's session has seen it.
    pub(super) peaks: Peaks,
    pub(super) history: History<2>,
}

impl Seat {
    pub(super) fn words(capacity: u64) -> usize {
        LINE + History::<2>::words(capacity).next_multiple_of(LINE)
    }

    /// It reads nothing, since the memory of a seat that was never taken may not be there.
    pub(super) fn new(mut words: Words, capacity: u64) -> Self {
        let mut line = words.take(LINE);
        Self {
            words: line.take_array(),
            peaks: Peaks::new(&mut line),
            history: History::on(&words.take(History::<2>::words(capacity))),
        }
    }

    /// Whether this library can have written it, whenever its owner died. It must have no owner.
    pub(super) fn is_sound(&self) -> bool {
        let (claim, total) = (self.claim(), self.history.newest_and_by(u64::MAX).0.total);
        let held = claim.granted.wrapping_sub(claim.unspent).wrapping_sub(total as u32);
        let parts = [claim.unspent.into(), held.into(), total.wrapping_sub(self.charged())];
        self.history.is_sound(false) && parts.iter().all(|&units| units <= MOST_UNBOOKED.into())
    }

    /// For a seat that nobody reads yet.
    pub(super) fn clear(&mut self) {
        self.words.iter().for_each(|word| word.store(0, Relaxed));
        self.history.clear();
    }

    #[inline]
    fn claim(&self) -> Claim {
        Claim::of(self.words[0].load(Relaxed))
    }

    #[inline]
    pub(super) fn unspent(&self) -> u64 {
        self.claim().unspent.into()
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch(&self.words[0]);
    }

    #[inline(always)]
    pub(super) fn spend(&self, units: u64) -> bool {
        spend(&self.words[0], units)
    }

    pub(super) fn claim_word(&self) -> ClaimWord {
        ClaimWord(self.words.map(|words| &words[0]))
    }

    fn change(&self, change: impl Fn(Claim) -> Option<Claim>) {
        self.words[0].fetch_update(Relaxed, Relaxed, |word| change(Claim::of(word)).map(Claim::word)).ok();
    }

    /// Claims `units` more, as unspent or as admitted. For the seat's owner only.
    pub(super) fn grant(&self, units: u64, is_spent: bool) {
        let unbooked = self.claim().granted.wrapping_sub(self.charged() as u32);
        let units = units.min(MOST_UNBOOKED.saturating_sub(unbooked).into()) as u32;
        self.change(|Claim { granted, unspent }| {
            Some(Claim {
                granted: granted.wrapping_add(units),
                unspent: unspent.wrapping_add(if is_spent { 0 } else { units }),
            })
        });
    }

    /// Takes back all but `keep` of the unspent units. Any session may.
    pub(super) fn take_back(&self, keep: u64) {
        self.change(|Claim { granted, unspent }| {
            let taken = u64::from(unspent).saturating_sub(keep) as u32;
            (taken > 0).then_some(Claim { granted: granted.wrapping_sub(taken), unspent: unspent - taken })
        });
    }

    /// Lets go of admitted units that will not be sent. For the seat's owner only.
    pub(super) fn give_back(&self, units: u64) {
        let units = units.min(self.held()) as u32;
        self.change(|claim| Some(Claim { granted: claim.granted.wrapping_sub(units), ..claim }));
    }

    /// For the seat's owner only.
    #[inline]
    pub(super) fn held(&self) -> u64 {
        self.claim().spent_beyond(self.history.newest().total)
    }

    /// The total that has been charged, where the pool is a bucket; otherwise the total booked.
    #[inline]
    pub(super) fn charged(&self) -> u64 {
        // Acquire: pairs with `set_charged`, so that the bucket is seen with those units in it.
        self.words[1].load(Acquire)
    }

    #[inline]
    pub(super) fn set_charged(&self, total: u64) {
        // Release: pairs with `charged`.
        self.words[1].store(total, Release);
    }

    /// The units that it holds which drew on a loan. For the seat's owner only.
    pub(super) fn drew(&self) -> u64 {
        self.words[2].load(Relaxed).min(self.held())
    }

    pub(super) fn set_drew(&self, units: u64) {
        self.words[2].store(units, Relaxed);
    }

    /// Its use of a window in which bookings up to `expired_by_ns` are free again.
    pub(super) fn window_use(&self, expired_by_ns: u64) -> Use {
        // Either reading may be the older. Spent units that this history lacks count as held.
        let claim = self.claim();
        let (newest, booked) = self.history.units_after(expired_by_ns);
        Use { booked, held: claim.spent_beyond(newest.total), unspent: claim.unspent.into() }
    }

    /// Its use of a bucket, apart from what has been charged. Read the bucket afterwards.
    pub(super) fn bucket_use(&self) -> Use {
        let claim = self.claim();
        Use { booked: 0, held: claim.spent_beyond(self.charged()), unspent: claim.unspent.into() }
    }
}
