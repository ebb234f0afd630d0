//! Telling a message that the log repeats from one that was sent twice.

use crate::log::SECOND_NS;
use crate::replay::read::Line;
use fix_throttle::Class;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// A repeat is found among this many of the session's messages before it.
const REACH: usize = 1 << 15;

#[derive(Default)]
pub struct Repeats {
    /// What the latest messages are known by, oldest first.
    recent: VecDeque<u64>,
    /// The same, once a number has come that needs looking up. In most logs none does.
    index: Option<HashSet<u64>>,
    highest_number: u64,
    pub count: u64,
}

impl Repeats {
    pub const BYTES: u64 = 32 * REACH as u64;

    /// It is the same message only if it has the same MsgSeqNum, SendingTime, type, SubIDs and own ID.
    #[inline]
    pub fn is_repeat(&mut self, line: &Line) -> bool {
        if line.number == 0 {
            return false;
        }
        let Line { number, sent, message, sub_ids, order_id, quote_id, .. } = *line;
        let own = FixedState::default().hash_one((
            number,
            sent.ns,
            sub_ids ^ order_id ^ quote_id,
            message.msg_type(),
            message.is_resend(),
        ));
        // Two logons, or two resends of one message, can truly fall in the same second.
        let can_recur =
            matches!(line.class, Class::Admin | Class::Resend) && sent.ns.is_multiple_of(SECOND_NS);
        if number <= self.highest_number && (!can_recur || self.count > 0) {
            let index = self.index.get_or_insert_with(|| self.recent.iter().copied().collect());
            if index.contains(&own) {
                self.count += 1;
                return true;
            }
        }
        self.highest_number = self.highest_number.max(number);
        let oldest = (self.recent.len() == REACH).then(|| self.recent.pop_front()).flatten();
        self.recent.push_back(own);
        if let Some(index) = &mut self.index {
            oldest.inspect(|oldest| _ = index.remove(oldest));
            index.insert(own);
        }
        false
    }
}
