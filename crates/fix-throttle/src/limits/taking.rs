//! Taking a message's units from the limits that no allowance can cover, which are pools and tables: from all of
//! them, or from none.

use super::Limits;
use super::keeping::passes;
use super::keyed::Keyed;
use super::limit::LimitState;
use super::refusal::Obstacle;
use crate::memory::prefetch;
use crate::message::{Keys, Message, Role};
use crate::meter::{Meter, Table};
use crate::units::bits::ones;

/// A session that loses the race for the last units this often is told to try again at once.
const MOST_TRIES: usize = 64;

impl Limits {
    /// Whether a verdict has to take units from any limit.
    pub(crate) fn has_takers(&self) -> bool {
        self.takers != 0
    }

    /// Takes up any change that another session has made to a shared rule.
    pub(crate) fn refresh(&mut self) {
        ones(self.takers).for_each(|number| self.in_force[number].refresh());
    }

    /// The quick way, with no clock: takes the units if each limit surely has them.
    #[inline(always)]
    pub(crate) fn spend(&self, lane: usize, weight: u32, keys: &Keys) -> bool {
        self.take_from_all(self.takers, lane, weight, false, |limit, units| match &limit.meter {
            Meter::Shared(pool) => pool.spend(units),
            Meter::Table(table) => table.spend(table.key_of(keys), units),
            _ => true,
        })
    }

    /// Goes the way of a verdict as far as it can without a message, so that the caches have it.
    #[inline(never)]
    pub(crate) fn prefetch(&self) {
        if let Some(for_orders) = self.shortcut(0) {
            return for_orders.prefetch();
        }
        for limit in ones(self.takers).map(|number| &self.in_force[number]) {
            prefetch(&limit.rule);
            match &limit.meter {
                Meter::Shared(pool) => pool.prefetch(),
                Meter::Table(table) => prefetch::<Table>(table),
                _ => {}
            }
        }
    }

    /// What keeps a message from going now. If nothing does, its units have been taken.
    pub(crate) fn obstacle_or_take(&mut self, message: Message, now_ns: u64) -> Option<Obstacle> {
        self.obstacle_or_take_from(!self.config.shadows(), message, now_ns)
    }

    /// The same, of a set of limits.
    pub(super) fn obstacle_or_take_from(
        &mut self,
        limits: u32,
        message: Message,
        now_ns: u64,
    ) -> Option<Obstacle> {
        for _ in 0..MOST_TRIES {
            let can_be_refused = self.config.role(message).can_be_refused();
            let obstacle = can_be_refused.then(|| self.obstacle_among(limits, message, now_ns)).flatten();
            if obstacle.is_some() || self.take(self.takers & limits, &message, now_ns) {
                return obstacle;
            }
            self.refresh();
        }
        // Only a shared limit that counts the message can have failed.
        let limit = ones(self.shared & limits & self.config.limits_of(message)).next().unwrap_or(0);
        Some(self.lack_of_room(limit, now_ns + 1))
    }

    /// Takes the units of a message that was found to fit. It fails if another session has come in between.
    fn take(&self, limits: u32, message: &Message, now_ns: u64) -> bool {
        let role = self.config.role(*message);
        let (lane, may_use_the_reserve) = (self.config.lane(*message), role.may_use_the_reserve());
        self.take_from_all(limits, lane, message.weight(), may_use_the_reserve, |limit, units| {
            match (&limit.meter, role) {
                (Meter::Table(table), _) => {
                    return Keyed::new(table, &limit.rule, message, role).take(units, now_ns);
                }
                (Meter::Shared(pool), Role::Admin) => pool.force_admin(units, now_ns),
                (Meter::Shared(pool), _) if !role.can_be_refused() || passes(&limit.rule, role) => {
                    pool.force(units, now_ns);
                }
                (Meter::Shared(pool), _) => return pool.take(units, may_use_the_reserve, now_ns),
                _ => {}
            }
            true
        })
    }

    #[inline(always)]
    fn take_from_all(
        &self,
        limits: u32,
        lane: usize,
        weight: u32,
        may_use_the_reserve: bool,
        take: impl Fn(&LimitState, u64) -> bool,
    ) -> bool {
        for number in ones(limits) {
            let limit = &self.in_force[number];
            let units = limit.rule.units(lane, 1, weight);
            if units > 0 && !take(limit, units) {
                self.give_back_to(limits & !(u32::MAX << number), lane, weight, may_use_the_reserve);
                return false;
            }
        }
        true
    }

    /// Returns one message's units to each of a set of limits that it took them from.
    #[cold]
    pub(super) fn give_back_to(&self, limits: u32, lane: usize, weight: u32, to_the_reserve: bool) {
        for limit in ones(limits).map(|number| &self.in_force[number]) {
            match (&limit.meter, limit.rule.units(lane, 1, weight)) {
                (_, 0) => {}
                (Meter::Table(table), units) => table.give_back(units),
                (Meter::Shared(pool), units) => {
                    pool.give_back(units);
                    if to_the_reserve {
                        pool.restore_reserve(units);
                    }
                }
                _ => {}
            }
        }
    }
}
