//! One limit from both sides: what the venue counts, and the most that the manual lets the throttle count.

use super::count::{Count, Entry, UNIT};
use super::rules::{Class, Kind, LONGEST, Note, Rule};
use fastrand::Rng;

pub const SYMBOLS: usize = 3;

/// The counts of one key.
#[derive(Default)]
struct Counts {
    venue: Count,
    /// The most that the throttle may count of what is booked.
    most: Count,
    /// What is admitted and not booked. Outstanding units stay here until they are answered.
    held: u64,
    /// The reserve, less the cancels since the last order. `None` if none has fitted under this rule.
    reserve_left: Option<u64>,
}

pub struct Judge {
    pub rule: Rule,
    keys: [Counts; SYMBOLS],
    largest: u64,
    /// When the rule last changed, or 0.
    pub reloaded_at: u64,
}

/// How long a key's bucket may wait before it earns a booking back: a margin more than a plain one, and a
/// nanosecond just after a change of rate.
fn key_delay(margin: u64) -> u64 {
    2 * margin + 1
}

impl Judge {
    pub fn new(rule: Rule) -> Self {
        Self { rule, keys: Default::default(), largest: rule.size, reloaded_at: 0 }
    }

    /// The rule, the message's counts and its amount, if this limit counts it.
    fn find(&mut self, note: Note) -> Option<(&Rule, &mut Counts, u64)> {
        let (amount, key) = (self.rule.units(note) * UNIT, if self.rule.is_keyed { note.symbol } else { 0 });
        (amount > 0).then(|| (&self.rule, &mut self.keys[key], amount))
    }

    pub fn admit(&mut self, note: Note) {
        let Some((rule, key, amount)) = self.find(note) else { return };
        key.held += amount;
        key.reserve_left = match note.class {
            Class::Admin => key.reserve_left,
            Class::Cancel => key.reserve_left.map(|left| left.saturating_sub(amount)),
            _ => Some(rule.reserve * UNIT),
        };
        assert!(rule.kind != Kind::Outstanding || key.held <= rule.size * UNIT, "a breach of {rule:?}");
    }

    pub fn answer(&mut self, note: Note) {
        self.find(note).into_iter().for_each(|(_, key, amount)| key.held -= amount);
    }

    /// Sends a message on its way. The venue excuses one that was admitted under another rule, and a heartbeat
    /// whose room a reload may have taken, but counts both against the rest.
    pub fn write(&mut self, note: Note, now: u64, is_under_this_rule: bool, rng: &mut Rng) {
        let Some((rule, key, amount)) = self.find(note) else { return };
        // A third come at once, and a third a whole margin late.
        let delay = rng.u64(..=3 * rule.margin).saturating_sub(rule.margin).min(rule.margin);
        let is_judged = is_under_this_rule && (note.class != Class::Admin || key.reserve_left.is_some());
        key.venue.expect(Entry { at: now + delay, amount, is_judged, refunded: 0 });
        key.venue.advance(rule, now);
        key.venue.cut_debt(rule);
    }

    pub fn book(&mut self, note: Note, now: u64) {
        let Some((rule, key, amount)) = self.find(note) else { return };
        let (delay, rounding) = match rule.kind {
            // It does without tokens in place of a delay, and rounds each by a sixteenth of a nanosecond.
            _ if rule.is_plain_shared_bucket() => (0, rule.units(note) * rule.rate.div_ceil(16)),
            Kind::Bucket if rule.is_keyed => (key_delay(rule.margin), 0),
            // Once a reload has enlarged it beyond 64 units, it tells only 62 times apart.
            Kind::Window if rule.is_keyed && rule.is_shared && rule.size > 64 => {
                (rule.margin + (rule.period + rule.margin).div_ceil(62), 0)
            }
            _ => (rule.margin, 0),
        };
        let used = key.most.advance(rule, now);
        if used == 0 {
            key.most.lag = rule.margin;
        }
        // A key's window that a reload has left overfilled can put its last booking off until this one.
        if rule.kind == Kind::Window && rule.is_keyed && used >= rule.size * UNIT {
            key.most.put_off(now + delay);
        }
        key.held -= amount;
        key.most.expect(Entry { at: now + delay, amount: amount + rounding, ..Entry::default() });
    }

