//! Telling a message that the log repeats from one that was sent twice.

use crate::log::SECOND_NS;
use crate::replay::read::Line;
use fix_throttle::Class;
use foldhash::HashMap;
use foldhash::quality::FixedState;
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// A repeat is found among this many of the session's messages before it.
const REACH: usize = 1 << 15;
/// In place of a message's own ID: one that was cut off, and any at all.
const CUT_OFF: u64 = 1;
const ANY: u64 = 2;

/// What a message is known by.
#[derive(Clone, Copy)]
struct Known {
    /// A hash of its MsgSeqNum, SendingTime, type and SubIDs.
    header: u64,
    id: u64,
    file: usize,
}

impl Known {
    /// What it is filed under.
    fn keys(self) -> [u64; 2] {
        [self.header ^ self.id, self.header ^ ANY]
    }

    /// What another copy of it would be filed under.
    fn keys_of_a_copy(self) -> [u64; 2] {
        [self.header ^ if self.id == CUT_OFF { ANY } else { self.id }, self.header ^ CUT_OFF]
    }
}

#[derive(Default)]
pub struct Repeats {
    /// The latest messages, oldest first.
    recent: VecDeque<Known>,
    /// Their files, once a number has come that needs looking up. In most logs none does.
    index: Option<HashMap<u64, usize>>,
    highest_number: u64,
    pub count: u64,
}

impl Repeats {
    pub const BYTES: u64 = 96 * REACH as u64;

    #[inline]
    pub fn is_repeat(&mut self, line: &Line) -> bool {
        let Line { number, sent, message, sub_ids, file, .. } = *line;
        if number == 0 {
            return false;
        }
        let header = FixedState::default().hash_one((
            number,
            sent.ns,
            sub_ids,
            message.msg_type(),
            message.is_resend(),
        ));
        let id = line.order_id ^ line.quote_id;
        let own = Known { header, id: if line.is_cut && id == 0 { CUT_OFF } else { id }, file };
        let entries = |known: &Known| known.keys().map(|key| (key, known.file));
        if number <= self.highest_number {
            let index = self.index.get_or_insert_with(|| self.recent.iter().flat_map(entries).collect());
            // Two logons, or two resends of one message, can truly fall in the same second.
            let can_recur =
                matches!(line.class, Class::Admin | Class::Resend) && sent.ns.is_multiple_of(SECOND_NS);
            let is_copy = |&other_file: &usize| !can_recur || self.count > 0 || other_file != file;
            if own.keys_of_a_copy().iter().filter_map(|key| index.get(key)).any(is_copy) {
                self.count += 1;
                return true;
            }
        }
        self.highest_number = self.highest_number.max(number);
        let oldest = (self.recent.len() == REACH).then(|| self.recent.pop_front()).flatten();
        self.recent.push_back(own);
        if let Some(index) = &mut self.index {
            oldest.into_iter().flat_map(Known::keys).for_each(|key| _ = index.remove(&key));
            index.extend(entries(&own));
        }
        false
    }
}
