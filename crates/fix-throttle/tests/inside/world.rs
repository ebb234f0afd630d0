//! The simulation's time and network, and two plain counts of each limit.
//!
//! The *police* counts arrivals, each delayed by up to the margin after its write, and must never see
//! a breach. The *judge* counts bookings, and must agree with every verdict and every wait.

use super::Faulty;
use super::scenario::{self, SORTS, Spec};
use super::venue::Counter;
use crate::clock::Clock;
use crate::{Batch, Cause, Class, ManualClock, Message, Refusal};
use fastrand::Rng;

/// How far the injected faults can move the clock, twice over.
const SLACK_NS: u64 = 2000;

pub(super) struct Watched {
    pub(super) spec: Spec,
    pub(super) judge: Counter,
    pub(super) police: Counter,
    /// Units admitted in the open batch.
    pub(super) held: u64,
    /// Until then a window has more units than it has entries for.
    pub(super) overfull_until_ns: u64,
    /// Until then it may count such units for too long, because it grew or was refunded meanwhile.
    pub(super) cautious_until_ns: u64,
}

/// Everything but the library's own objects.
pub(super) struct World {
    pub(super) rng: Rng,
    pub(super) now_ns: u64,
    pub(super) manual: ManualClock,
    /// The faulty machine, in episodes that are not on supplied time.
    pub(super) machine: Option<Faulty>,
    pub(super) slack_ns: u64,
    pub(super) margin_ns: u64,
    pub(super) limits: Vec<Watched>,
    pub(super) halted: bool,
    pub(super) paused_until_ns: u64,
    pub(super) last_arrival_ns: u64,
    pub(super) tally: Tally,
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) admitted: u64,
    pub(super) refused: u64,
    pub(super) exact_waits: u64,
    pub(super) released: u64,
    pub(super) corrections: u64,
}

/// A message by its index in `SORTS`, and its weight.
pub(super) type Sent = (usize, u32);

pub(super) fn message((sort, weight): Sent) -> Message {
    SORTS[sort].0.with_weight(weight)
}

impl World {
    pub(super) fn new(seed: u64, tally: Tally) -> Self {
        let mut rng = Rng::with_seed(seed);
        let machine = (seed % 3 == 2).then(|| Faulty::new([2600, 2639][rng.usize(..2)]));
        let slack_ns = if machine.is_some() { SLACK_NS } else { 0 };
        let margin_ns = slack_ns + [0, 0, 1, 30_000, 700_000][rng.usize(..5)];
        let limits = (0..rng.usize(1..4)).map(|_| {
            let is_bucket = rng.bool();
            let spec = Spec::random(&mut rng, is_bucket, margin_ns);
            let [judge, police] =
                [margin_ns + slack_ns, 0].map(|delay_ns| Counter::new(spec.rule, delay_ns, spec.initial, 0));
            Watched { spec, judge, police, held: 0, overfull_until_ns: 0, cautious_until_ns: 0 }
        });
        let (limits, manual) = (limits.collect(), ManualClock::new(0));
        Self {
            rng,
            now_ns: 0,
            manual,
            machine,
            slack_ns,
            margin_ns,
            limits,
            halted: false,
            paused_until_ns: 0,
            last_arrival_ns: 0,
            tally,
        }
    }

    pub(super) fn config(&self) -> crate::Config {
        scenario::config(
            &self.limits.iter().map(|limit| limit.spec.clone()).collect::<Vec<_>>(),
            self.margin_ns,
        )
    }

    pub(super) fn clock(&self) -> Clock {
        self.machine.as_ref().map_or_else(|| Clock::Manual(self.manual.clone()), Faulty::clock)
    }

    pub(super) fn pass(&mut self, ns: u64) {
        self.now_ns += ns;
        self.manual.set(self.now_ns);
        if let Some(machine) = &self.machine {
            machine.get().advance(ns);
        }
    }

    pub(super) fn pass_a_while(&mut self) {
        let most_ns = match self.rng.u32(..2000) {
            0 => 1 << 40,
            1..10 => 3_000_000,
            10..400 => 60_000,
            400..1400 => 3000,
            _ => 2,
        };
        let ns = self.rng.u64(..most_ns);
        self.pass(ns);
    }

    pub(super) fn strike_clock(&mut self) {
        let Some(machine) = &self.machine else { return self.manual.set(self.rng.u64(..=self.now_ns)) };
        let mut hardware = machine.get();
        match self.rng.u32(..200) {
            0 => hardware.jump(1_600_000_000),
            1 => hardware.jump(-1_600_000_000),
            2 => hardware.counter = 0,
            3 => hardware.ticks_per_us = [2600, 2639][self.rng.usize(..2)],
            4..20 => hardware.lag_ticks = self.rng.u64(..1000),
            _ => hardware.lag_ticks = 0,
        }
    }

