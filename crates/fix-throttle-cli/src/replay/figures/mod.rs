//! How hard a log presses on each limit.

mod demand;
mod gauge;
mod peaks;
mod span;
mod spool;
mod timeline;

pub use demand::Busiest;
pub use gauge::Gauge;
pub use timeline::Timeline;

use super::event::Offer;
use crate::config::amended;
use anyhow::Result;
use fix_throttle::{Config, Message, Refusal};

pub struct Figures<'a> {
    /// With its limits on trial enforced, so that it says what those keep free too.
    pub enforced: Config,
    pub gauges: Vec<Gauge<'a>>,
    pub timeline: Timeline,
}

impl<'a> Figures<'a> {
    /// Roughly what each limit takes before it has seen much.
    pub const BYTES: u64 = 32_000;

    pub fn new(config: &'a Config) -> Result<Self> {
        let limits = &config.rules().limits;
        Ok(Self {
            enforced: amended(config, |limit| limit.enforce = true)?,
            gauges: limits
                .iter()
                .zip(config.sizing())
                .map(|(limit, sizing)| Gauge::new(limit, sizing.margin))
                .collect(),
            timeline: Timeline::new(limits.len()),
        })
    }

    #[inline]
    pub fn add(&mut self, offer: &Offer, refusal: Option<&Refusal>) -> Result<()> {
        let (message, cells) = (offer.keyed(), self.timeline.at(offer.logged_ns));
        let prices = self.enforced.costs(message).zip(self.enforced.kept_from(message));
        for ((gauge, price), cell) in self.gauges.iter_mut().zip(prices).zip(cells) {
            if price.0 > 0 {
                *cell = gauge.add(offer, &message, price, refusal)?.max(*cell);
            }
        }
        Ok(())
    }

    pub fn answered(&mut self, member: usize, message: &Message) {
        let costs = self.gauges.iter_mut().zip(self.enforced.costs(*message));
        costs.for_each(|(gauge, units)| gauge.answer(member, message, units));
    }
}
