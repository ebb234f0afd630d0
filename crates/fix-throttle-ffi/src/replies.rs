//! Finding the message that a reply answers.

use fix_throttle::{Fields, Key, Message};
use std::collections::{BTreeMap, BTreeSet};

const CL_ORD_ID: u32 = 11;
const MSG_SEQ_NUM: u32 = 34;
const QUOTE_ID: u32 = 117;
/// A tag of a reply, and the tag of ours whose value it repeats. 45 is RefSeqNum and 379 BusinessRejectRefID.
const REFERENCES: [(u32, u32); 5] =
    [(CL_ORD_ID, CL_ORD_ID), (QUOTE_ID, QUOTE_ID), (45, MSG_SEQ_NUM), (379, CL_ORD_ID), (379, QUOTE_ID)];

/// One of our tags and its value.
type Id = [u64; 2];

/// The messages that hold outstanding units.
#[derive(Default)]
pub(crate) struct Awaited {
    /// By tickets, which rise in the order of sending.
    sent: BTreeMap<u64, (Message, [Option<Id>; 2])>,
    /// Each message is here under both of its IDs.
    tickets: BTreeSet<(Id, u64)>,
    next_ticket: u64,
}

/// The first value of `tag`, as a value of `own_tag`.
fn id(encoded: &[u8], tag: u32, own_tag: u32) -> Option<Id> {
    let (_, mut value) = Fields::new(encoded).map_while(Result::ok).find(|field| field.0 == tag)?;
    // A number may be padded with zeros.
    while let (MSG_SEQ_NUM, [b'0', rest @ ..]) = (own_tag, value) {
        value = rest;
    }
    (!value.is_empty()).then(|| Key::new(own_tag, value).to_words())
}

impl Awaited {
    pub(crate) fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(crate) fn add(&mut self, message: Message, encoded: &[u8]) {
        let own = |tag| id(encoded, tag, tag);
        let ids = [own(CL_ORD_ID).or_else(|| own(QUOTE_ID)), own(MSG_SEQ_NUM)];
        self.tickets.extend(ids.into_iter().flatten().map(|id| (id, self.next_ticket)));
        self.sent.insert(self.next_ticket, (message, ids));
        self.next_ticket += 1;
    }

    /// Takes out the oldest message that `reply` names.
    pub(crate) fn take(&mut self, reply: &[u8]) -> Option<Message> {
        let mut named = REFERENCES.into_iter().filter_map(|(tag, own_tag)| id(reply, tag, own_tag));
        let &(_, ticket) = named.find_map(|id| self.tickets.range((id, 0)..=(id, u64::MAX)).next())?;
        let (message, ids) = self.sent.remove(&ticket)?;
        for id in ids.into_iter().flatten() {
            self.tickets.remove(&(id, ticket));
        }
        Some(message)
    }
}
