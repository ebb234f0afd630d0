//! Whether and when a message may go. Nothing here spends anything.

use super::Limits;
use super::refusal::{Cause, Obstacle};
use crate::config::Mode;
use crate::message::{Class, Message, Role};
use crate::meter::Booking;
use crate::units::bits::ones;
use crate::units::bounds::{AFTER_ANSWER, MOST_LIMITS, MOST_TAGS, NEVER};
use crate::units::name::Name;

impl Limits {
    /// Until when a halt or a pause stops messages of this role, whatever the limits say.
    fn stopped(&self, role: Role) -> (u64, Cause) {
        match role {
            _ if self.halted && !role.passes_a_halt() => (NEVER, Cause::Halted),
            _ if role.can_be_refused() => (self.paused_until_ns, Cause::Paused),
            _ => (0, Cause::Paused),
        }
    }

    /// What keeps `message` waiting longest, if anything does and what is held is booked now.
    pub(crate) fn obstacle(&self, message: Message, now_ns: u64) -> Option<Obstacle> {
        self.obstacle_among(!self.config.shadows(), message, now_ns)
    }

    /// The same, of a set of limits.
    pub(super) fn obstacle_among(&self, limits: u32, message: Message, now_ns: u64) -> Option<Obstacle> {
        let (role, lane, alone) =
            (self.config.role(message), self.config.lane(message), Booking { at_ns: now_ns, units: 0 });
        let ((mut until_ns, cause), mut longest) = (self.stopped(role), None);
        for limit in ones(self.config.lanes()[lane].limits & limits) {
            let ready_ns = self.in_force[limit].message_ready_ns(&message, (role, lane), alone, now_ns);
            if ready_ns > until_ns {
                (until_ns, longest) = (ready_ns, Some(limit));
            }
        }
        (until_ns > now_ns).then(|| match longest {
            Some(limit) => {
                let keyed = self.in_force[limit].keyed(&message, role);
                let is_table_full = keyed.is_some_and(|keyed| keyed.finds_the_table_full(now_ns));
                Obstacle { is_table_full, ..self.lack_of_room(limit, until_ns) }
            }
            None => Obstacle { until_ns, cause, limit: None, name: Name::EMPTY, is_table_full: false },
        })
    }

    pub(super) fn lack_of_room(&self, limit: usize, until_ns: u64) -> Obstacle {
        let name = self.in_force[limit].rule.name;
        Obstacle { until_ns, cause: Cause::Limit, limit: Some(limit), name, is_table_full: false }
    }

    /// One bit for each limit that counts `message` and can refuse.
    pub(crate) fn enforced_on(&self, message: Message) -> u32 {
        let counting = ones(self.config.limits_of(message));
        counting
            .fold(0, |set, limit| set | u32::from(self.in_force[limit].rule.mode == Mode::Enforced) << limit)
    }

    /// When `message` could first go.
    pub(crate) fn earliest_ns(&self, message: Message, now_ns: u64) -> u64 {
        self.obstacle(message, now_ns).map_or(now_ns, |obstacle| obstacle.until_ns)
    }

    /// For each of the config's tags, when the limits that count by it could first let `message` go.
    pub(crate) fn keys_ready_ns(&self, message: Message, now_ns: u64) -> [u64; MOST_TAGS] {
        std::array::from_fn(|index| {
            let tag = self.config.key_tags().get(index);
            let keyed = ones(self.enforced_on(message))
                .filter(|&limit| Some(&self.in_force[limit].rule.shape.sort.per) == tag);
            keyed.map(|limit| self.ready_ns(limit, message, None, now_ns)).fold(now_ns, u64::max)
        })
    }

