//! After the send: booking what was admitted, and renewing the allowances.

use super::Throttle;
use super::hot::{IN_ACCOUNTS, LARGEST_ALLOWANCE, Last};
use crate::bits::ones;
use crate::limit::MOST_LIMITS;
use crate::message::Class;
use std::mem::take;

impl Throttle {
    /// Books all that is held, at the present time.
    #[inline(never)]
    pub(super) fn book(&mut self) {
        let now_ns = self.core.clock.now_ns();
        let lane = self.hot.last.lane();
        if self.hot.open != self.hot.count(lane) {
            return self.book_mixed(now_ns);
        }
        self.hot.open = 0;
        self.book_lane(lane, now_ns);
        // Renewing here, after the write, keeps the next verdict on the fast path.
        if self.hot.is_low(lane) {
            self.renew(now_ns);
        }
    }

    #[inline(always)]
    fn book_lane(&mut self, lane: usize, now_ns: u64) {
        let (count, weight) = self.hot.take(lane);
        self.core.board.count_admitted(count.into());
        for account in &mut self.core.plan.accounts {
            let units = account.prices.units(lane, count, weight);
            if units > 0 {
                account.meter.book(units, now_ns);
            }
        }
    }

    #[inline(never)]
    fn book_mixed(&mut self, now_ns: u64) {
        if self.hot.open & IN_ACCOUNTS != 0 {
            return self.book_from_accounts(now_ns);
        }
        let lanes = self.tallied_lanes();
        self.hot.open = 0;
        ones(lanes).for_each(|lane| self.book_lane(lane, now_ns));
        if ones(lanes).any(|lane| self.hot.is_low(lane)) {
            self.renew(now_ns);
        }
    }

    #[cold]
    pub(super) fn book_from_accounts(&mut self, now_ns: u64) {
        self.gather();
        self.core.plan.accounts.iter_mut().for_each(|account| account.book_held(now_ns));
        self.core.board.count_admitted(take(&mut self.core.held_messages));
        self.hot.open = 0;
        self.renew(now_ns);
    }

    /// One bit for each lane with a tally.
    fn tallied_lanes(&self) -> u64 {
        let lanes = if self.hot.open & !IN_ACCOUNTS == 0 { 0 } else { self.core.plan.config.0.lanes.len() };
        (0..lanes).fold(0, |set, lane| set | u64::from(self.hot.count(lane) > 0) << lane)
    }

    /// Moves the hot line's tallies to the accounts, which then know all that is held.
    pub(super) fn gather(&mut self) {
        for lane in ones(self.tallied_lanes()) {
            let (count, weight) = self.hot.take(lane);
            self.hold(lane, count, weight);
        }
    }

    pub(super) fn hold(&mut self, lane: usize, count: u32, weight: u32) {
        for account in &mut self.core.plan.accounts {
            account.held = account.held.saturating_add(account.prices.units(lane, count, weight));
        }
        self.core.held_messages += u64::from(count);
        self.hot.open = IN_ACCOUNTS;
    }

    #[cold]
    pub(super) fn give_back(&mut self) {
        self.gather();
        let last = std::mem::replace(&mut self.hot.last, Last::NONE);
        if last == Last::NONE || self.core.held_messages == 0 {
            return;
        }
        let weight = last.weight().unwrap_or(self.core.decided_weight);
        for account in &mut self.core.plan.accounts {
            account.held = account.held.saturating_sub(account.prices.units(last.lane(), 1, weight));
        }
        self.core.held_messages -= 1;
    }

    /// Works out each lane's allowance afresh. The hot line must hold no tallies.
    #[cold]
    #[inline(never)]
    pub(super) fn renew(&mut self, now_ns: u64) {
        let config = &*self.core.plan.config.0;
        // For each limit, the units open to cancels and to the rest, and the weight they surely cover.
        let mut rooms = [[(0, 0); 2]; MOST_LIMITS];
        for ((account, terms), rooms) in
            self.core.plan.accounts.iter_mut().zip(&config.limits).zip(&mut rooms)
        {
            let room = account.room(now_ns);
            *rooms = [room, room.saturating_sub(terms.reserve)].map(|room| (room, room / terms.top_price));
        }
        let (halted, paused) = (self.hot.is_halted(), now_ns < self.core.paused_until_ns);
        for (index, (lane, hot)) in config.lanes.iter().zip(&mut self.hot.lanes).enumerate() {
            let stopped = halted && lane.class.yields_to_cancels() || paused && lane.class.is_application();
            let allowance =
                ones(lane.limits).map(|limit| match rooms[limit][usize::from(lane.class != Class::Cancel)] {
                    // The very first message pays its own price, not the highest.
                    (room, 0) => u64::from(room >= config.limits[limit].prices.units(index, 1, 1)),
                    (_, weight) => weight,
                });
            hot.allowance =
                if stopped { 0 } else { allowance.fold(LARGEST_ALLOWANCE.into(), u64::min) as u32 };
        }
        self.hot.spent = 0;
        self.core.last_refused = None;
    }
}
