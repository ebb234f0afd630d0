//! One limit of a session: what is booked, what is held, and whom the rest is kept for.

use super::keeping::Keeping;
use super::keyed::Keyed;
use super::record::Record;
use crate::config::{CheckedLimit, Mode};
use crate::memory::{Memory, Words};
use crate::message::{Message, Role};
use crate::meter::{Booking, Meter};
use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU64, compiler_fence};

/// Units admitted and not yet booked, apart from those still in the allowance's tallies.
const HELD: usize = 0;
/// The total of units, booked and held, at which `reserve_left` runs out.
const RESERVE_ENDS_AT: usize = 1;
const STATE: usize = 2;

#[derive(Clone)]
pub(crate) struct LimitState {
    pub(crate) meter: Meter,
    /// Its size, reserve, room for heartbeats and mode follow its meter's roster, if there is one.
    pub(crate) rule: CheckedLimit,
    /// Only the owner uses these words. They are where its successor can find them.
    state: Memory<[AtomicU64; STATE]>,
    pub(crate) record: Record,
}

impl LimitState {
    /// The memory for a limit, apart from its meter's.
    pub(crate) const OWN_WORDS: usize = STATE + Record::WORDS;

    /// The memory for a limit: first its own, and then its meter's, unless that has a roster.
    pub(crate) fn words(rule: &CheckedLimit, is_shared: bool, capacity: u64) -> usize {
        let has_roster = is_shared || rule.shape.sort.is_table();
        Self::OWN_WORDS + if has_roster { 0 } else { Meter::words(&rule.shape, capacity) }
    }

    pub(crate) fn new(rule: CheckedLimit, meter: Meter, mut own: Words) -> Self {
        Self { meter, rule, state: own.take_array(), record: Record::new(own) }
    }

    /// Takes up its roster's rule, which any session can change.
    pub(crate) fn refresh(&mut self) {
        self.meter.refresh();
        if let Some(roster) = self.meter.roster() {
            (self.rule.shape, self.rule.reserve, self.rule.admin_room) =
                (roster.rule().shape, roster.rule().reserve, roster.admin_room());
            if let Some(pool) = self.meter.pool() {
                self.rule.reserve = pool.floor().1;
            }
            if self.rule.mode != Mode::Shadow {
                self.rule.mode = if roster.rule().is_on_trial { Mode::Trial } else { Mode::Enforced };
            }
        }
    }

    /// The units held that the meter knows nothing of. One with a roster knows of all.
    pub(crate) fn held(&self) -> u64 {
        if self.meter.roster().is_some() { 0 } else { self.state[HELD].load(Relaxed) }
    }

    pub(crate) fn set_held(&mut self, units: u64) {
        self.state[HELD].store(units, Relaxed);
    }

    /// See [`Keeping::reserve_left`].
    pub(super) fn reserve_left(&self) -> u64 {
        let left = self.state[RESERVE_ENDS_AT]
            .load(Relaxed)
            .wrapping_sub(self.meter.total().wrapping_add(self.held()));
        self.meter.pool().map_or(if left <= self.rule.reserve { left } else { 0 }, |pool| pool.reserve_left())
    }

    pub(super) fn set_reserve_left(&mut self, units: u64) {
        let total = self.meter.total().wrapping_add(self.held());
        self.state[RESERVE_ENDS_AT].store(total.wrapping_add(units.min(self.rule.reserve)), Relaxed);
    }

    pub(super) fn keeping(&self) -> Keeping<'_> {
        Keeping { rule: &self.rule, admin_room: self.rule.admin_room, reserve_left: self.reserve_left() }
    }

    /// What a table is to a message. The calls below that take no message are not for tables.
    pub(super) fn keyed<'a>(&'a self, message: &Message, role: Role) -> Option<Keyed<'a>> {
        self.meter.table().map(|table| Keyed::new(table, &self.rule, message, role))
    }

    /// Units that are neither booked nor held.
    pub(super) fn free(&self, now_ns: u64) -> u64 {
        self.quota(now_ns).saturating_sub(self.meter.used(now_ns)).saturating_sub(self.held())
    }

    /// Its size. Across hosts that is the floor, and what is left of the loan.
    fn quota(&self, now_ns: u64) -> u64 {
        let pool = self.meter.pool().filter(|pool| pool.loan().is_some());
        pool.map_or(self.rule.shape.size, |pool| pool.quota(now_ns))
    }

    /// When there is first room for a message of this role and lane, if what is held is booked now and then `first`.
    #[inline]
    pub(super) fn message_ready_ns(
        &self,
        message: &Message,
        (role, lane): (Role, usize),
        first: Booking,
        now_ns: u64,
    ) -> u64 {
        let units = self.cost(lane, message);
        match self.keyed(message, role) {
            Some(keyed) => keyed.ready_ns(units, first, now_ns),
            None => self.ready_ns(role, units, first, now_ns),
        }
    }

    fn ready_ns(&self, role: Role, units: u64, first: Booking, now_ns: u64) -> u64 {
        let kept_now =
            || self.keeping().kept_from(role, units.saturating_add(first.units)).filter(|_| units > 0);
        let Some(kept) = kept_now() else { return first.at_ns };
        let most = self.rule.shape.most_booked();
        let held = Booking { at_ns: now_ns, units: self.held().min(most) };
        let ready_ns = |kept: u64| {
            let needed = units.saturating_add(kept);
            let allowed = self.quota(now_ns).checked_sub(needed);
            let own_ns =
                self.meter.ready_ns(allowed, [held, Booking { units: first.units.min(most), ..first }]);
            match self.meter.pool().filter(|_| own_ns > first.at_ns) {
                Some(pool) => own_ns.min(first.at_ns.saturating_add(pool.ask_for_a_loan(needed, now_ns))),
                None => own_ns,
            }
        };
        let at_ns = ready_ns(kept);
        // Another session's heartbeat may have been counted, and left cancels their reserve, in between.
        kept_now().filter(|&less| less < kept).map_or(at_ns, ready_ns)
    }

    /// The units for one message of a lane.
    #[inline(always)]
    pub(super) fn cost(&self, lane: usize, message: &Message) -> u64 {
        self.rule.units(lane, 1, message.weight())
    }

    pub(super) fn hold(&mut self, units: u64) {
        self.set_held(self.held().saturating_add(units));
    }

    /// An admin message leaves cancels as much of the reserve as they had before it.
    pub(super) fn hold_admin(&mut self, units: u64, now_ns: u64) {
        let left = self.keeping().usable(Role::ReducesRisk, self.free(now_ns));
        self.hold(units);
        self.set_reserve_left(left);
    }

    pub(super) fn give_back(&mut self, role: Role, units: u64) {
        let left = self.reserve_left();
        self.set_held(self.held().saturating_sub(units));
        if role == Role::Admin {
            self.set_reserve_left(left);
        }
    }

    /// Books units that were not held.
    #[inline(always)]
    pub(super) fn book(&mut self, units: u64, now_ns: u64) {
        if units > 0 {
            self.meter.book(units, now_ns);
        }
    }

    pub(super) fn book_held(&mut self, now_ns: u64) {
        if self.held() > 0 || self.meter.roster().is_some() {
            self.meter.book(self.held().min(self.rule.shape.most_booked()), now_ns);
            // A death before the next store books them twice, which is the safe side.
            compiler_fence(SeqCst);
            self.set_held(0);
        }
    }
}
