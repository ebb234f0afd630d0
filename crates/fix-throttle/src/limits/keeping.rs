//! Whom a limit keeps its last units for.

use crate::config::{CheckedLimit, Config, Mode};
use crate::message::{Key, Message, Role};

/// Orders leave the reserve and the room for heartbeats alone, and cancels leave that room.
#[derive(Clone, Copy)]
pub(super) struct Keeping<'a> {
    pub(super) rule: &'a CheckedLimit,
    pub(super) admin_room: u64,
    /// What was left of the reserve when an admin message last came, less all other units since. Cancels may
    /// take that much even from the room for heartbeats, because that room has been used.
    pub(super) reserve_left: u64,
}

/// Whether a limit counts such messages without ever holding one.
#[inline]
pub(super) fn passes(rule: &CheckedLimit, role: Role) -> bool {
    rule.mode == Mode::Trial || role.is_cancel() && rule.cancels_pass
}

impl Keeping<'_> {
    /// The free units that a message of `units` must leave alone; `None` if this limit never holds it.
    #[inline]
    pub(super) fn kept_from(&self, role: Role, units: u64) -> Option<u64> {
        match role {
            _ if units == 0 || passes(self.rule, role) => None,
            Role::Admin => Some(0),
            _ if !role.may_use_the_reserve() => Some(self.admin_room + self.rule.reserve),
            _ if units <= self.reserve_left => Some(0),
            _ => Some(self.admin_room),
        }
    }

    /// How many of `free` units messages of this role may take.
    pub(super) fn usable(&self, role: Role, free: u64) -> u64 {
        let up_to = |units: u64| match self.kept_from(role, units.max(1)) {
            Some(kept) => free.saturating_sub(kept).min(units),
            None => u64::MAX,
        };
        up_to(self.reserve_left).max(up_to(u64::MAX))
    }
}

impl Config {
    /// For each limit, the units that a message must leave free: the room for heartbeats, and the reserve unless it
    /// may use that. `None` where the limit never refuses it.
    ///
    /// ```
    /// use fix_throttle::{Config, Message};
    ///
    /// let config: Config = "limit = [{ name = 'a', rate = '500/100ms', reserve = 10 }]".parse()?;
    /// let kept = [Message::NEW_ORDER, Message::CANCEL, Message::HEARTBEAT].map(|message| config.kept_from(message).next());
    /// assert_eq!(kept, [Some(12), Some(2), None].map(Some));
    /// # Ok::<(), fix_throttle::ConfigError>(())
    /// ```
    #[inline]
    #[doc(hidden)]
    pub fn kept_from(&self, message: Message) -> impl Iterator<Item = Option<u64>> {
        let role = self.role(message);
        self.as_written().iter().zip(self.costs(message)).map(move |(rule, units)| {
            let has_key = rule.shape.sort.per != 0 && message.key(rule.shape.sort.per) != Key::NONE;
            let keeping =
                Keeping { rule, admin_room: if has_key { 0 } else { rule.admin_room }, reserve_left: 0 };
            keeping.kept_from(role, units).filter(|_| role.can_be_refused())
        })
    }
}