    /// The first time from `start_ns` when `message` can go and leave `ahead` able to go at its own time.
    pub(crate) fn earliest_behind_ns(
        &self,
        (start_ns, message): (u64, Message),
        (ahead_ns, ahead): (u64, Message),
        now_ns: u64,
    ) -> u64 {
        let [own, theirs] = [message, ahead].map(|message| self.enforced_on(message));
        // Under different keys, a limit is two limits.
        let tag = |limit: usize| self.in_force[limit].rule.shape.sort.per;
        let is_apart = |&limit: &usize| tag(limit) != 0 && message.key(tag(limit)) != ahead.key(tag(limit));
        let own = ones(own & self.takers).filter(is_apart).fold(own, |own, limit| own & !(1 << limit));
        // Whatever holds the one ahead covers this one too.
        if theirs & !own == 0 {
            return start_ns.max(ahead_ns);
        }
        let shared = || ones(own & theirs);
        let start_ns =
            shared().map(|limit| self.ready_ns(limit, ahead, None, now_ns)).fold(start_ns, u64::max);
        let delays_it = start_ns < AFTER_ANSWER
            && shared()
                .any(|limit| self.ready_ns(limit, ahead, Some((start_ns, message)), now_ns) > ahead_ns);
        if delays_it { start_ns.max(ahead_ns) } else { start_ns }
    }

    /// When one limit first has room for `message`, if another is sent `first` at the time given with it.
    fn ready_ns(&self, limit: usize, message: Message, first: Option<(u64, Message)>, now_ns: u64) -> u64 {
        let limit = &self.in_force[limit];
        let booking = |(at_ns, first)| Booking { at_ns, units: limit.cost(self.config.lane(first), &first) };
        let first = first.map_or(Booking { at_ns: now_ns, units: 0 }, booking);
        limit.message_ready_ns(
            &message,
            (self.config.role(message), self.config.lane(message)),
            first,
            now_ns,
        )
    }

    /// How many such messages fit now; `u64::MAX` if no limit holds them.
    pub(crate) fn headroom(&self, message: Message, now_ns: u64) -> u64 {
        let role = self.config.role(message);
        if self.stopped(role).0 > now_ns {
            return 0;
        }
        let counting = self.in_force.iter().zip(self.config.costs(message)).filter(|&(_, units)| units > 0);
        let fitting = counting.map(|(limit, units)| {
            let usable = match limit.keyed(&message, role) {
                Some(keyed) => keyed.usable(now_ns),
                None => limit.keeping().usable(role, limit.free(now_ns)),
            };
            if usable == u64::MAX { usable } else { usable / units }
        });
        fitting.fold(u64::MAX, u64::min)
    }

    /// Gives `set` each lane, and a weight that can be admitted without another look.
    ///
    /// A message of the lane surely fits if the weight admitted from now on in all lanes, its own included,
    /// is within that. It assumes that all of it goes at each limit's highest price. It must fit the shadows
    /// too, since a tally is booked in all limits alike.
    pub(crate) fn allow(&self, now_ns: u64, set: impl Fn(usize, u64)) {
        // For each limit, the units that orders and that cancels may take, and the weight those surely cover.
        let mut rooms = [[(0, 0); 2]; MOST_LIMITS];
        for (limit, rooms) in self.in_force.iter().zip(&mut rooms) {
            // A verdict takes the units of a pool or a table itself.
            let free = if limit.meter.roster().is_some() { u64::MAX } else { limit.free(now_ns) };
            if limit.meter.roster().is_none() {
                limit.record.note_use(&limit.meter, limit.rule.shape.size, free, now_ns);
            }
            // Admin messages count as orders here, so that one which uses their room comes to `hold`.
            let keeping = limit.keeping();
            let usable = [Role::Ordinary, Role::Cancel].map(|role| keeping.usable(role, free));
            *rooms = usable.map(|units| (units, units / limit.rule.top_price));
        }
        for (index, lane) in self.config.lanes().iter().enumerate() {
            let weights =
                ones(lane.limits).map(|limit| match rooms[limit][usize::from(lane.class == Class::Cancel)] {
                    // The very first message pays its own price, not the highest.
                    (units, 0) => u64::from(units >= self.in_force[limit].rule.units(index, 1, 1)),
                    (_, weight) => weight,
                });
            let is_stopped = self.stopped(Role::of(lane.class)).0 > now_ns;
            set(index, if is_stopped { 0 } else { weights.fold(u64::MAX, u64::min) });
        }
    }
}
