//! From an account's lines, as they were logged, to its events, as they happened.

mod answers;
mod log_time;
mod numbering;
mod repeats;
mod replies;
mod sorter;

pub use log_time::LogTime;
pub use numbering::Numbering;

use super::event::{Listener, Offer};
use super::read::Line;
use crate::log::SECOND_NS;
use anyhow::{Result, ensure};
use fix_throttle::Config;
use repeats::Repeats;
use replies::Replies;
use sorter::{Entry, Sorter};
use std::time::Duration;

/// This many messages with a wild time are not enough to spoil the figures.
const MOST_MISPLACED: u64 = 2;

#[derive(Default)]
pub struct Member {
    pub numbering: Numbering,
    pub repeats: Repeats,
}

pub struct Stream<'a> {
    pub members: Vec<Member>,
    pub time: LogTime,
    /// Only with a limit on outstanding units.
    pub replies: Option<Replies<'a>>,
    sorter: Sorter,
    shortest_period_ns: u64,
    /// The time of the message logged last, and of the one played last.
    logged_ns: u64,
    played_ns: u64,
    /// Messages that came too late to be put in their place.
    too_late: u64,
}

impl<'a> Stream<'a> {
    pub const BYTES: u64 = Sorter::BYTES + Repeats::BYTES;

    pub fn new(config: &'a Config) -> Self {
        let limits = &config.rules().limits;
        let periods = limits.iter().map(|limit| limit.rate.period().as_nanos() as u64);
        Self {
            members: Vec::new(),
            time: LogTime::new(limits.iter().any(|limit| limit.reset.is_some())),
            replies: limits.iter().any(|limit| limit.outstanding.is_some()).then(|| Replies::new(config)),
            sorter: Sorter::default(),
            shortest_period_ns: periods.min().unwrap_or(SECOND_NS),
            logged_ns: 0,
            played_ns: 0,
            too_late: 0,
        }
    }

    /// Takes a message that a member sent.
    #[inline]
    pub fn take(&mut self, member: usize, line: &Line, listener: &mut impl Listener) -> Result<()> {
        if member == self.members.len() {
            self.members.push(Member::default());
        }
        let own = &mut self.members[member];
        if own.repeats.is_repeat(line) {
            return Ok(());
        }
        self.logged_ns = self.time.take(line.sent);
        own.numbering.follow(line, self.logged_ns, self.shortest_period_ns);
        ensure!(
            own.numbering.after_a_step <= MOST_MISPLACED,
            "SendingTime steps back to {} while MsgSeqNum rises, so the sender's clock was set back. \
             The messages on either side of that would be counted together; replay each side by itself",
            self.time.print(own.numbering.stepped_to_ns)
        );
        self.sorter.push(Entry { at_ns: self.logged_ns, member, is_reply: false, line: *line });
        self.play_first(false, listener).map(drop)
    }

    /// Takes a message of a member's other direction. The venue's clock may be off, so it keeps its place in the log.
    #[inline]
    pub fn hear(&mut self, member: usize, line: &Line, listener: &mut impl Listener) -> Result<()> {
        if self.replies.is_some() {
            self.sorter.push(Entry { at_ns: self.logged_ns, member, is_reply: true, line: *line });
            self.play_first(false, listener)?;
        }
        Ok(())
    }

    /// Returns whether there was one to play.
    #[inline]
    fn play_first(&mut self, is_at_end: bool, listener: &mut impl Listener) -> Result<bool> {
        let Some(Entry { at_ns, member, is_reply, line }) = self.sorter.pop(is_at_end) else {
            return Ok(false);
        };
        if let (true, Some(replies)) = (*is_reply, &mut self.replies) {
            replies.hear(*member, line, self.time.place(line.sent));
            return Ok(true);
        }
        self.too_late += u64::from(at_ns + self.shortest_period_ns / 10 < self.played_ns);
        ensure!(
            self.too_late <= MOST_MISPLACED,
            "the log is not in the order of time: it runs back from {} to {}, too far to be sorted. \
             Give joined files separately, in any order, and reverse a log that has its newest line first",
            self.time.print(self.time.latest_ns),
            self.time.print(*at_ns),
        );
        let logged_ns = self.played_ns.max(*at_ns);
        let order_ids = [line.order_id, line.earlier_order_id];
        let mut offer = Offer {
            member: *member,
            message: line.message,
            keys: line.keys,
            logged_ns,
            order_ids,
            ticket: None,
        };
        if let Some(replies) = &mut self.replies {
            replies.tell(self.played_ns, logged_ns, listener)?;
            offer.ticket = replies.expect(&offer, line, listener)?;
        }
        self.played_ns = logged_ns;
        listener.offer(&offer).map(|()| true)
    }

    pub fn finish(&mut self, listener: &mut impl Listener) -> Result<()> {
        while self.play_first(true, listener)? {}
        let Some(replies) = &mut self.replies else { return Ok(()) };
        ensure!(
            self.time.backwards <= MOST_MISPLACED.max(self.time.messages / 2),
            "the log runs backwards, by {:?}, and replies can only be paired with their messages oldest first; reverse it",
            Duration::from_nanos(self.time.furthest_back_ns)
        );
        replies.tell(self.played_ns, u64::MAX, listener)
    }
}