    /// Whether the manual lets this limit refuse the message now.
    pub fn may_refuse(&mut self, note: Note, now: u64) -> bool {
        let Some((rule, key, amount)) = self.find(note) else { return false };
        let has_reserve = note.class == Class::Cancel && key.reserve_left >= Some(amount);
        !has_reserve && key.most.advance(rule, now) + key.held + amount > rule.usable(note) * UNIT
    }

    /// The venue hands back up to `units` of those that it counts. Returns how many.
    pub fn refund(&mut self, symbol: usize, units: u64, now: u64) -> u64 {
        let (rule, Counts { venue, most, .. }) = (&self.rule, &mut self.keys[symbol]);
        venue.advance(rule, now);
        most.advance(rule, now);
        let units = units.min(venue.used / UNIT);
        venue.free(units * UNIT);
        venue.forget_beyond(0);
        // A shared bucket may go on counting what was booked within the margin.
        let kept = if rule.is_plain_shared_bucket() { most.since(now - rule.margin) } else { 0 };
        most.free((units * UNIT).min(most.used.saturating_sub(kept)));
        if rule.kind == Kind::Bucket && rule.is_keyed {
            most.put_off(now + key_delay(rule.margin));
        }
        units
    }

    /// Settles the past under the old rule, and carries it over to the new.
    pub fn reload(&mut self, new: Rule, now: u64) {
        let old = std::mem::replace(&mut self.rule, new);
        if old == new {
            return;
        }
        let (growth, margin) = (new.margin as i64 - old.margin as i64, new.margin.max(old.margin));
        let remembered = if new.kind == Kind::Window && !new.is_keyed { self.largest * UNIT } else { 0 };
        for Counts { venue, most, held, reserve_left } in &mut self.keys {
            venue.advance(&old, now);
            // A shorter margin says that the network was that much faster.
            venue.recount(growth.min(0));
            venue.advance(&old, now);
            venue.forget_beyond(remembered.saturating_sub(*held));
            venue.recount(0);
            most.advance(&old, now);
            most.recount(growth.max(0));
            most.lag = most.lag.max(margin);
            match new.kind {
                // A plain bucket keeps its tokens, less a fraction. Any other limit keeps its use.
                Kind::Bucket if !new.is_keyed => {
                    venue.used = (venue.used + new.size * UNIT).saturating_sub(old.size * UNIT);
                    most.used = (most.used + (new.whole() + 1) * UNIT).saturating_sub(old.whole() * UNIT);
                    most.used = most.used.max(if new.is_shared { most.since(now - margin) } else { 0 });
                }
                // If changes come within two refills, a key may have earned at the slowest of their rates.
                Kind::Bucket => {
                    let is_soon = now < self.reloaded_at + 2 * LONGEST;
                    most.used += if is_soon { self.largest * UNIT } else { margin * old.rate };
                    most.put_off(now + key_delay(margin));
                }
                Kind::Window if new.is_keyed && !new.is_shared && new.size > old.size => {
                    most.undo_refunds();
                    most.put_off(now + margin);
                }
                _ if new.period + new.margin > old.period + old.margin => most.undo_refunds(),
                _ => {}
            }
            venue.cut_debt(&new);
            *reserve_left = None;
        }
        (self.largest, self.reloaded_at) = (self.largest.max(new.size), now);
    }

    /// Lets the venue see what has arrived, and returns how often that has filled the limit since the last call.
    pub fn times_full(&mut self, now: u64) -> u64 {
        self.keys.iter_mut().for_each(|key| _ = key.venue.advance(&self.rule, now));
        self.keys.iter_mut().map(|key| std::mem::take(&mut key.venue.times_full)).sum()
    }
}