    pub(super) fn pick(&mut self) -> Sent {
        let sort = if self.rng.bool() { 0 } else { self.rng.usize(..SORTS.len()) };
        (sort, [1, 1, 1, 1, 1, 1, 1, 0, 2, 5][self.rng.usize(..10)])
    }

    /// Whether the judge would let the message through at `at_ns`, if the batch is booked now.
    pub(super) fn fits(&mut self, (sort, weight): Sent, at_ns: u64) -> bool {
        let class = SORTS[sort].1;
        if self.halted && class != Class::Cancel || at_ns < self.paused_until_ns {
            return false;
        }
        self.limits.iter_mut().all(|Watched { spec, judge, held, .. }| {
            let (units, kept) =
                (spec.units(sort, weight), if class == Class::Cancel { 0 } else { spec.reserve });
            let free = if at_ns == self.now_ns {
                judge.free(at_ns) - i128::from(*held)
            } else {
                let mut judge = judge.clone();
                judge.count(*held, self.now_ns);
                judge.free(at_ns)
            };
            units == 0 || free >= (units + kept).into()
        })
    }

    pub(super) fn judge(&mut self, sent: Sent, verdict: Result<(), Refusal>) {
        let (now_ns, refusable) = (self.now_ns, sent.0 < 6);
        let cautious = self.limits.iter().any(|limit| now_ns < limit.cautious_until_ns);
        let Err(refusal) = verdict else {
            assert!(!refusable || self.slack_ns > 0 || self.fits(sent, now_ns), "over: {sent:?}");
            assert!(!(refusable && self.halted) || SORTS[sent.0].1 == Class::Cancel, "passed a halt");
            self.limits.iter_mut().for_each(|limit| limit.held += limit.spec.units(sent.0, sent.1));
            return self.tally.admitted += 1;
        };
        self.tally.refused += 1;
        assert!(refusable && (cautious || !self.fits(sent, now_ns)), "needless: {sent:?}, {refusal}");
        assert_eq!(refusal.cause() == Cause::Halted, self.halted && SORTS[sent.0].1 != Class::Cancel);
        match refusal.retry_after().map(|wait| now_ns + wait.as_nanos() as u64) {
            None => assert!(!self.fits(sent, now_ns + (1 << 50)), "waiting would help: {sent:?}"),
            Some(_) if self.slack_ns > 0 || cautious => {}
            Some(ready_ns) => {
                assert!(
                    self.fits(sent, ready_ns) && !self.fits(sent, ready_ns - 1),
                    "wrong wait: {sent:?}, {refusal}"
                );
                self.tally.exact_waits += 1;
            }
        }
    }

    /// Stalls, perhaps, and writes a message that has been admitted.
    pub(super) fn write(&mut self, (sort, weight): Sent) {
        if self.rng.u8(..8) == 0 {
            self.pass_a_while();
        }
        let most_ns = self.margin_ns - self.slack_ns;
        let delay_ns = [0, most_ns, self.rng.u64(..=most_ns)][self.rng.usize(..3)];
        self.last_arrival_ns = self.last_arrival_ns.max(self.now_ns + delay_ns);
        for Watched { spec, police, .. } in &mut self.limits {
            let units = spec.units(sort, weight);
            assert!(
                sort >= 6 || units == 0 || police.free(self.last_arrival_ns) >= units.into(),
                "breach: {spec:?}"
            );
            police.count(units, self.last_arrival_ns);
        }
    }

    pub(super) fn book(&mut self, batch: Batch<'_>) {
        drop(batch);
        for limit in &mut self.limits {
            limit.judge.count(std::mem::take(&mut limit.held), self.now_ns);
        }
        self.note_overfull();
    }

    pub(super) fn note_overfull(&mut self) {
        for limit in self.limits.iter_mut().filter(|limit| limit.spec.rule.burst.is_none()) {
            if limit.judge.free(self.now_ns) < 0 {
                limit.overfull_until_ns =
                    self.now_ns + limit.spec.rule.period_ns + self.margin_ns + self.slack_ns;
            }
        }
    }

    /// Lets everything sent arrive, and picks a limit to change.
    pub(super) fn quiesce(&mut self) -> usize {
        self.pass(self.margin_ns + self.slack_ns);
        self.limits.iter_mut().for_each(|limit| limit.cautious_until_ns = limit.overfull_until_ns);
        self.rng.usize(..self.limits.len())
    }
}
