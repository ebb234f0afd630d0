//! A bounded queue for messages that have to wait.

mod cancel;
mod groups;
mod keys;
mod lines;
mod outcome;
mod queue;
mod schedule;

pub use outcome::{Polled, Pushed, Removal};

use crate::config::{Config, OutboxRules};
use crate::limits::Retry;
use crate::link::{Backlog, Dropped};
use crate::message::{Class, Key, Message, Role};
use crate::throttle::{Batch, Throttle};
use crate::units::bounds::{AFTER_ANSWER, NEVER, SECOND_NS};
use crate::units::span::nanos;
use cancel::{Cutoffs, is_for_one_order};
use groups::{KeyHashes, combined};
use lines::Place;
use queue::{Entry, Queue};
use schedule::Next;
use std::fmt;
use std::time::Duration;

/// For each unit of its capacity: see `has_room`.
const PLACES_PER_UNIT: usize = 3;
/// A poll that has this many things to put in order first asks to be repeated, so that none takes long.
const MOST_STEPS: usize = 256;
/// The wait that a poll gives when only an answer can end it. It is a time so that any loop can sleep on it.
const ANSWER_WAIT_NS: u64 = SECOND_NS;

/// Holds messages until the throttle admits them, so that the send loop never waits.
///
/// Push every application message through it, and assign MsgSeqNum and SendingTime after release.
/// Each comes back from [`poll`](Self::poll) exactly once. Nothing allocates after construction.
///
/// Messages leave in the order they came, except that:
/// - admin messages go first, then mass cancels, cancels, messages that reduce risk, and resends;
/// - a message that one limit holds lets others pass, if that does not delay it;
/// - nothing but a cancel passes an earlier message with the same key.
///
/// Under a limit with `per`, a message whose [`Key`](crate::Key) has no room holds none with another.
///
/// ```
/// use fix_throttle::{Config, Message, Outbox, Polled, Throttle};
///
/// let config: Config = "limit = [{ name = 'session', rate = '1/s' }]".parse()?;
/// let (mut throttle, mut outbox) = (Throttle::new(&config), Outbox::new(&config));
/// outbox.push(&mut throttle, Message::NEW_ORDER, Some(1), "buy").unwrap();
/// outbox.push(&mut throttle, Message::CANCEL, Some(7), "cancel").unwrap();
///
/// let mut batch = throttle.batch();
/// assert_eq!(outbox.poll(&mut batch), Polled::Released("cancel"));
/// assert!(matches!(outbox.poll(&mut batch), Polled::Wait(_)));
/// // Write what was released, then drop the batch.
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
pub struct Outbox<T> {
    queue: Queue<T>,
    built_capacity: usize,
    capacity: usize,
    max_age_ns: u64,
    supersede: bool,
    /// The throttle's count of reloads when the three settings above were read.
    reloads: u64,
    /// Its count of changes when the parked messages were last put back in line, and whether that is still going on.
    changes: u64,
    is_unparking: bool,
    awaits_answer: bool,
    next_ticket: u64,
    cutoffs: Cutoffs,
}

impl<T> Outbox<T> {
    /// An empty outbox, by the config's `[outbox]` table. Use it with one throttle only.
    ///
    /// A reload of that throttle changes its settings, though it never holds more than it was built for.
    pub fn new(config: &Config) -> Self {
        let rules = config.rules().outbox;
        let mut outbox = Self {
            queue: Queue::new(PLACES_PER_UNIT * rules.capacity),
            built_capacity: rules.capacity,
            capacity: 0,
            max_age_ns: 0,
            supersede: false,
            reloads: 0,
            changes: 0,
            is_unparking: false,
            awaits_answer: false,
            next_ticket: 0,
            cutoffs: Cutoffs::default(),
        };
        outbox.configure(rules);
        outbox
    }

    fn configure(&mut self, rules: OutboxRules) {
        self.capacity = rules.capacity.min(self.built_capacity);
        self.max_age_ns = rules.max_age.map_or(NEVER, nanos);
        self.supersede = rules.supersede;
    }

