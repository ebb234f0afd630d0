//! What new limits inherit from the old ones, in a reload or a restart.
//!
//! 1. A limit goes on from the one of its name and kind, whether that is in force or retired.
//! 2. Otherwise it goes on from a removed limit of its kind that counts the same messages, if it is plain
//!    which. That is a renaming.
//! 3. Otherwise it is new, and starts with its `initial` units free.
//! 4. A new or returning limit has at least as many units in use as each limit that it replaces: one that
//!    is removed at the same time, and has its name or counts one of its classes.
//! 5. A removed limit that nothing goes on from is retired.
//!
//! A shared limit's past is in its own file, and is the same kind only as another in that file. If it replaces a
//! limit of one session, that session's use is added to the others'.
//!
//! A table goes on in the same memory. One with another tag or another number of keys is of another kind, and so is
//! one whose window needs more memory. Outstanding units replace only their like.
//!
//! The shadow of a limit on trial goes on from its own past, or else from that limit's. It replaces only the shadow
//! of its name, and nothing else replaces it.
//!
//! `plan` decides all this, on any thread. `take_over` then only moves the credit.

use super::Limits;
use super::limit::LimitState;
use super::plan::{Origin, Plan, PlannedLimit};
use crate::config::{CheckedLimit, Config, LimitId};
use crate::meter::{Kind, Meter, Now};
use crate::units::bits::ones;
use crate::units::bounds::{MOST_RETIRED, MOST_WINDOW_UNITS};

impl Limits {
    fn all(&self) -> impl Iterator<Item = &LimitState> {
        self.in_force.iter().chain(&self.retired)
    }

    fn get(&self, number: usize) -> &LimitState {
        self.in_force.get(number).unwrap_or_else(|| &self.retired[number - self.in_force.len()])
    }

