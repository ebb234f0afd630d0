//! Getting units from a pool: from the claim, by claiming more, or by force.

use super::seat::{ClaimWord, Use};
use super::{Pool, RESERVE_LEFT};
use crate::sync::Ordering::{Acquire, Relaxed, SeqCst};
use crate::sync::fence;
use crate::units::bits::ones;

const LOW_HALF: u64 = 0xFFFF_FFFF;

impl Pool {
    /// Admits `units` if this session has claimed them. Any message may, since a claim never cuts into the
    /// reserve or the room for heartbeats.
    #[inline(always)]
    pub(crate) fn spend(&self, units: u64) -> bool {
        self.own.spend(units)
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.own.prefetch();
    }

    pub(crate) fn claim_word(&self) -> ClaimWord {
        self.own.claim_word()
    }

    /// Lets go of admitted units that will not be sent.
    pub(crate) fn give_back(&self, units: u64) {
        self.put_back_in_the_loan(units);
        self.own.give_back(units);
    }

    /// The most that may be taken, in all, once an order has been admitted.
    fn most_for_orders(&self) -> u64 {
        let (size, reserve) = self.floor();
        size.saturating_sub(self.roster.admin_room() + reserve)
    }

    /// All units that are booked, held or claimed; `u64::MAX` if the rule has changed.
    fn taken_units(&self, now_ns: u64) -> u64 {
        self.taken_of(self.count(now_ns))
    }

    fn taken_of(&self, Use { booked, held, unspent }: Use) -> u64 {
        if self.roster.is_current() { booked.saturating_add(held + unspent) } else { u64::MAX }
    }

    /// Adds to the claim, and returns whether all that is taken still leaves the orders' room unbroken.
    fn claim(&self, units: u64, is_spent: bool, now_ns: u64) -> bool {
        self.own.grant(units, is_spent);
        // SeqCst: pairs with this same fence in another session, and with the one in `revoke_claims`. Whichever
        // comes second sees what the first did before it.
        fence(SeqCst);
        self.taken_units(now_ns) <= self.most_for_orders()
    }

    /// Claims a share of what is free, so that the next verdicts find it.
    #[cold]
    pub(super) fn top_up(&mut self, now_ns: u64) {
        self.roster.refresh();
        let count = self.count(now_ns);
        self.own.peaks.note(self.shown_of(count, now_ns), now_ns);
        let free = self.most_for_orders().saturating_sub(self.taken_of(count));
        let share = free.div_ceil(u64::from(self.roster.members().count_ones()) + 1);
        if share > 0 && !self.claim(share, false, now_ns) {
            self.own.take_back(0);
        }
        self.low_claim = (self.own.unspent() / 2).max(1);
    }

    /// Takes back every unspent unit, but for `keep` of this session's.
    pub(super) fn take_back_claims(&self, keep: u64) {
        for number in ones(self.roster.taken_seats()) {
            self.seats[number].take_back(if number == self.roster.seat { keep } else { 0 });
        }
    }

    /// Admits `units` if they fit. It can also fail because another session came in between.
    pub(crate) fn take(&self, units: u64, may_use_the_reserve: bool, now_ns: u64) -> bool {
        if self.spend(units) {
            return true;
        }
        let (mut from_reserve, mut has_drawn) = (0, false);
        let fits = self.claim(units, false, now_ns) || {
            self.take_back_claims(units);
            if may_use_the_reserve {
                from_reserve = self.use_reserve_left(units);
            }
            let most = match may_use_the_reserve {
                true if from_reserve == units => self.floor().0,
                true => self.floor().0.saturating_sub(self.roster.admin_room()),
                false => self.most_for_orders(),
            };
            let taken = self.taken_units(now_ns);
            has_drawn = taken > most && self.loan().is_some_and(|loan| loan.draw_up_to(taken - most, now_ns));
            taken <= most || has_drawn
        };
        let drew = self.loan().filter(|_| has_drawn).map(|_| self.own.drew() + units);
        if fits && self.spend(units) {
            drew.into_iter().for_each(|drew| self.own.set_drew(drew));
            return true;
        }
        self.own.take_back(0);
        if from_reserve > 0 {
            // The cancel will try again, and must find the reserve as it was.
            self.restore_reserve(from_reserve);
        }
        false
    }

    /// Admits `units` whether or not they fit. A bucket's debt stops at one burst, so it returns how many that was.
    pub(crate) fn force(&self, mut units: u64, now_ns: u64) -> u64 {
        if self.roster.rule.shape.is_bucket() {
            let most = self.roster.rule.most_missing() - 2 * self.roster.rule.given_up;
            units = units.min(most.saturating_sub(self.used(now_ns)));
        }
        if !self.spend(units) && !self.claim(units, true, now_ns) {
            self.take_back_claims(0);
            self.use_reserve_left(units);
        }
        units
    }

    /// Admits an admin message, which leaves cancels as much of the reserve as they had before it.
    pub(crate) fn force_admin(&self, units: u64, now_ns: u64) {
        if self.spend(units) {
            return;
        }
        // This comes first, so that a stall or a death in between keeps no cancel back.
        while !self.note_reserve_left(now_ns) {}
        if !self.claim(units, true, now_ns) {
            self.take_back_claims(0);
        }
    }

    /// Records how much of the reserve cancels have now. It fails if one has come in between.
    pub(super) fn note_reserve_left(&self, now_ns: u64) -> bool {
        // Acquire: pairs with the fence in `claim`, so that a cancel which has changed the word is counted below.
        let before = self.head[RESERVE_LEFT].load(Acquire);
        if self.taken_units(now_ns) > self.most_for_orders() {
            self.take_back_claims(0);
        }
        let free = self.floor().0.saturating_sub(self.used(now_ns));
        let left = free
            .saturating_sub(self.roster.admin_room())
            .max(before & LOW_HALF)
            .min(self.roster.rule.reserve);
        self.head[RESERVE_LEFT].compare_exchange(before, changed(before, left), Relaxed, Relaxed).is_ok()
    }

    /// Units that cancels may take even from the room for heartbeats, because that room has been used.
    pub(crate) fn reserve_left(&self) -> u64 {
        (self.head[RESERVE_LEFT].load(Relaxed) & LOW_HALF).min(self.roster.rule.reserve)
    }

    /// For a cancel that was not sent after all.
    pub(crate) fn restore_reserve(&self, units: u64) {
        self.change_reserve_left(|left| left.saturating_add(units).min(self.roster.rule.reserve));
    }

    /// Takes up to `units` of what is left, and returns how many it took.
    pub(super) fn use_reserve_left(&self, units: u64) -> u64 {
        self.change_reserve_left(|left| left.saturating_sub(units)).min(units)
    }

    /// Orders may take what a reserve gives up, so no more than the new `reserve` is left of it.
    pub(super) fn cut_reserve_left(&self, reserve: u64) {
        self.change_reserve_left(|left| left.min(reserve));
    }

    /// Returns what was left before.
    fn change_reserve_left(&self, change: impl Fn(u64) -> u64) -> u64 {
        let next = |word: u64| Some(changed(word, change(word & LOW_HALF)));
        self.head[RESERVE_LEFT].fetch_update(Relaxed, Relaxed, next).unwrap_or(0) & LOW_HALF
    }
}

fn changed(word: u64, left: u64) -> u64 {
    (word | LOW_HALF).wrapping_add(1) | left
}
