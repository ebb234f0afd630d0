//! What a scheduler such as the outbox may ask of a throttle.

use super::Throttle;
use crate::config::Config;
use crate::limits::Limits;
use crate::link::Backlog;
use crate::message::Message;
use crate::units::bits::ones;
use crate::units::bounds::MOST_TAGS;

/// A limit across hosts can also be waiting for its store to come back.
const STORE_RECOVERY_NS: u64 = 5_000_000_000;

/// When messages could go, as seen at one moment, if what is held is booked then.
pub(crate) struct Outlook<'a> {
    limits: &'a Limits,
    pub(crate) now_ns: u64,
}

impl Outlook<'_> {
    /// `NEVER` if waiting will not help, or `AFTER_ANSWER`.
    pub(crate) fn earliest_ns(&self, message: Message) -> u64 {
        self.limits.earliest_ns(message, self.now_ns)
    }

    /// The same by the limits that count by key, for each of the config's tags.
    pub(crate) fn keys_ready_ns(&self, message: Message) -> [u64; MOST_TAGS] {
        self.limits.keys_ready_ns(message, self.now_ns)
    }

    /// Whether answers that this session does not hear of can let a message go.
    pub(crate) fn shares_outstanding(&self) -> bool {
        self.limits.shares_outstanding()
    }

    /// Whether a limit that other sessions can change counts `message`.
    pub(crate) fn is_shared(&self, message: Message) -> bool {
        ones(self.limits.enforced_on(message)).any(|limit| self.limits.in_force[limit].meter.is_shared())
    }

    /// The first time, from the one given with `message`, when it can go without delaying `ahead`.
    pub(crate) fn earliest_behind_ns(&self, message: (u64, Message), ahead: (u64, Message)) -> u64 {
        self.limits.earliest_behind_ns(message, ahead, self.now_ns)
    }

    /// The longest that a limit which counts `message` takes to free its whole size.
    pub(crate) fn refill_ns(&self, message: Message) -> u64 {
        let spans = ones(self.limits.enforced_on(message)).map(|limit| {
            let rule = &self.limits.in_force[limit].rule;
            let span_ns = rule.shape.time_to_free_ns(rule.shape.size).saturating_add(rule.shape.margin_ns);
            span_ns.max(rule.terms().map_or(0, |_| STORE_RECOVERY_NS))
        });
        spans.max().unwrap_or(0)
    }
}

impl Throttle {
    pub(crate) fn outlook(&mut self) -> Outlook<'_> {
        Outlook { now_ns: self.catch_up(), limits: &self.session.limits }
    }

    #[inline]
    pub(crate) fn now_ns(&mut self) -> u64 {
        self.session.clock.now_ns()
    }

    /// It rises with whatever may have cut short a wait for a limit's key.
    #[inline]
    pub(crate) fn changes(&self) -> u64 {
        self.session.limits.key_changes
    }

    /// Where an outbox shows its state to readers.
    #[inline]
    pub(crate) fn backlog(&self) -> &Backlog {
        &self.session.backlog
    }

    /// The config in force. It first applies a reload, if one waits.
    #[inline]
    pub fn config(&mut self) -> &Config {
        if !self.allowance.is_current() {
            self.catch_up();
        }
        &self.session.limits.config
    }

    /// How many reloads have been applied.
    #[inline]
    pub(crate) fn reloads(&self) -> u64 {
        self.session.limits.generation - self.session.first_generation
    }
}
