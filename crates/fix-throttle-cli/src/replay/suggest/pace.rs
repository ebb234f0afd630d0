//! A guess at the rate that a bucket needs, which spares the search most of its runs.
//!
//! From the time that a bucket was last full, it must earn all that is sent beyond its burst, and it starts to earn
//! one margin late. So each message gives a rate that is needed at least.

use crate::replay::event::{Listener, News, Offer};
use anyhow::Result;
use fix_throttle::{Config, Key};
use foldhash::HashMap;

/// Beyond this many, it starts afresh. That only makes the guess lower.
const MOST_KEYS: usize = 100_000;

pub struct Pace<'a> {
    /// With the one bucket.
    config: &'a Config,
    margin_ns: u64,
    /// For each session's bucket or each key's: when it was last full, and the units since.
    by_member: Vec<(u64, u64)>,
    by_key: HashMap<(usize, Key), (u64, u64)>,
    /// Infinite if more than the burst comes within one margin.
    pub per_ns: f64,
}

impl<'a> Pace<'a> {
    /// It only raises `per_ns`. The higher that starts, the better it tells when the bucket was full.
    pub fn new(config: &'a Config, margin_ns: u64, per_ns: f64) -> Self {
        Self { config, margin_ns, by_member: Vec::new(), by_key: HashMap::default(), per_ns }
    }
}

impl Listener for Pace<'_> {
    #[inline]
    fn offer(&mut self, offer: &Offer) -> Result<()> {
        let (limit, message, now_ns) = (&self.config.rules().limits[0], offer.keyed(), offer.logged_ns);
        let member = if limit.shared { 0 } else { offer.member };
        let (full_ns, sent) = match limit.per {
            Some(tag) => {
                if self.by_key.len() == MOST_KEYS {
                    self.by_key.clear();
                }
                self.by_key.entry((member, message.key(tag))).or_default()
            }
            None => {
                self.by_member.resize(self.by_member.len().max(member + 1), (0, 0));
                &mut self.by_member[member]
            }
        };
        if *sent as f64 <= self.per_ns * (now_ns - *full_ns) as f64 {
            (*full_ns, *sent) = (now_ns, 0);
        }
        *sent = sent.saturating_add(self.config.costs(message).sum());
        let needed =
            self.config.kept_from(message).flatten().map(|kept| sent.saturating_add(kept)).sum::<u64>();
        if needed > limit.size() {
            let earning_ns = (now_ns - *full_ns).saturating_sub(self.margin_ns);
            self.per_ns = self.per_ns.max((needed - limit.size()) as f64 / earning_ns as f64);
        }
        Ok(())
    }

    fn hear(&mut self, _: usize, _: News) -> Result<()> {
        Ok(())
    }
}
