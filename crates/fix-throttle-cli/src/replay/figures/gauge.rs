//! One limit's figures: what was offered to it, and how large it needed to be.

use super::demand::{Busiest, Demand};
use super::span::Span;
use crate::replay::event::Offer;
use fix_throttle::{Limit, Message, Refusal};
use std::io;
use std::time::Duration;

/// The size that one message needed its limit to have.
#[derive(Clone, Copy, Default)]
pub struct Need {
    pub units: u64,
    pub at_ns: u64,
    pub member: usize,
}

/// One session's counts, or with a shared limit the account's.
struct Counts {
    /// Of all messages, over one period.
    offered: Demand,
    /// Of those that no other limit refused, as the throttle counts. For outstanding units the two are the same.
    wanted: Option<Demand>,
}

pub struct Gauge<'a> {
    limit: &'a Limit,
    size: u64,
    span: Span,
    counts: Vec<Counts>,
    /// The messages that found it in their way, and those of them that found no room for their key.
    pub bound: u64,
    pub table_full: u64,
    pub most_needed: Need,
    /// The most that the counts alone came to, whatever the throttle said.
    pub most_counted: u64,
}

impl<'a> Gauge<'a> {
    pub fn new(limit: &'a Limit, margin: Duration) -> Self {
        let (size, span) = (limit.size(), Span::of_limit(limit, margin));
        Self {
            limit,
            size,
            span,
            counts: Vec::new(),
            bound: 0,
            table_full: 0,
            most_needed: Need::default(),
            most_counted: 0,
        }
    }

    #[inline]
    fn place(&self, member: usize) -> usize {
        if self.limit.shared { 0 } else { member }
    }

    #[cold]
    fn open_up_to(&mut self, place: usize, now_ns: u64) -> io::Result<()> {
        while self.counts.len() <= place {
            let offered = Demand::new(self.limit, Span::of_period(self.limit));
            let mut wanted = self.limit.outstanding.is_none().then(|| Demand::new(self.limit, self.span));
            if let Some((wanted, initial)) = wanted.as_mut().zip(self.limit.initial) {
                wanted.add(&Message::NEW_ORDER, self.size - initial, now_ns)?;
            }
            self.counts.push(Counts { offered, wanted });
        }
        Ok(())
    }

    /// Takes a message of `units` that must leave `kept` free, if this limit can refuse it. Returns the size that it
    /// needed, or 0.
    #[inline]
    pub fn add(
        &mut self,
        offer: &Offer,
        message: &Message,
        (units, kept): (u64, Option<u64>),
        refusal: Option<&Refusal>,
    ) -> io::Result<u64> {
        let (place, now_ns) = (self.place(offer.member), offer.logged_ns);
        if place >= self.counts.len() {
            self.open_up_to(place, now_ns)?;
        }
        let Counts { offered, wanted } = &mut self.counts[place];
        let offered = offered.add(message, units, now_ns)?;
        if refusal.is_some_and(|refusal| refusal.limit() != Some(&self.limit.name)) {
            return Ok(0);
        }
        let wanted = wanted.as_mut().map_or(Ok(offered), |wanted| wanted.add(message, units, now_ns))?;
        let Some(counted) = kept.map(|kept| wanted.saturating_add(kept)) else { return Ok(0) };
        // The count says by how much a message fitted or did not, and the throttle says which. They can differ, since
        // the count takes in messages that were refused earlier, and knows nothing of a full table.
        let needed = match refusal {
            Some(_) => counted.max(self.size + 1),
            None if self.limit.enforce => counted.min(self.size),
            None => counted,
        };
        self.bound += u64::from(refusal.is_some());
        self.table_full += u64::from(refusal.is_some_and(Refusal::is_table_full));
        self.most_counted = self.most_counted.max(counted);
        if needed > self.most_needed.units {
            self.most_needed = Need { units: needed, at_ns: now_ns, member: offer.member };
        }
        Ok(needed)
    }

    pub fn answer(&mut self, member: usize, message: &Message, units: u64) {
        let place = self.place(member);
        self.counts.get_mut(place).into_iter().for_each(|counts| counts.offered.answer(message, units));
    }

    /// Frees what a session had that is too old to be freed by its answers.
    pub fn disconnect(&mut self, member: usize, is_alone: bool) {
        if let Some(counts) = self.counts.get_mut(member).filter(|_| is_alone || !self.limit.shared) {
            counts.offered.disconnect();
        }
    }

    /// The busiest spans of the session that had the busiest, and that session.
    pub fn busiest(&mut self) -> (usize, Busiest) {
        let all: Vec<_> = self.counts.drain(..).map(|counts| counts.offered.busiest()).collect();
        let left_out = all.iter().map(|busiest| busiest.left_out).sum();
        let top = all
            .into_iter()
            .enumerate()
            .rev()
            .max_by_key(|(_, busiest)| busiest.spans.first().map(|span| span.0));
        top.map(|(member, busiest)| (member, Busiest { left_out, ..busiest })).unwrap_or_default()
    }
}
