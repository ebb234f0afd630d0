//! A session's limits together: check, hold, book, carry over. No clock and no threads.

mod carry;
mod check;
mod feedback;
mod keeping;
mod keyed;
mod limit;
mod plan;
mod record;
mod refusal;
mod shortcut;
mod taking;
mod trial;

pub(crate) use limit::LimitState;
pub(crate) use plan::Plan;
pub(crate) use refusal::Obstacle;
pub use refusal::{Cause, Refusal, Retry};

use crate::config::Config;
use crate::message::{Message, Role};
use crate::meter::{Kind, Now, Table};
use crate::units::bits::ones;
use plan::Origin;
use shortcut::Shortcuts;

/// A clone reads the same meters, from any thread.
#[derive(Clone)]
pub(crate) struct Limits {
    /// One for each of the config's limits, in their order.
    pub(crate) in_force: Vec<LimitState>,
    /// One bit for each of those that is shared through a ledger.
    shared: u32,
    /// The same for each that a verdict takes its units from: a pool or a table.
    takers: u32,
    shortcuts: Shortcuts,
    /// Limits that a reload removed, oldest first. They count nothing more, but can be brought back.
    pub(crate) retired: Vec<LimitState>,
    /// Where each of those in force, and then each of the retired, gets its past from.
    origins: Vec<Origin>,
    pub(crate) config: Config,
    /// One more for each config that the session has had.
    pub(crate) generation: u64,
    pub(crate) halted: bool,
    pub(crate) paused_until_ns: u64,
    /// Rises with whatever may have cut short a wait for a key: news from other threads, or from the venue.
    pub(crate) key_changes: u64,
    /// The limit on trial that would have refused the message held last, until that has been counted.
    tried_by: Option<usize>,
}

impl Limits {
    /// Limits to take over from, as they were saved. They need not be those of `config`.
    pub(crate) fn saved(config: &Config, in_force: Vec<LimitState>, retired: Vec<LimitState>) -> Self {
        Self {
            in_force,
            shared: 0,
            takers: 0,
            shortcuts: Shortcuts::default(),
            retired,
            origins: Vec::new(),
            config: config.clone(),
            generation: 0,
            halted: false,
            paused_until_ns: 0,
            key_changes: 0,
            tried_by: None,
        }
    }

    /// Holds the credit of a message that has just been admitted, until [`Self::book_held`].
    pub(crate) fn hold(&mut self, message: Message, now_ns: u64) {
        let (role, lane) = (self.config.role(message), self.config.lane(message));
        self.try_on_shadows(message, now_ns);
        for number in ones(self.holding_the_last() & !self.takers) {
            let limit = &mut self.in_force[number];
            let units = limit.cost(lane, &message);
            if role == Role::Admin { limit.hold_admin(units, now_ns) } else { limit.hold(units) }
        }
    }

    /// Holds the credit of `count` messages of a lane, whose weights add up to `weight`.
    pub(crate) fn hold_lane(&mut self, lane: usize, count: u32, weight: u32) {
        self.count_tried();
        ones(self.takers).filter_map(|number| self.in_force[number].meter.table()).for_each(Table::hold_slip);
        self.in_force.iter_mut().for_each(|limit| limit.hold(limit.rule.units(lane, count, weight)));
    }

    /// Lets go of the message that was held last.
    pub(crate) fn give_back(&mut self, message: Message) {
        let (role, lane, holding) =
            (self.config.role(message), self.config.lane(message), self.holding_the_last());
        for number in ones(holding & !self.takers) {
            let limit = &mut self.in_force[number];
            limit.give_back(role, limit.cost(lane, &message));
        }
        self.give_back_to(self.takers & holding, lane, message.weight(), role.may_use_the_reserve());
        self.tried_by = None;
    }

    /// Books messages of a lane that were not held.
    #[inline(always)]
    pub(crate) fn book_lane(&mut self, lane: usize, count: u32, weight: u32, now_ns: u64) {
        for limit in &mut self.in_force {
            limit.book(limit.rule.units(lane, count, weight), now_ns);
        }
    }

    pub(crate) fn book_held(&mut self, now_ns: u64) {
        self.count_tried();
        self.in_force.iter_mut().chain(&mut self.retired).for_each(|limit| limit.book_held(now_ns));
    }

    /// For limits whose owner has died. What it held of a shared limit is booked by whoever has its seat.
    pub(crate) fn book_private_held(&mut self, now_ns: u64) {
        let all = self.in_force.iter_mut().chain(&mut self.retired);
        all.filter(|limit| !limit.meter.is_shared()).for_each(|limit| limit.book_held(now_ns));
    }

    /// Of the limits that go by time.
    pub(crate) fn shortest_margin_ns(&self) -> u64 {
        let timed = self.in_force.iter().filter(|limit| limit.rule.shape.sort.kind != Kind::Outstanding);
        timed.map(|limit| limit.rule.shape.margin_ns).min().unwrap_or(u64::MAX)
    }

    pub(crate) fn has_calendars(&self) -> bool {
        self.in_force.iter().any(|limit| limit.rule.shape.sort.kind == Kind::Calendar)
    }

    /// Tells the limits of any step that the calendar has taken.
    pub(crate) fn note_calendar(&self, now: Now) {
        self.in_force
            .iter()
            .filter_map(|limit| limit.meter.table())
            .for_each(|table| table.note_calendar(now));
    }

    /// The numbers of the files that its own tables are in.
    pub(crate) fn table_files(&self) -> impl Iterator<Item = u64> {
        let tables = self.in_force.iter().chain(&self.retired).filter_map(|limit| limit.meter.table());
        tables.filter(|table| !table.is_shared()).map(|table| table.file_number)
    }
}
