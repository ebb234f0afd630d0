//! Putting lines that were logged a little out of turn back in the order of their times.

use crate::replay::read::Line;
use std::collections::VecDeque;

/// A line can move ahead of this many others.
const REACH: usize = 4096;

pub struct Entry {
    pub at_ns: u64,
    pub member: usize,
    pub is_reply: bool,
    pub line: Line,
}

#[derive(Default)]
pub struct Sorter {
    waiting: VecDeque<Entry>,
    /// Whether the first has been handed out.
    is_first_gone: bool,
}

impl Entry {
    /// At the same time, only a session's own numbers tell.
    #[inline]
    fn is_after(&self, other: &Self) -> bool {
        self.at_ns > other.at_ns
            || (self.at_ns, self.line.session) == (other.at_ns, other.line.session)
                && self.line.number > other.line.number
                && [self, other].iter().all(|entry| entry.line.is_numbered_in_turn() && !entry.is_reply)
    }
}

impl Sorter {
    pub const BYTES: u64 = (REACH * size_of::<Entry>()) as u64;

    #[inline]
    fn drop_first(&mut self) {
        if std::mem::take(&mut self.is_first_gone) {
            self.waiting.pop_front();
        }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.drop_first();
        if self.waiting.back().is_some_and(|last| last.is_after(&entry)) {
            let mut place = self.waiting.partition_point(|other| other.at_ns <= entry.at_ns);
            place -= self.waiting.range(..place).rev().take_while(|other| other.is_after(&entry)).count();
            self.waiting.insert(place, entry);
        } else {
            self.waiting.push_back(entry);
        }
    }

    /// The earliest line, once no later one could get ahead of it.
    #[inline]
    pub fn pop(&mut self, is_at_end: bool) -> Option<&Entry> {
        self.drop_first();
        self.is_first_gone = self.waiting.len() >= if is_at_end { 1 } else { REACH };
        self.waiting.front().filter(|_| self.is_first_gone)
    }
}
