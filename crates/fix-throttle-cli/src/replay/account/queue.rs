//! `--queue`: the session's messages through an outbox.

use super::outcomes::{Fates, Outcomes};
use crate::replay::event::Offer;
use fix_throttle::{Class, Config, ManualClock, Outbox, Polled, Throttle};
use foldhash::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

/// After this long with nothing to show for its polls, an outbox is taken to be stuck: some 36 years.
const LONGEST_IDLE_NS: u64 = 1 << 60;

struct Item {
    class: Class,
    ticket: Option<u64>,
    pushed_ns: u64,
    /// The ClOrdIDs that it makes known: its own, and the one that it refers to.
    ids: [Option<u64>; 2],
}

pub struct Queue {
    outbox: Outbox<Item>,
    /// For each ClOrdID in the outbox, its order's key and how many messages name it. Keys rise, so that
    /// the outbox can tell a new order from a retry.
    keys: HashMap<u64, (u64, u32)>,
    next_key: u64,
    max_age: Duration,
    next_poll_ns: Option<u64>,
    /// Only with a shared limit on outstanding units: since when its polls have found nothing to do.
    idle_since_ns: Option<u64>,
}

impl Queue {
    pub fn new(config: &Config) -> Self {
        let shares_outstanding =
            config.rules().limits.iter().any(|limit| limit.shared && limit.outstanding.is_some());
        Self {
            outbox: Outbox::new(config),
            keys: HashMap::default(),
            next_key: 0,
            max_age: config.rules().outbox.max_age.unwrap_or(Duration::MAX),
            next_poll_ns: None,
            idle_since_ns: shares_outstanding.then_some(0),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.outbox.len()
    }

    /// Notes that something has happened which may let a message go.
    pub fn wake(&mut self, now_ns: u64) {
        self.idle_since_ns = self.idle_since_ns.map(|_| now_ns);
    }

    /// `wait` is what the throttle alone says of the message, if that is a time to wait.
    pub fn push(
        &mut self,
        offer: &Offer,
        class: Class,
        wait: Option<Duration>,
        throttle: &mut Throttle,
        outcomes: &mut Outcomes,
    ) {
        let (message, now_ns, ticket) = (offer.keyed(), offer.logged_ns, offer.ticket);
        let [own, earlier] = offer.order_ids.map(|id| (id != 0).then_some(id));
        let order = if class == Class::Order { own } else { earlier };
        self.wake(now_ns);
        self.next_key += 1;
        let key = order.map(|order| self.keys.get(&order).map_or(self.next_key, |known| known.0));
        let ids = [order, order.and(own).filter(|_| class == Class::Replace)];
        match self.outbox.push(throttle, message, key, Item { class, ticket, pushed_ns: now_ns, ids }) {
            Ok(_) => {
                for (id, key) in ids.into_iter().filter_map(|id| id.zip(key)) {
                    self.keys.entry(id).or_insert((key, 0)).1 += 1;
                }
            }
            Err(_) => outcomes.unsent(class, ticket).refused += 1,
        }
        match wait.filter(|_| class != Class::Cancel) {
            // It cannot go yet and lets no other go, so the next poll can wait for it or its expiry.
            Some(wait) => {
                let due_ns = now_ns.saturating_add(wait.min(self.max_age).as_nanos() as u64);
                self.next_poll_ns = Some(self.next_poll_ns.map_or(due_ns, |next_ns| next_ns.min(due_ns)));
            }
            None => self.poll(throttle, now_ns, outcomes),
        }
    }

    /// When the outbox next asks to be polled. It does not while only an answer can help.
    pub fn next_poll_ns(&self) -> Option<u64> {
        self.next_poll_ns
    }

    pub fn poll_at(
        &mut self,
        now_ns: u64,
        throttle: &mut Throttle,
        clock: &ManualClock,
        outcomes: &mut Outcomes,
    ) {
        clock.set(now_ns);
        if clock.now_ns() < now_ns {
            // The wait reaches past the end of the clock, so nothing more will ever go.
            throttle.pause(Duration::MAX);
        }
        self.poll(throttle, clock.now_ns(), outcomes);
    }

    /// Refuses whatever is still queued, and returns how many messages that is.
    pub fn strand(&mut self, throttle: &mut Throttle, outcomes: &mut Outcomes) -> u64 {
        let (stranded, mut batch) = (self.outbox.len() as u64, throttle.batch());
        self.outbox.clear();
        loop {
            match self.outbox.poll(&mut batch) {
                Polled::Removed(item, _) => outcomes.unsent(item.class, item.ticket).refused += 1,
                Polled::Wait(Duration::ZERO) => {}
                _ => break,
            }
        }
        assert!(self.outbox.is_empty(), "a cleared outbox hands back every message");
        stranded
    }

    fn poll(&mut self, throttle: &mut Throttle, now_ns: u64, outcomes: &mut Outcomes) {
        let mut batch = throttle.batch();
        self.next_poll_ns = loop {
            let mut unsent = |item: Item, fate: fn(&mut Fates) -> &mut u64| {
                *fate(outcomes.unsent(item.class, item.ticket)) += 1;
                item
            };
            let item = match self.outbox.poll(&mut batch) {
                Polled::Released(item) => {
                    outcomes.sent(item.class, item.ticket, item.pushed_ns, now_ns);
                    item
                }
                Polled::Expired(item) => unsent(item, |fates| &mut fates.expired),
                Polled::Removed(item, _) => unsent(item, |fates| &mut fates.removed),
                Polled::Refused(item, _) => unsent(item, |fates| &mut fates.refused),
                Polled::Wait(wait) if wait.is_zero() || !self.outbox.awaits_answer() => {
                    // Such an outbox asks for polls without end, in case another session has had an answer. Here
                    // each answer wakes it, so they can thin out while it is idle.
                    let idle_ns = self
                        .idle_since_ns
                        .filter(|_| !wait.is_zero())
                        .map_or(0, |since_ns| now_ns - since_ns);
                    let wait_ns = (wait.as_nanos() as u64).max(idle_ns / 1024);
                    break (idle_ns < LONGEST_IDLE_NS).then(|| now_ns.saturating_add(wait_ns));
                }
                _ => break None,
            };
            self.wake(now_ns);
            for id in item.ids.into_iter().flatten() {
                if let Entry::Occupied(mut known) = self.keys.entry(id) {
                    known.get_mut().1 -= 1;
                    if known.get().1 == 0 {
                        known.remove();
                    }
                }
            }
        };
    }
}
