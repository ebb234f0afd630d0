//! New limits before they have memory.

use super::Limits;
use super::limit::LimitState;
use crate::config::{CheckedLimit, Config, LimitId};
use crate::memory::Words;
use crate::meter::{Meter, Table};

/// Where a limit gets its past from. Old limits are numbered with those in force first, and then the retired.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) goes_on_from: Option<usize>,
    /// One bit for each old limit that it replaces.
    pub(super) replaces: u32,
}

pub(crate) struct PlannedLimit {
    pub(crate) rule: CheckedLimit,
    pub(crate) is_retired: bool,
    /// Whether it is shared through a ledger, and so has no history of its own.
    pub(crate) is_shared: bool,
    /// The bookings that its history keeps.
    pub(crate) capacity: u64,
    pub(super) origin: Origin,
    /// Its meter, if that has a roster. A table goes on in the same memory, and so does a retired shared limit.
    pub(crate) meter: Option<Meter>,
}

/// The limits in force, and then the retired.
pub(crate) struct Plan {
    pub(super) limits: Vec<PlannedLimit>,
    /// Each shared limit that another takes the place of.
    pub(super) replaced_pools: Vec<LimitId>,
    pub(super) config: Config,
    pub(super) generation: u64,
}

impl Plan {
    pub(crate) fn limits(&self) -> &[PlannedLimit] {
        &self.limits
    }

    pub(crate) fn replaced_pools(&self) -> &[LimitId] {
        &self.replaced_pools
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    /// The memory that it takes.
    pub(crate) fn words(&self) -> usize {
        self.limits.iter().map(|limit| LimitState::words(&limit.rule, limit.is_shared, limit.capacity)).sum()
    }

    /// The limits in force that have yet to be given a meter with a roster.
    pub(crate) fn lacking_meters(&mut self) -> impl Iterator<Item = (usize, &mut PlannedLimit)> {
        let needs_one = |limit: &PlannedLimit| limit.is_shared || limit.rule.shape.sort.is_table();
        self.limits.iter_mut().enumerate().filter(move |(_, limit)| needs_one(limit) && limit.meter.is_none())
    }

    /// The limits in this process's own memory. None may be shared.
    pub(crate) fn build_private(mut self) -> Limits {
        for (_, PlannedLimit { rule, meter, .. }) in self.lacking_meters() {
            let (layout, rule) = (rule.layout(false), rule.roster_rule.as_deref());
            let table = rule.and_then(|rule| Table::create(&Words::zeroed(layout.words()), layout, rule));
            *meter = table.inspect(Table::touch).map(|table| Meter::Table(Box::new(table)));
        }
        let words = Words::zeroed(self.words());
        self.build(words)
    }

    /// The limits, in zeroed `words`. None may lack its meter.
    pub(crate) fn build(self, mut words: Words) -> Limits {
        let mut limits =
            Limits { generation: self.generation, ..Limits::saved(&self.config, Vec::new(), Vec::new()) };
        for PlannedLimit { rule, is_retired, is_shared, capacity, origin, meter } in self.limits {
            let mut own = words.take(LimitState::words(&rule, is_shared, capacity));
            let state = own.take(LimitState::OWN_WORDS);
            let bit = u32::from(!is_retired).unbounded_shl(limits.in_force.len() as u32);
            limits.shared |= if is_shared { bit } else { 0 };
            limits.takers |= if meter.is_some() { bit } else { 0 };
            let meter = meter.unwrap_or_else(|| Meter::new(&rule.shape, &own));
            if is_retired { &mut limits.retired } else { &mut limits.in_force }
                .push(LimitState::new(rule, meter, state));
            limits.origins.push(origin);
        }
        limits.shortcuts = limits.find_shortcuts();
        limits
    }
}
