//! A logged message that no longer needs the log's bytes.

use crate::log::{Record, Stamp};
use fix_throttle::{Class, Config, Key, Message};
use foldhash::quality::FixedState;
use std::hash::BuildHasher;
use std::hash::Hasher;

/// What is known of a line's session when the line is read.
#[derive(Clone, Copy)]
pub struct Standing {
    /// Whether the options allow it.
    pub is_wanted: bool,
    /// Whether it also sends orders, and is not marked as incoming.
    pub leads: bool,
    /// Whether it seems to be the venue's side of such a session, and so to go by the venue's clock.
    pub follows: bool,
    /// The sessions of its other direction.
    pub peers: [Option<u16>; 3],
}

/// Its IDs are hashes, and 0 where it has none.
#[derive(Clone, Copy)]
pub struct Line {
    /// Its number among the [`Sessions`](super::Sessions).
    pub session: usize,
    pub standing: Standing,
    /// Tells its file from the others.
    pub file: usize,
    pub is_cut: bool,
    /// With no keys.
    pub message: Message,
    pub keys: [Key; 2],
    pub class: Class,
    pub sent: Stamp,
    /// MsgSeqNum(34) and RefSeqNum(45).
    pub number: u64,
    pub ref_number: u64,
    /// SenderSubID(50) and TargetSubID(57) together.
    pub sub_ids: u64,
    /// ClOrdID(11), OrigClOrdID(41), QuoteID(117) and BusinessRejectRefID(379).
    pub order_id: u64,
    pub earlier_order_id: u64,
    pub quote_id: u64,
    pub rejected_id: u64,
}

#[inline]
fn hash(id: &[u8]) -> u64 {
    if id.is_empty() {
        return 0;
    }
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(id);
    hasher.finish()
}

impl Line {
    #[inline]
    pub(super) fn new(
        (session, standing): (usize, Standing),
        record: &Record<'_>,
        class: Class,
        config: &Config,
    ) -> Self {
        let [order_id, earlier_order_id, quote_id, rejected_id] = record.ids.map(hash);
        let key = |index: usize| {
            config.key_tags().get(index).map_or(Key::NONE, |&tag| Key::new(tag, record.keys[index]))
        };
        Self {
            session,
            standing,
            file: 0,
            is_cut: record.is_cut,
            message: record.message,
            keys: [key(0), key(1)],
            class,
            sent: record.sent,
            number: record.number.unwrap_or(0),
            ref_number: record.ref_number.unwrap_or(0),
            sub_ids: hash(record.sub_ids[0]) ^ hash(record.sub_ids[1]).rotate_left(1),
            order_id,
            earlier_order_id,
            quote_id,
            rejected_id,
        }
    }

    /// Whether its number must be higher than those before it. Only an admin message may restart them.
    #[inline]
    pub fn is_numbered_in_turn(&self) -> bool {
        self.number != 0 && !matches!(self.class, Class::Admin | Class::Resend)
    }
}
