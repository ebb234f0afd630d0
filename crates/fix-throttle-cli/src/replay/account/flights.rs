//! When the throttle gets each answer. A message that a queue sends late is answered as much later.

use fix_throttle::Message;
use foldhash::HashMap;
use std::collections::BTreeMap;

/// A message that is queued or sent, by what is known of it so far.
struct Flight {
    message: Message,
    sent_ns: Option<u64>,
    /// How long its answer took in the log.
    latency_ns: Option<u64>,
}

#[derive(Default)]
pub struct Flights {
    by_ticket: HashMap<u64, Flight>,
    /// Those of which both are known, by the time of the answer and the ticket.
    due: BTreeMap<(u64, u64), Message>,
}

impl Flights {
    pub fn offer(&mut self, ticket: u64, message: Message) {
        self.by_ticket.insert(ticket, Flight { message, sent_ns: None, latency_ns: None });
    }

    pub fn send(&mut self, ticket: u64, now_ns: u64) {
        self.update(ticket, |flight| flight.sent_ns = Some(now_ns));
    }

    pub fn answer(&mut self, ticket: u64, latency_ns: u64) {
        self.update(ticket, |flight| flight.latency_ns = Some(latency_ns));
    }

    /// For a message that was not sent, or will never be answered.
    pub fn forget(&mut self, ticket: u64) {
        self.by_ticket.remove(&ticket);
    }

    /// Forgets all that have been sent.
    pub fn disconnect(&mut self) {
        self.by_ticket.retain(|_, flight| flight.sent_ns.is_none());
        self.due.clear();
    }

    fn update(&mut self, ticket: u64, change: impl FnOnce(&mut Flight)) {
        let Some(flight) = self.by_ticket.get_mut(&ticket) else { return };
        change(flight);
        if let Some((sent_ns, latency_ns)) = flight.sent_ns.zip(flight.latency_ns) {
            self.due.insert((sent_ns.saturating_add(latency_ns), ticket), flight.message);
            self.by_ticket.remove(&ticket);
        }
    }

    pub fn next_due_ns(&self) -> Option<u64> {
        self.due.first_key_value().map(|(key, _)| key.0)
    }

    /// The message whose answer is due first.
    pub fn take_next(&mut self) -> Option<Message> {
        self.due.pop_first().map(|(_, message)| message)
    }
}
