//! The outbox against a plain list that is searched from the front on every poll.

use crate::{ORDER, of_type, parse, start};
use fastrand::Rng;
use fix_throttle::{Class, Message, Outbox, Polled, Pushed, Throttle};
use std::time::Duration;

const CAPACITY: usize = 24;
const MAX_AGE_NS: u64 = 900;

/// Replaces have one limit and everything else has another, so that the model needs no look-ahead.
const CONFIG: &str = "outbox = { capacity = 24, max_age = '900ns' }
    limit = [{ name = 'rest', rate = '7/300ns', messages = 'order, cancel, other' },
             { name = 'replaces', rate = '1/100ns', burst = 3, messages = 'replace' }]";

#[derive(Clone, Copy)]
struct Entry {
    id: u32,
    message: Message,
    class: Class,
    key: Option<u64>,
    pushed_ns: u64,
}

struct Model {
    queue: Vec<Entry>,
    /// A twin of the outbox's throttle, on the same clock.
    throttle: Throttle,
    events: Vec<(u32, &'static str)>,
}

impl Model {
    fn abandon(&mut self, index: usize, fate: &'static str) {
        let gone = self.queue.remove(index);
        self.events.push((gone.id, fate));
        let mut follows = gone.class == Class::Order && gone.key.is_some();
        let moot = self.queue.extract_if(index.., |entry| {
            follows &= entry.key != gone.key || entry.class != Class::Order;
            follows && entry.key == gone.key && entry.class == Class::Replace
        });
        self.events.extend(moot.map(|entry| (entry.id, "removed")));
    }

    fn purge(&mut self, select: impl Fn(u32) -> bool) {
        while let Some(index) = self
            .queue
            .iter()
            .position(|entry| matches!(entry.class, Class::Order | Class::Replace) && select(entry.id))
        {
            self.abandon(index, "removed");
        }
    }

    fn push(&mut self, entry: Entry) -> Result<Pushed, u32> {
        let is_cancel = entry.class == Class::Cancel;
        if self.queue.len() + self.events.len() >= CAPACITY * (1 + usize::from(is_cancel)) {
            return Err(entry.id);
        }
        let last = self
            .queue
            .iter()
            .rposition(|old| old.key == entry.key && matches!(old.class, Class::Order | Class::Cancel));
        if let Some(order) =
            last.filter(|&last| is_cancel && entry.key.is_some() && self.queue[last].class == Class::Order)
        {
            self.abandon(order, "removed");
            self.events.push((entry.id, "removed"));
            return Ok(Pushed::Annulled);
        }
        self.queue.push(entry);
        Ok(Pushed::Queued)
    }

    /// The entries that no earlier one with their key holds back, cancels first.
    fn line(&self) -> Vec<usize> {
        let is_free = |&index: &usize| {
            self.queue[..index].iter().all(|old| old.key.is_none() || old.key != self.queue[index].key)
        };
        let mut line: Vec<_> = (0..self.queue.len()).filter(is_free).collect();
        let holds_a_cancel = |index: usize| {
            let key = self.queue[index].key;
            key.is_some()
                && self.queue[index..].iter().any(|later| later.key == key && later.class == Class::Cancel)
        };
        line.sort_by_key(|&index| {
            (
                self.queue[index].class != Class::Cancel,
                self.queue[index].class != Class::Cancel && !holds_a_cancel(index),
            )
        });
        line
    }

    fn poll(&mut self, now_ns: u64) -> Option<Duration> {
        loop {
            let line = self.line();
            let life_left = |index: &usize| {
                let entry = self.queue[*index];
                matches!(entry.class, Class::Order | Class::Replace)
                    .then(|| (entry.pushed_ns + MAX_AGE_NS).saturating_sub(now_ns))
            };
            if let Some(&stale) = line.iter().find(|index| life_left(index) == Some(0)) {
                self.abandon(stale, "expired");
                continue;
            }
            let first_of = |replaces| {
                line.iter().position(|&index| (self.queue[index].class == Class::Replace) == replaces)
            };
            let firsts = [false, true].into_iter().filter_map(first_of);
            let (wait, place) = firsts
                .map(|place| (self.throttle.wait_for(self.queue[line[place]].message).unwrap(), place))
                .min()?;
            if !wait.is_zero() {
                return Some(
                    line.iter().filter_map(life_left).map(Duration::from_nanos).fold(wait, Duration::min),
                );
            }
            let entry = self.queue.remove(line[place]);
            assert!(self.throttle.admit(entry.message).is_ok());
            self.events.push((entry.id, "released"));
        }
    }
}

#[test]
fn every_message_comes_back_once_with_the_fate_order_and_wait_of_the_model() {
    let (config, mut rng) = (parse(CONFIG), Rng::with_seed(5));
    let ((mut throttle, clock), mut outbox) = (start(&config), Outbox::new(&config));
    let mut model =
        Model { queue: Vec::new(), throttle: Throttle::with_clock(&config, &clock), events: Vec::new() };
    let mut fates = std::collections::BTreeMap::<_, u32>::new();
    for id in 0..200_000 {
        clock.advance(Duration::from_nanos(rng.u64(..[40, 160][id as usize / 1000 % 2])));
        let message =
            [ORDER, ORDER, of_type("AB"), Message::REPLACE, Message::REPLACE, Message::CANCEL, of_type("H")]
                [rng.usize(..7)];
        let (message, key) =
            (message.with_weight(rng.u32(1..3)), (rng.u8(..8) > 0).then(|| rng.u64(..12) << 40 | 5));
        let entry = Entry { id, message, class: config.class(message), key, pushed_ns: clock.now_ns() };
        assert_eq!(outbox.push(&mut throttle, message, key, id), model.push(entry), "push {id}");
        if rng.u8(..100) == 0 {
            outbox.purge(|id| id % 3 == 0);
            model.purge(|id| id % 3 == 0);
        }
        if rng.u8(..3) > 0 {
            continue;
        }
        let (mut batch, mut events) = (throttle.batch(), Vec::new());
        let wait = loop {
            events.push(match outbox.poll(&mut batch) {
                Polled::Released(id) => (id, "released"),
                Polled::Expired(id) => (id, "expired"),
                Polled::Removed(id) => (id, "removed"),
                Polled::Refused(id, _) => (id, "refused"),
                Polled::Wait(wait) => break Some(wait),
                Polled::Empty => break None,
            });
        };
        assert_eq!(wait, model.poll(clock.now_ns()), "wait after {id}");
        events.iter().for_each(|event| *fates.entry(event.1).or_default() += 1);
        // Only releases have an order that matters.
        let [events, expected] = [events, std::mem::take(&mut model.events)].map(|mut events| {
            events.sort_by_key(|&(id, fate)| (fate != "released").then_some(id));
            events
        });
        assert_eq!((events, outbox.len()), (expected, model.queue.len()), "poll after {id}");
    }
    assert!(fates.len() == 3 && fates.values().all(|&count| count > 5000), "{fates:?}");
}
