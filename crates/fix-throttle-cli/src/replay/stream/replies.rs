//! What the venue's side of the log says of an account's outstanding units.

use super::answers::{Answers, Awaited};
use crate::replay::event::{Listener, News, Offer};
use crate::replay::read::Line;
use anyhow::Result;
use fix_throttle::{Config, Message, MsgType};

pub struct Replies<'a> {
    config: &'a Config,
    /// For each member.
    pub answers: Vec<Answers>,
    /// Since the account's last message: when by the venue's clock, to whom, and the answer or else a disconnect.
    heard: Vec<(u64, usize, Option<Awaited>)>,
}

/// Whether it is a Logon or a Logout.
fn is_disconnect(message: Message) -> bool {
    [MsgType::new(b"A"), MsgType::new(b"5")].contains(&Ok(message.msg_type()))
}

fn tell_answer(member: usize, awaited: Awaited, now_ns: u64, listener: &mut impl Listener) -> Result<()> {
    listener.answered(member, &awaited.message);
    listener.hear(member, News::Answer { ticket: awaited.ticket, latency_ns: now_ns - awaited.logged_ns })
}

impl<'a> Replies<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, answers: Vec::new(), heard: Vec::new() }
    }

    pub fn hear(&mut self, member: usize, line: &Line, stamp_ns: u64) {
        let Some(answers) = self.answers.get_mut(member) else { return };
        let last = self.heard.iter().rfind(|heard| heard.1 == member);
        if last.is_some_and(|last| last.2.is_none()) {
            // It has sent nothing since that disconnect.
        } else if is_disconnect(line.message) {
            self.heard.push((stamp_ns, member, None));
        } else if let Some(awaited) = answers.answered_by(line) {
            self.heard.push((stamp_ns, member, Some(awaited)));
        }
    }

    /// Passes on what was heard between the account's messages at these two times. The venue's clock may be off, so
    /// the order of the log overrules it.
    pub fn tell(&mut self, mut earliest_ns: u64, latest_ns: u64, listener: &mut impl Listener) -> Result<()> {
        for (stamp_ns, member, answer) in std::mem::take(&mut self.heard) {
            earliest_ns = stamp_ns.clamp(earliest_ns, latest_ns);
            match answer {
                Some(awaited) => tell_answer(member, awaited, earliest_ns, listener)?,
                None => self.disconnect(member, earliest_ns, listener)?,
            }
        }
        Ok(())
    }

    fn disconnect(&mut self, member: usize, now_ns: u64, listener: &mut impl Listener) -> Result<()> {
        listener.hear(member, News::Disconnect { now_ns })?;
        // For one that is still queued, the disconnect stands in for the answer that the log lacks.
        self.answers[member]
            .disconnect()
            .try_for_each(|awaited| tell_answer(member, awaited, now_ns, listener))
    }

    /// The message's ticket, if it awaits an answer.
    pub fn expect(
        &mut self,
        offer: &Offer,
        line: &Line,
        listener: &mut impl Listener,
    ) -> Result<Option<u64>> {
        let (member, message) = (offer.member, offer.keyed());
        self.answers.resize_with(self.answers.len().max(member + 1), Answers::default);
        if is_disconnect(message) {
            self.disconnect(member, offer.logged_ns, listener)?;
        }
        let mut costs = self.config.rules().limits.iter().zip(self.config.costs(message));
        if !costs.any(|(limit, units)| limit.outstanding.is_some() && units > 0) {
            return Ok(None);
        }
        let ticket = self.answers[member].expect(line, message, offer.logged_ns);
        if let Some(ticket) = self.answers[member].overflow() {
            listener.hear(member, News::Forgotten { ticket })?;
        }
        Ok(Some(ticket))
    }
}