    #[inline]
    fn follow_reloads<'a>(&mut self, throttle: &'a mut Throttle) -> &'a Config {
        throttle.config();
        let (reloads, config) = (throttle.reloads(), throttle.config());
        if reloads != self.reloads {
            self.reloads = reloads;
            self.configure(config.rules().outbox);
        }
        config
    }

    /// How many messages have yet to come back.
    #[inline]
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// The most messages that it can ever hold, cancels included.
    #[doc(hidden)]
    pub fn most_len(&self) -> usize {
        PLACES_PER_UNIT * self.built_capacity
    }

    /// Whether every message has come back.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether only an [answer](Throttle::answered) could end the last [`Wait`](Polled::Wait) that was not zero.
    /// A loop on supplied time needs this to know that polling again will not help.
    pub fn awaits_answer(&self) -> bool {
        self.awaits_answer
    }

    /// Queues `item`. `key` names the order that it is about: give an order, its replaces and its
    /// cancel the same one, and give later orders higher keys.
    ///
    /// A cancel removes the orders, replaces and quotes queued with its key. They come back before the
    /// cancel does, so that it can name the ClOrdID that is live. A cancel for one order (35=F, K or u)
    /// is itself removed if no order with its key can have been sent.
    ///
    /// Any other cancel with no key, and any message [marked](Message::as_mass_cancel) as a mass cancel,
    /// goes first and removes every queued order, replace and quote; a 35=Z removes only quotes. To
    /// remove fewer, give it a key and call [`purge`](Self::purge).
    ///
    /// # Errors
    /// Hands `item` back if the outbox is full or holds 48 other MsgTypes. Cancels, admin messages and
    /// resends have further room. Under a limit with `per`, it is full for a [`Key`](crate::Key) that has as many
    /// messages queued as there are places left.
    #[inline]
    pub fn push(
        &mut self,
        throttle: &mut Throttle,
        message: Message,
        key: Option<u64>,
        item: T,
    ) -> Result<Pushed, T> {
        let config = self.follow_reloads(throttle);
        let class = config.class(message);
        let role = message.role(class);
        // Admin messages and resends keep the order of their sequence numbers, whatever their keys.
        let is_keyed = !config.key_tags().is_empty() && role.can_be_refused();
        let hashes = if is_keyed {
            config.enforced_keys(&message).map(|key| key.map(Key::hash))
        } else {
            KeyHashes::default()
        };
        let entry = Entry::new(message, class, role, self.next_ticket, throttle.now_ns());
        let (pushed, backlog) = (self.add(entry, key, hashes, item), throttle.backlog());
        match pushed {
            Ok(_) => backlog.show_one_more(self.len(), entry.pushed_ns),
            Err(_) => backlog.count(Dropped::Full),
        }
        pushed
    }

    #[inline]
    fn add(&mut self, mut entry: Entry, key: Option<u64>, hashes: KeyHashes, item: T) -> Result<Pushed, T> {
        let Entry { message, class, .. } = entry;
        let is_marked = entry.role == Role::MassCancel;
        if entry.role == Role::Cancel && key.is_none() && !is_for_one_order(message.with_weight(1)) {
            entry.role = Role::MassCancel;
        }
        let (sent_key, key) = if entry.role.can_be_refused() { (None, key) } else { (key, None) };
        let last = key.and_then(|key| self.queue.keys.last(key));
        let superseded = last
            .filter(|&last| self.supersedes(&entry, last) && self.queue[last].limit_keys == combined(hashes));
        if !self.has_room(entry.role, hashes, superseded.is_some()) {
            return Err(item);
        }
        entry.follows_new_order = !entry.role.is_cancel()
            && last.map_or(class == Class::Order, |last| self.queue[last].follows_new_order);
        let place = self.queue.add(entry, hashes, item)?;
        self.next_ticket += 1;

        if let Some(old) = superseded {
            self.queue.swap_turns(old, place);
            self.queue[place].removal = Some(Removal::Superseded);
            self.queue.start_clearing(place);
            return Ok(Pushed::Queued);
        }
        if let Some(key) = sent_key {
            self.queue.keys.note_sent(key);
        }
        if entry.role == Role::MassCancel {
            self.cutoffs.note(&entry, is_marked);
        }
        if let Some(key) = key {
            self.queue.keys.add(place, key, last);
        }
        match key.zip(last) {
            None => self.queue.line_up(place),
            Some((key, last)) if entry.role.is_cancel() => {
                self.queue.start_clearing(place);
                if self.is_annulled(&entry, key, last) {
                    self.queue[place].removal = Some(Removal::Annulled);
                    return Ok(Pushed::Annulled);
                }
            }
            Some(_) => {}
        }
        Ok(Pushed::Queued)
    }

    /// Ordinary messages fill the first third of the places, and others the second. The last third
    /// is only for cancels and admin messages, so nothing else can keep one out.
    ///
    /// A limit's key may have no more ordinary messages than there are places left, so it leaves some for the others.
    #[inline]
    fn has_room(&self, role: Role, hashes: KeyHashes, supersedes: bool) -> bool {
        match role {
            Role::Status | Role::Ordinary if !supersedes => {
                self.len() + self.queue.groups.crowd(hashes) < self.capacity
            }
            _ => self.len() < 2 * self.capacity || role <= Role::Cancel && self.queue.urgent < self.capacity,
        }
    }

    #[inline]
    fn supersedes(&self, new: &Entry, last: Place) -> bool {
        let old = &self.queue[last];
        self.supersede
            && matches!(new.class, Class::Quote | Class::Replace)
            && new.goes_live()
            && old.sort() == new.sort()
            && old.removal.or(self.cutoffs.removal(old)).is_none()
    }

    /// Removes the queued orders, replaces and quotes that `select` picks. They come back as
    /// [`Polled::Removed`].
    ///
    /// ```
    /// # use fix_throttle::{Config, Message, Outbox, Polled, Removal, Throttle};
    /// # let config = Config::preset("nyse-pillar")?;
    /// # let (mut throttle, mut outbox) = (Throttle::new(&config), Outbox::new(&config));
    /// outbox.push(&mut throttle, Message::NEW_ORDER, Some(1), "ACME").unwrap();
    /// outbox.purge(|&symbol| symbol == "ACME"); // trading in it has stopped
    /// assert_eq!(outbox.poll(&mut throttle.batch()), Polled::Removed("ACME", Removal::Purged));
    /// # Ok::<(), fix_throttle::ConfigError>(())
    /// ```
    pub fn purge(&mut self, mut select: impl FnMut(&T) -> bool) {
        for place in self.queue.places() {
            let entry = &self.queue[place];
            if entry.goes_live() && entry.removal.is_none() && self.queue.item(place).is_some_and(&mut select)
            {
                self.queue.remove(place, Removal::Purged);
            }
        }
    }

    /// Removes everything, cancels included, as after a disconnect. It all comes back as
    /// [`Polled::Removed`].
    pub fn clear(&mut self) {
        self.cutoffs.everything = self.next_ticket;
    }

    /// Hands back one message, or says when to poll again. Call it until it returns
    /// [`Wait`](Polled::Wait) or [`Empty`](Polled::Empty).
    #[inline]
    pub fn poll(&mut self, batch: &mut Batch<'_>) -> Polled<T> {
        self.follow_reloads(batch.throttle);
        if self.is_empty() {
            return Polled::Empty;
        }
        let polled = (0..MOST_STEPS).find_map(|_| self.step(batch)).unwrap_or(Polled::Wait(Duration::ZERO));
        self.show(&polled, batch.throttle.backlog());
        polled
    }

    /// Tells the throttle's readers what has left, and what is left.
    #[inline]
    fn show(&self, polled: &Polled<T>, backlog: &Backlog) {
        match polled {
            Polled::Expired(_) => backlog.count(Dropped::Expired),
            Polled::Removed(..) => backlog.count(Dropped::Removed),
            Polled::Refused(..) => backlog.count(Dropped::Refused),
            Polled::Released(_) | Polled::Wait(_) | Polled::Empty => {}
        }
        // Any other message waits for one of these, or is about to come back unsent.
        let oldest_ns = self.queue.oldest().map(|place| self.queue[place].pushed_ns).min();
        backlog.show(self.len(), oldest_ns.unwrap_or(NEVER));
    }

    /// `None` if something changed and there is nothing to report yet.
    #[inline]
    fn step(&mut self, batch: &mut Batch<'_>) -> Option<Polled<T>> {
        if let Some(place) = self.queue.next_clearing() {
            return match self.queue[place].removal {
                Some(Removal::Superseded) => self.hand_back(place, Removal::Superseded),
                _ => self.clear_key(place),
            };
        }
        let first = self.queue.heads().min_by_key(|&place| self.queue[place].rank());
        // A cancel does not wait for the reports of what is not sent.
        let is_urgent = |&place: &Place| {
            self.queue[place].role <= Role::Cancel && self.queue[place].ticket >= self.cutoffs.everything
        };
        if let Some(polled) = first.filter(is_urgent).and_then(|first| self.offer(batch, first)) {
            return Some(polled);
        }
        if self.queue.groups.first_due().is_some() && self.unpark_one(batch.throttle) {
            return None;
        }
        let now_ns = if self.max_age_ns == NEVER { 0 } else { batch.throttle.now_ns() };
        self.drop_one(now_ns).or_else(|| self.offer(batch, first?)).or_else(|| self.schedule(batch))
    }

    /// Puts a parked message back in line if it is due, or if something has happened that may have made it so.
    #[cold]
    fn unpark_one(&mut self, throttle: &mut Throttle) -> bool {
        self.is_unparking |= std::mem::replace(&mut self.changes, throttle.changes()) != throttle.changes();
        let due = self.queue.groups.first_due().filter(|due| self.is_unparking || due.1 <= throttle.now_ns());
        due.inspect(|due| self.queue.line_up(due.0));
        self.is_unparking &= self.queue.groups.first_due().is_some();
        due.is_some()
    }

    /// Hands back one message that has been removed or has expired.
    #[inline]
    fn drop_one(&mut self, now_ns: u64) -> Option<Polled<T>> {
        if let Some(place) = self.queue.next_removed() {
            return self.hand_back(place, Removal::OrderNotSent);
        }
        let is_dropped = |&place: &Place| {
            self.cutoffs.removal(&self.queue[place]).is_some() || self.expires_ns(place) <= now_ns
        };
        let place = self.queue.oldest().filter(is_dropped).min_by_key(|&place| self.queue[place].ticket)?;
        match self.cutoffs.removal(&self.queue[place]) {
            Some(removal) => self.hand_back(place, removal),
            None => self.queue.take(place, false).map(Polled::Expired),
        }
    }

    #[inline]
    fn expires_ns(&self, place: Place) -> u64 {
        let entry = &self.queue[place];
        if entry.adds_risk() { entry.pushed_ns.saturating_add(self.max_age_ns) } else { NEVER }
    }

    /// The quick way out for the first in line. A message is offered only once, so that the throttle counts
    /// one refusal however long it waits. The throttle would never refuse a resend, so none is offered.
    #[inline]
    fn offer(&mut self, batch: &mut Batch<'_>, place: Place) -> Option<Polled<T>> {
        let entry = &self.queue[place];
        let needs_the_schedule = entry.was_refused
            || entry.role == Role::Resend
            || entry.limit_keys.is_some()
                && !entry.role.is_cancel()
                && self.queue.groups.rivals(place).next().is_some();
        if needs_the_schedule { None } else { self.decide(batch, place, false) }
    }

    #[cold]
    fn schedule(&mut self, batch: &mut Batch<'_>) -> Option<Polled<T>> {
        if self.queue.groups.first_due().is_none() {
            (self.changes, self.is_unparking) = (batch.throttle.changes(), false);
        }
        let outlook = batch.throttle.outlook();
        let now_ns = outlook.now_ns;
        if let Some(dropped) = self.drop_one(now_ns) {
            return Some(dropped);
        }
        match schedule::next(&outlook, &mut self.queue) {
            // The verdict can differ from the schedule only if a reload or a halt came in between.
            Next::Decide(place) => self.decide(batch, place, false),
            Next::GiveUp(place) => self.decide(batch, place, true),
            Next::Parked => None,
            Next::At(due_ns) => {
                let due_ns = self.queue.oldest().map(|place| self.expires_ns(place)).fold(due_ns, u64::min);
                self.awaits_answer = due_ns == AFTER_ANSWER;
                let wait_ns = if self.awaits_answer { ANSWER_WAIT_NS } else { due_ns.saturating_sub(now_ns) };
                Some(Polled::Wait(Duration::from_nanos(wait_ns)))
            }
        }
    }

    /// Asks the throttle. `None` if the message has to wait.
    #[inline]
    fn decide(&mut self, batch: &mut Batch<'_>, place: Place, is_last_try: bool) -> Option<Polled<T>> {
        match batch.admit(self.queue[place].message) {
            Ok(()) => self.queue.take(place, true).map(Polled::Released),
            Err(refusal) if is_last_try || refusal.retry() == Retry::Never => {
                self.queue.take(place, false).map(|item| Polled::Refused(item, refusal))
            }
            Err(_) => {
                self.queue[place].was_refused = true;
                None
            }
        }
    }
}

impl<T> fmt::Debug for Outbox<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outbox")
            .field("len", &self.len())
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
