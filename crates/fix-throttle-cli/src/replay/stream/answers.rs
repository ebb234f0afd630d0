//! Which logged message each of the venue's replies answers.

use crate::replay::read::Line;
use fix_throttle::Message;
use std::collections::{BTreeMap, BTreeSet};

/// Beyond this many, the oldest message is taken never to be answered.
const MOST_AWAITED: usize = 100_000;

/// What a reply can know a message by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Id {
    Order(u64),
    Quote(u64),
    Number(u64),
}

/// A logged message that a limit on outstanding units counts.
pub struct Awaited {
    /// Tickets rise in the order of the log.
    pub ticket: u64,
    pub message: Message,
    pub logged_ns: u64,
    /// Its ClOrdID or else its QuoteID, and its MsgSeqNum.
    ids: [Id; 2],
}

#[derive(Default)]
pub struct Answers {
    awaited: BTreeMap<u64, Awaited>,
    /// Each ID of an awaited message, with its ticket.
    tickets: BTreeSet<(Id, u64)>,
    /// How many messages have been awaited, and how many of them answered.
    pub expected: u64,
    pub matched: u64,
}

impl Id {
    fn is_given(&self) -> bool {
        !matches!(self, Self::Order(0) | Self::Quote(0) | Self::Number(0))
    }
}

impl Answers {
    /// Returns the message's ticket.
    pub fn expect(&mut self, line: &Line, message: Message, logged_ns: u64) -> u64 {
        let own = if line.order_id != 0 { Id::Order(line.order_id) } else { Id::Quote(line.quote_id) };
        let (ticket, ids) = (self.expected, [own, Id::Number(line.number)]);
        self.expected += 1;
        self.tickets.extend(ids.into_iter().filter(Id::is_given).map(|id| (id, ticket)));
        self.awaited.insert(ticket, Awaited { ticket, message, logged_ns, ids });
        ticket
    }

    /// Forgets the oldest message if there are too many, and returns its ticket.
    pub fn overflow(&mut self) -> Option<u64> {
        let oldest = *self.awaited.keys().next().filter(|_| self.awaited.len() > MOST_AWAITED)?;
        self.remove(oldest).map(|awaited| awaited.ticket)
    }

    /// The oldest awaited message that `reply` names.
    pub fn answered_by(&mut self, reply: &Line) -> Option<Awaited> {
        let Line { order_id, quote_id, ref_number, rejected_id, .. } = *reply;
        let named = [
            Id::Order(order_id),
            Id::Quote(quote_id),
            Id::Number(ref_number),
            Id::Order(rejected_id),
            Id::Quote(rejected_id),
        ];
        let oldest = |id| self.tickets.range((id, 0)..=(id, u64::MAX)).next();
        let &(_, ticket) = named.into_iter().filter(Id::is_given).find_map(oldest)?;
        self.matched += 1;
        self.remove(ticket)
    }

    /// Forgets every message, and returns them.
    pub fn disconnect(&mut self) -> impl Iterator<Item = Awaited> + use<> {
        self.tickets.clear();
        std::mem::take(&mut self.awaited).into_values()
    }

    fn remove(&mut self, ticket: u64) -> Option<Awaited> {
        let awaited = self.awaited.remove(&ticket)?;
        for id in awaited.ids {
            self.tickets.remove(&(id, ticket));
        }
        Some(awaited)
    }
}