    /// How the limits of `config` take over from these. In a ledger, its sessions share those that are marked so.
    ///
    /// Retired limits that are unused at `forget_at_ns` are forgotten. It is `None` while these limits have not
    /// yet taken over themselves, and so cannot tell.
    pub(crate) fn plan(
        &self,
        config: &Config,
        generation: u64,
        in_ledger: bool,
        forget_at_ns: Option<u64>,
    ) -> Plan {
        let rules = config.limits();
        let is_shared = |rule: &CheckedLimit| in_ledger && rule.is_shared;
        let source = |rule: &CheckedLimit| {
            let otherwise = || {
                self.namesake(LimitId { is_shadow: false, ..rule.id() }, false)
                    .or_else(|| self.renamed(rule, rules))
            };
            self.namesake(rule.id(), is_shared(rule)).or_else(|| otherwise().filter(|_| !is_shared(rule)))
        };
        let mut sources = Vec::new();
        for rule in rules {
            let can_go_on =
                |&number: &usize| match self.get(number).meter.table().filter(|table| !table.is_shared()) {
                    // Two limits cannot have the same memory.
                    Some(table) => {
                        table.layout().capacity >= rule.layout(false).capacity
                            && !sources.contains(&Some(number))
                    }
                    None => true,
                };
            sources.push(source(rule).filter(can_go_on));
        }
        let is_dropped = |number: &usize| !sources.contains(&Some(*number));
        let removed: Vec<_> = (0..self.in_force.len()).filter(is_dropped).collect();

        let mut limits = Vec::new();
        // The memory for more of the past than the config needs, in window units.
        let mut spare = MOST_WINDOW_UNITS;
        for (rule, &source) in rules.iter().zip(&sources) {
            let is_new = source.is_none_or(|number| number >= self.in_force.len());
            let replaced = removed.iter().filter(|&&number| {
                let old = &self.in_force[number].rule;
                let is_namesake = old.name == rule.name && old.id().is_shadow == rule.id().is_shadow;
                let are_real = !old.id().is_shadow && !rule.id().is_shadow;
                let are_alike =
                    (old.shape.sort.kind == Kind::Outstanding) == (rule.shape.sort.kind == Kind::Outstanding);
                is_new && are_alike && (is_namesake || are_real && old.classes & rule.classes != 0)
            });
            // A window that shrinks keeps its larger history, so that a mistaken reload can be undone.
            let needed = rule.capacity();
            let more = source
                .map_or(0, |number| self.get(number).meter.window_capacity().saturating_sub(needed))
                .min(spare);
            spare -= more;
            let origin =
                Origin { goes_on_from: source, replaces: replaced.fold(0, |set, number| set | 1 << number) };
            let (is_shared, capacity) = (is_shared(rule), if is_shared(rule) { 0 } else { needed + more });
            limits.push(PlannedLimit {
                rule: rule.clone(),
                is_retired: false,
                is_shared,
                capacity,
                origin,
                meter: source
                    .map(|number| &self.get(number).meter)
                    .filter(|meter| !is_shared && meter.table().is_some())
                    .cloned(),
            });
        }

        let is_in_use =
            |number: &usize| forget_at_ns.is_none_or(|now_ns| self.get(*number).meter.used(now_ns) > 0);
        // The latest first. One that is being removed may yet be used, so it is kept if there is space.
        let (used, unused): (Vec<_>, Vec<_>) = removed.iter().copied().partition(is_in_use);
        let has_a_past = |&number: &usize| self.get(number).rule.shape.sort.kind != Kind::Outstanding;
        let earlier = (self.in_force.len()..self.all().count()).rev().filter(is_dropped);
        let earlier = earlier.filter(has_a_past).filter(is_in_use);
        let mut retiring: Vec<_> = used.into_iter().chain(earlier).chain(unused).take(MOST_RETIRED).collect();
        retiring.retain(|&number| {
            let meter = &self.get(number).meter;
            let own_table = meter.table().filter(|table| !table.is_shared());
            spare
                .checked_sub(
                    own_table.map_or(meter.window_capacity(), |table| table.layout().words() as u64 / 2),
                )
                .map(|left| spare = left)
                .is_some()
        });
        for &number in retiring.iter().rev() {
            let LimitState { rule, meter, .. } = self.get(number);
            // A shared limit is kept only until an open batch has been booked in it, through a seat that is ours.
            if !meter.is_shared() || self.shared.unbounded_shr(number as u32) & 1 != 0 {
                let capacity =
                    if rule.shape.is_bucket() { rule.capacity() } else { meter.window_capacity().max(1) };
                let origin = Origin { goes_on_from: Some(number), replaces: 0 };
                limits.push(PlannedLimit {
                    rule: rule.clone(),
                    is_retired: true,
                    is_shared: meter.is_shared(),
                    capacity,
                    origin,
                    meter: meter.roster().map(|_| meter.clone()),
                });
            }
        }
        let replaced = ones(limits.iter().fold(0, |set, limit| set | limit.origin.replaces))
            .map(|number| self.get(number));
        let replaced_pools = replaced.filter(|old| old.meter.is_shared()).map(|old| old.rule.id()).collect();
        Plan { limits, replaced_pools, config: config.clone(), generation }
    }

    fn namesake(&self, id: LimitId, is_shared: bool) -> Option<usize> {
        self.all().position(|old| (old.rule.id(), old.meter.is_shared()) == (id, is_shared))
    }

    /// The only removed limit that `rule` can be a renaming of. Among several, the only one with its numbers.
    fn renamed(&self, rule: &CheckedLimit, rules: &[CheckedLimit]) -> Option<usize> {
        let mut candidates: Vec<_> = (self.in_force.iter().map(|old| &old.rule).enumerate())
            .filter(|(_, old)| old.shape.sort == rule.shape.sort && old.counts_the_same_as(rule))
            .filter(|&(number, old)| !self.in_force[number].meter.is_shared() && !old.id().is_shadow)
            .filter(|(_, old)| rules.iter().all(|new| new.name != old.name))
            .collect();
        if candidates.len() > 1 {
            candidates.retain(|(_, old)| old.shape.same_rule(&rule.shape));
        }
        (candidates.len() == 1).then(|| candidates[0].0)
    }

    /// Copies the windows' histories, so that `take_over` has only the latest bookings left to copy.
    pub(crate) fn copy_ahead(&mut self, old: &Self) {
        // The second pass is short, and fetches what was booked during the first.
        for _ in 0..2 {
            for (limit, origin) in self.in_force.iter_mut().chain(&mut self.retired).zip(&self.origins) {
                origin.goes_on_from.inspect(|&number| limit.meter.copy_ahead(&old.get(number).meter));
            }
        }
    }

