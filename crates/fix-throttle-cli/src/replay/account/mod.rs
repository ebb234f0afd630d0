//! An account's sessions, each with a real throttle, on the log's own time.

mod flights;
mod outcomes;
mod queue;

pub use outcomes::{Delays, Fates, Tally};

use super::event::{Listener, News, Offer};
use anyhow::{Result, ensure};
use fix_throttle::{Class, Config, Ledger, ManualClock, Refusal, Throttle};
use outcomes::Outcomes;
use queue::Queue;

/// As many as can share a limit.
const MOST_MEMBERS: usize = 64;
const MOST_BYTES: u64 = 4 << 30;

struct Member {
    throttle: Throttle,
    queue: Option<Queue>,
    outcomes: Outcomes,
}

pub struct Account<'a> {
    config: &'a Config,
    is_queued: bool,
    clock: ManualClock,
    /// Only with a shared limit, which then works as it would on a live ledger.
    ledger: Option<Ledger>,
    members: Vec<Member>,
    /// Whether anything can fall due between two messages: a poll, or an answer.
    has_timers: bool,
    /// Who goes first when several are due at once. They take turns.
    turn: usize,
}

impl<'a> Account<'a> {
    pub fn new(config: &'a Config, is_queued: bool) -> Self {
        let (clock, limits) = (ManualClock::new(0), &config.rules().limits);
        let ledger = limits.iter().any(|limit| limit.shared).then(|| Ledger::in_memory(&clock));
        let has_timers = is_queued || limits.iter().any(|limit| limit.outstanding.is_some());
        Self { config, is_queued, clock, ledger, members: Vec::new(), has_timers, turn: 0 }
    }

    /// Roughly what each session takes.
    pub fn bytes(config: &Config, is_queued: bool) -> u64 {
        let outbox = if is_queued { 300_000 + 600 * config.rules().outbox.capacity as u64 } else { 0 };
        config.sizing().map(|sizing| sizing.bytes).sum::<u64>() + outbox
    }

    #[cold]
    fn open_up_to(&mut self, member: usize) -> Result<()> {
        ensure!(member < MOST_MEMBERS, "an account has at most {MOST_MEMBERS} sessions");
        let bytes = (member as u64 + 1) * Self::bytes(self.config, self.is_queued);
        ensure!(bytes <= MOST_BYTES, "with this config, {} sessions would take over 4 GB", member + 1);
        for next in self.members.len()..=member {
            let throttle = match &self.ledger {
                Some(ledger) => ledger.throttle(&next.to_string(), self.config)?,
                None => Throttle::with_clock(self.config, &self.clock),
            };
            let queue = self.is_queued.then(|| Queue::new(self.config));
            self.members.push(Member { throttle, queue, outcomes: Outcomes::default() });
        }
        Ok(())
    }

    /// Polls every outbox that holds something, since a shared limit may have room again.
    fn wake_all(&mut self, now_ns: u64) {
        self.turn += 1;
        let (count, clock) = (self.members.len(), &self.clock);
        for index in self.turn..self.turn + count {
            if let Member { throttle, queue: Some(queue), outcomes } = &mut self.members[index % count] {
                queue.wake(now_ns);
                queue.poll_at(now_ns, throttle, clock, outcomes);
            }
        }
    }

    /// The time and the member of what is due first, and whether that is a poll and not an answer.
    #[inline]
    fn next_due(&self) -> Option<(u64, bool, usize)> {
        let due = |(index, member): (usize, &Member)| {
            let poll = member.queue.as_ref().and_then(Queue::next_poll_ns).map(|ns| (ns, true, index));
            member.outcomes.flights.next_due_ns().map(|ns| (ns, false, index)).into_iter().chain(poll).min()
        };
        let all = self.members.iter().enumerate().filter_map(due);
        all.min_by_key(|&(ns, is_poll, index)| (ns, is_poll, index < self.turn % self.members.len()))
    }

    /// Reports each answer and polls each outbox when it is due, up to `end_ns`.
    fn run_until(&mut self, end_ns: u64) {
        while let Some((now_ns, is_poll, index)) = self.next_due().filter(|due| due.0 <= end_ns) {
            let Member { throttle, queue, outcomes } = &mut self.members[index];
            if let (true, Some(queue)) = (is_poll, queue) {
                let waiting = queue.len();
                queue.poll_at(now_ns, throttle, &self.clock, outcomes);
                self.turn = if queue.len() < waiting { index + 1 } else { self.turn };
            } else if let Some(message) = outcomes.flights.take_next() {
                self.clock.set(now_ns);
                throttle.answered(message);
                self.wake_all(self.clock.now_ns());
            }
        }
    }

    /// Returns the throttle's refusal, which with an outbox only means that the message is held.
    #[inline]
    pub fn decide(&mut self, offer: &Offer) -> Result<Option<Refusal>> {
        let (message, now_ns) = (offer.keyed(), offer.logged_ns);
        if self.has_timers {
            self.run_until(now_ns);
        }
        self.clock.set(now_ns);
        if offer.member >= self.members.len() {
            self.open_up_to(offer.member)?;
        }
        let (class, Member { throttle, queue, outcomes }) =
            (self.config.class(message), &mut self.members[offer.member]);
        offer.ticket.inspect(|&ticket| outcomes.flights.offer(ticket, message));
        let refusal = throttle.approve(message).err();
        match queue.as_mut().filter(|_| !matches!(class, Class::Admin | Class::Resend)) {
            Some(queue) if refusal.is_some() || queue.len() > 0 => {
                // The outbox has the last word, so this verdict only names the limit in the way.
                throttle.give_back();
                queue.push(
                    offer,
                    class,
                    refusal.and_then(|refusal| refusal.retry_after()),
                    throttle,
                    outcomes,
                );
            }
            _ if refusal.is_some() => outcomes.unsent(class, offer.ticket).refused += 1,
            _ => {
                throttle.book();
                outcomes.sent(class, offer.ticket, now_ns, now_ns);
            }
        }
        Ok(refusal)
    }

    /// Lets the outboxes run dry. Returns how many messages are left in them for want of an answer.
    pub fn finish(&mut self) -> u64 {
        self.run_until(u64::MAX);
        let strand = |Member { throttle, queue, outcomes }: &mut Member| {
            Some(queue.as_mut()?.strand(throttle, outcomes))
        };
        self.members.iter_mut().filter_map(strand).sum()
    }

    /// For each member, by class.
    pub fn tallies(&self) -> impl Iterator<Item = &[Tally; Class::ALL.len()]> {
        self.members.iter().map(|member| &member.outcomes.by_class)
    }

    /// What a limit on trial would have refused.
    pub fn would_refuse(&self, limit: usize) -> u64 {
        self.members.iter().map(|member| member.throttle.monitor().read().limits[limit].would_refuse).sum()
    }
}

impl Listener for Account<'_> {
    #[inline]
    fn offer(&mut self, offer: &Offer) -> Result<()> {
        self.decide(offer).map(drop)
    }

    fn hear(&mut self, member: usize, news: News) -> Result<()> {
        if let News::Disconnect { now_ns } = news {
            self.run_until(now_ns);
            self.clock.set(now_ns);
        }
        let Some(Member { throttle, outcomes, .. }) = self.members.get_mut(member) else { return Ok(()) };
        match news {
            News::Answer { ticket, latency_ns } => outcomes.flights.answer(ticket, latency_ns),
            News::Forgotten { ticket } => outcomes.flights.forget(ticket),
            News::Disconnect { now_ns } => {
                outcomes.flights.disconnect();
                throttle.disconnected();
                self.wake_all(now_ns);
            }
        }
        Ok(())
    }
}
