//! The units offered to one limit that would still count there, if it had refused none.

use super::peaks::Peaks;
use super::span::Span;
use super::spool::Spool;
use fix_throttle::{Key, Limit, Message};
use foldhash::HashMap;
use std::io;

/// It follows this many keys, or twice as many as the limit holds.
const FEWEST_KEYS: usize = 50_000;

#[derive(Default)]
struct Count {
    /// Those that count whole.
    units: u64,
    /// The tokens that a bucket had yet to earn back at this time, apart from those.
    owed: f64,
    owed_ns: u64,
    peaks: Peaks,
}

impl Count {
    #[inline]
    fn owed_at(&self, now_ns: u64, per_ns: f64) -> f64 {
        (self.owed - per_ns * (now_ns - self.owed_ns) as f64).max(0.0)
    }

    #[inline]
    fn level(&self, span: Span, now_ns: u64) -> u64 {
        let (Span::Refill { per_ns, .. } | Span::SharedRefill { per_ns, .. }) = span else {
            return self.units;
        };
        // Round up, but not for the sake of a rounding error.
        self.units.saturating_add((self.owed_at(now_ns, per_ns) + (1.0 - 1e-6)) as u64)
    }

    #[inline]
    fn add(&mut self, span: Span, units: u64, now_ns: u64) {
        if let Span::SharedRefill { margin_ns, per_ns } = span {
            let owed = self.owed_at(now_ns, per_ns).max(per_ns * margin_ns as f64);
            (self.owed, self.owed_ns) = (owed + units as f64, now_ns);
        } else {
            self.units = self.units.saturating_add(units);
        }
    }

    #[inline]
    fn remove(&mut self, span: Span, units: u64, now_ns: u64) {
        self.units = self.units.saturating_sub(units);
        if let Span::Refill { per_ns, .. } = span {
            (self.owed, self.owed_ns) = (self.owed_at(now_ns, per_ns) + units as f64, now_ns);
        }
    }
}

struct Keys {
    tag: u32,
    /// At most `most`.
    counts: HashMap<Key, Count>,
    most: usize,
    /// How many more new keys must come before it looks again for those that have rested.
    until_sweep: usize,
    /// The key of each entry in `Demand::recent`.
    recent: Spool,
    /// The first key to reach the highest count, and that count.
    busiest: (Key, u64),
    left_out: u64,
}

impl Keys {
    /// `None` if there is no room for another key.
    #[inline]
    fn count(&mut self, key: Key, span: Span, now_ns: u64) -> Option<&mut Count> {
        if self.counts.len() == self.most && !self.counts.contains_key(&key) {
            self.until_sweep = self.until_sweep.checked_sub(1).unwrap_or_else(|| {
                self.counts.retain(|key, count| count.level(span, now_ns) > 0 || *key == self.busiest.0);
                self.counts.len().saturating_sub(self.most * 3 / 4)
            });
            if self.counts.len() == self.most {
                self.left_out += 1;
                return None;
            }
        }
        Some(self.counts.entry(key).or_default())
    }
}

pub struct Demand {
    span: Span,
    /// When each message that still counts whole stops, and its units.
    recent: Spool,
    /// The one count of a limit with no keys.
    whole: Count,
    keys: Option<Box<Keys>>,
}

#[derive(Default)]
pub struct Busiest {
    /// Only for a limit with `per`, once it has counted a message.
    pub key: Option<Key>,
    /// The units and end of the busiest spans that do not overlap, busiest first.
    pub spans: Vec<(u64, u64)>,
    /// Messages whose keys there was no room to follow.
    pub left_out: u64,
}

impl Demand {
    pub fn new(limit: &Limit, span: Span) -> Self {
        let keys = limit.per.map(|tag| Keys {
            tag,
            counts: HashMap::default(),
            most: FEWEST_KEYS.max(2 * limit.keys.unwrap_or(0) as usize),
            until_sweep: 0,
            recent: Spool::default(),
            busiest: (Key::NONE, 0),
            left_out: 0,
        });
        Self { span, recent: Spool::default(), whole: Count::default(), keys: keys.map(Box::new) }
    }

    /// Returns the units that count with this message, under its key.
    #[inline]
    pub fn add(&mut self, message: &Message, units: u64, now_ns: u64) -> io::Result<u64> {
        self.expire(now_ns)?;
        let (span, until_ns) = (self.span, self.span.until_ns(now_ns));
        let add_to = |count: &mut Count| {
            count.add(span, units, now_ns);
            let level = count.level(span, now_ns);
            count.peaks.note(level, now_ns, until_ns.unwrap_or(u64::MAX));
            level
        };
        let level = match &mut self.keys {
            None => add_to(&mut self.whole),
            Some(keys) => {
                let key = message.key(keys.tag);
                let Some(level) = keys.count(key, span, now_ns).map(add_to) else { return Ok(units) };
                keys.busiest = if level > keys.busiest.1 { (key, level) } else { keys.busiest };
                until_ns.map_or(Ok(()), |_| keys.recent.push(key.to_words()))?;
                level
            }
        };
        until_ns.map_or(Ok(()), |until_ns| self.recent.push([until_ns, units]))?;
        Ok(level)
    }

    #[inline]
    fn expire(&mut self, now_ns: u64) -> io::Result<()> {
        while let Some([until_ns, units]) = self.recent.pop_if(|[until_ns, _]| until_ns <= now_ns)? {
            let key = match &mut self.keys {
                None => Key::NONE,
                Some(keys) => keys.recent.pop_if(|_| true)?.map_or(Key::NONE, Key::from_words),
            };
            self.remove(key, units, until_ns);
        }
        Ok(())
    }

    #[inline]
    fn remove(&mut self, key: Key, units: u64, now_ns: u64) {
        let count = self.keys.as_mut().map_or(Some(&mut self.whole), |keys| keys.counts.get_mut(&key));
        count.into_iter().for_each(|count| count.remove(self.span, units, now_ns));
    }

    /// It does nothing unless the limit is on outstanding units.
    pub fn answer(&mut self, message: &Message, units: u64) {
        if let Span::UntilAnswered = self.span {
            self.remove(self.keys.as_ref().map_or(Key::NONE, |keys| message.key(keys.tag)), units, 0);
        }
    }

    /// It does nothing unless the limit is on outstanding units.
    pub fn disconnect(&mut self) {
        if let Span::UntilAnswered = self.span {
            let keyed = self.keys.iter_mut().flat_map(|keys| keys.counts.values_mut());
            keyed.chain([&mut self.whole]).for_each(|count| count.units = 0);
        }
    }

    pub fn busiest(self) -> Busiest {
        let Some(mut keys) = self.keys else {
            return Busiest { key: None, spans: self.whole.peaks.busiest(), left_out: 0 };
        };
        let (key, count) = keys.counts.remove_entry(&keys.busiest.0).unzip();
        Busiest { key, spans: count.unwrap_or_default().peaks.busiest(), left_out: keys.left_out }
    }
}