    /// Starts limits that were planned from `old` with its credit, its pause and its halt. It allocates nothing.
    pub(crate) fn take_over(&mut self, old: &Self, now: Now) {
        let now_ns = now.ns;
        (self.halted, self.paused_until_ns) = (old.halted, old.paused_until_ns);
        self.key_changes = old.key_changes;
        let in_force = self.in_force.len();
        for (number, (limit, origin)) in
            self.in_force.iter_mut().chain(&mut self.retired).zip(&self.origins).enumerate()
        {
            let source = origin.goes_on_from.map(|number| old.get(number));
            match (source, &mut limit.meter) {
                (_, Meter::Shared(pool)) => pool.resume(number < in_force, now_ns),
                (_, Meter::Table(table)) if number >= in_force => table.retire(),
                (_, Meter::Table(table)) => {
                    // It has missed the answers that came while it was retired.
                    if origin.goes_on_from.is_some_and(|number| number >= old.in_force.len()) {
                        table.forget_outstanding();
                    }
                    table.resume(limit.rule.roster_rule.as_deref(), now);
                    if source.is_none() && !table.is_shared() {
                        table.start(limit.rule.shape.size - limit.rule.initial, now);
                    }
                }
                (Some(source), meter) => meter.continue_from(&source.meter, now_ns),
                (None, meter) => meter.start_used(limit.rule.shape.size - limit.rule.initial, now_ns),
            }
            limit.refresh();
            // A window that only needed more memory is the same limit to its readers.
            let outgrown = || {
                ones(origin.replaces)
                    .map(|number| old.get(number))
                    .find(|old| old.rule.id() == limit.rule.id())
            };
            limit
                .record
                .go_on_from(source.or_else(outgrown).map(|old| (&old.record, &old.meter)), &limit.meter);
            limit.set_held(source.map_or(0, LimitState::held));
            replace(limit, origin, old, now_ns);
            let as_free = source.filter(|source| !may_have_less_free(limit, source, now_ns));
            limit.set_reserve_left(as_free.map_or(0, LimitState::reserve_left));
        }
    }
}

/// What was left of the reserve may not be there in a smaller limit, or in a window that counts bookings again.
fn may_have_less_free(limit: &LimitState, source: &LimitState, now_ns: u64) -> bool {
    limit.rule.shape.size < source.rule.shape.size
        || matches!(limit.meter, Meter::Window(_)) && limit.meter.used(now_ns) > source.meter.used(now_ns)
}

/// Gives `limit` at least the use, booked and held, of each limit that it replaces.
fn replace(limit: &mut LimitState, origin: &Origin, olds: &Limits, now_ns: u64) {
    let (mut extra, mut held) = (0, 0);
    for number in ones(origin.replaces) {
        let old = olds.get(number);
        // A limit that took over from this same shared one has its use already.
        let is_added = limit.meter.is_shared() && !old.meter.is_shared() && origin.goes_on_from.is_none();
        // Where a meter knows what this session holds, that is part of its use. It must be booked after its write.
        let (used, in_meter) = match (&old.meter, &limit.meter) {
            (Meter::Table(old_table), Meter::Table(table))
                if old.rule.shape.sort.per == limit.rule.shape.sort.per =>
            {
                table.take_in(old_table, is_added, now_ns);
                continue;
            }
            (Meter::Table(table), _) => table.most_booked_and_held(now_ns),
            (Meter::Shared(pool), _) if olds.shared >> number & 1 != 0 => {
                (pool.used(now_ns).saturating_sub(pool.held()), pool.held())
            }
            (meter, _) => (meter.used(now_ns), 0),
        };
        let booked = used.min(limit.rule.shape.size);
        extra = match limit.meter.table() {
            // Any key may have had them, the fullest too.
            Some(table) if is_added && booked > 0 => booked + table.survey(now_ns).fullest.1,
            Some(_) => booked,
            None => booked.saturating_sub(if is_added { 0 } else { limit.meter.used(now_ns) }),
        }
        .max(extra);
        held = old.held().max(in_meter).max(held);
    }
    match &mut limit.meter {
        Meter::Table(table) => table.raise_every_key(extra, held, now_ns),
        Meter::Shared(pool) => {
            if extra > 0 {
                pool.book_extra(extra, now_ns);
            }
            pool.force(held, now_ns);
        }
        meter => {
            meter.book_extra(extra, now_ns);
            limit.set_held(limit.held().max(held));
        }
    }
}
