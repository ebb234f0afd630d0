//! The units in use of one limit and key, for one who learns of each message after a delay.

use super::rules::{Kind, LONGEST, Rule};
use crate::SECOND;
use std::collections::VecDeque;

/// One unit, so that a bucket earns its `rate` in each nanosecond.
pub const UNIT: u64 = SECOND;

#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    pub at: u64,
    pub amount: u64,
    pub refunded: u64,
    /// Whether it is a breach if this takes the count over the limit.
    pub is_judged: bool,
}

#[derive(Debug, Default)]
pub struct Count {
    /// What has yet to arrive, in order, and its sum.
    pub on_the_way: VecDeque<Entry>,
    pub coming: u64,
    /// What has arrived of late. In a window or on a calendar, the first `expired` no longer count.
    pub log: VecDeque<Entry>,
    pub expired: usize,
    pub used: u64,
    /// The time up to which a bucket has earned.
    pub earned_to: u64,
    /// How long after a calendar's boundary its units are free.
    pub lag: u64,
    /// How many judged arrivals have left no whole unit free.
    pub times_full: u64,
}

impl Count {
    pub fn expect(&mut self, entry: Entry) {
        self.coming += entry.amount;
        match self.on_the_way.iter().rposition(|other| other.at <= entry.at).map_or(0, |before| before + 1) {
            place if place == self.on_the_way.len() => self.on_the_way.push_back(entry),
            place => self.on_the_way.insert(place, entry),
        }
    }

    /// Takes in what has arrived by `now`, and returns all that is in use or on the way.
    pub fn advance(&mut self, rule: &Rule, now: u64) -> u64 {
        while let Some(entry) = self.on_the_way.pop_front_if(|entry| entry.at <= now) {
            self.earn(rule, entry.at);
            self.coming -= entry.amount;
            self.used += entry.amount;
            self.log.push_back(entry);
            if entry.is_judged {
                assert!(self.used <= rule.size * UNIT, "a breach by {entry:?} of {rule:?}: {}", self.used);
                self.times_full += u64::from(self.used + UNIT > rule.size * UNIT);
            }
        }
        self.earn(rule, now);
        self.used + self.coming
    }

    fn earn(&mut self, rule: &Rule, now: u64) {
        let horizon = match rule.kind {
            Kind::Outstanding => return,
            Kind::Bucket => {
                self.used =
                    self.used.saturating_sub(now.saturating_sub(self.earned_to).saturating_mul(rule.rate));
                self.earned_to = self.earned_to.max(now);
                self.log.pop_front_if(|entry| entry.at + LONGEST < now);
                return;
            }
            Kind::Window => now - rule.period,
            Kind::Calendar => (now - self.lag) / rule.period * rule.period - 1,
        };
        while let Some(entry) = self.log.get(self.expired).filter(|entry| entry.at <= horizon) {
            self.used -= entry.amount;
            self.expired += 1;
        }
        while self.expired > 0 && self.log[0].at + LONGEST < now {
            self.log.pop_front();
            self.expired -= 1;
        }
    }

    /// A bucket's debt stops at one burst.
    pub fn cut_debt(&mut self, rule: &Rule) {
        if rule.kind == Kind::Bucket {
            self.used = self.used.min((2 * rule.size * UNIT).saturating_sub(self.coming));
        }
    }

    /// Frees the oldest of what has arrived.
    pub fn free(&mut self, mut amount: u64) {
        self.used = self.used.saturating_sub(amount);
        for entry in self.log.range_mut(self.expired..) {
            let part = entry.amount.min(amount);
            (entry.amount, entry.refunded, amount) =
                (entry.amount - part, entry.refunded + part, amount - part);
        }
    }

    /// All that has arrived after `time`, refunded or not.
    pub fn since(&self, time: u64) -> u64 {
        self.log
            .iter()
            .rev()
            .take_while(|entry| entry.at > time)
            .map(|entry| entry.amount + entry.refunded)
            .sum()
    }

    pub fn undo_refunds(&mut self) {
        for entry in &mut self.log {
            self.used += entry.refunded;
            entry.amount += std::mem::take(&mut entry.refunded);
        }
    }

    /// Puts off until `at` the arrival of all that is in use, in whole units.
    pub fn put_off(&mut self, at: u64) {
        let amount = (self.used + self.coming).next_multiple_of(UNIT);
        *self = Self { earned_to: self.earned_to, ..Self::default() };
        self.expect(Entry { at, amount, ..Entry::default() });
    }

    /// Keeps only as much of what has expired as brings the whole count to `most`.
    pub fn forget_beyond(&mut self, most: u64) {
        let mut kept = self.coming + self.log.iter().map(|entry| entry.amount).sum::<u64>();
        while self.expired > 0 && kept > most {
            kept -= self.log.pop_front().unwrap().amount;
            self.expired -= 1;
        }
    }

    /// Moves every arrival by `shift`, and counts again what has expired.
    pub fn recount(&mut self, shift: i64) {
        self.used += self.log.range(..self.expired).map(|entry| entry.amount).sum::<u64>();
        self.expired = 0;
        self.earned_to = self.earned_to.saturating_add_signed(shift);
        for entry in self.log.iter_mut().chain(&mut self.on_the_way) {
            (entry.at, entry.is_judged) = (entry.at.saturating_add_signed(shift), false);
        }
    }
}
