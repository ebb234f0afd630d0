//! Rules as written, and the one checked table made from them. Everything that can fail does so here.

mod check;
mod checked_limit;
mod defaults;
#[cfg(feature = "serde")]
mod deserialize;
#[cfg(any(feature = "toml", feature = "serde"))]
mod document;
#[cfg(feature = "toml")]
pub(crate) mod file;
mod hosts;
mod kinds;
mod lanes;
mod roster_rule;
mod rules;
mod selector;
mod stored;

pub(crate) use checked_limit::{CheckedLimit, LimitId, Mode};
pub use defaults::Sizing;
pub use rules::{Limit, OutboxRules, RetryRules, Rules};
pub use selector::Selector;

use crate::message::{Class, Key, Message, OWN_LANES, Role, STANDARD_LANES};
use crate::meter::Bucket;
use crate::units::bounds::MOST_TAGS;
use crate::units::error::ConfigError;
use lanes::Lane;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Rules that have been checked. Cloning it is cheap.
///
/// It comes from [`Config::load`], from TOML text with `parse`, from [`Rules`] built in code, or
/// through serde as a field of your own config.
///
/// ```
/// use fix_throttle::{Config, Message};
///
/// let config: Config = r#"
///     margin = "2ms"
///
///     [[limit]]
///     name = "session"
///     rate = "500/100ms"
///     cost = { replace = 3 }
/// "#
/// .parse()?;
/// assert!(config.costs(Message::REPLACE).eq([3]));
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct Config(Arc<Table>);

struct Table {
    rules: Rules,
    lanes: Vec<Lane>,
    /// One for each limit of the rules, and then the shadow of each that is on trial.
    limits: Vec<CheckedLimit>,
    /// One bit for each standard lane that has lost a MsgType to a lane of its own.
    split_lanes: u16,
    /// The tags that its limits count by.
    tags: Vec<u32>,
    retry: (Bucket, u64),
}

/// A message's lane. It looks at the config only if that names MsgTypes of the message's class.
#[inline]
pub(crate) fn lane_of<'a>(message: Message, split_lanes: u16, config: impl FnOnce() -> &'a Config) -> usize {
    let standard = message.lane();
    if standard >= OWN_LANES.len() && split_lanes >> standard & 1 != 0 {
        config().named_lane(message)
    } else {
        standard
    }
}

impl Config {
    /// Checks rules built in code.
    ///
    /// # Errors
    /// There is no limit, a name is repeated, a number is out of bounds, or a cost or reserve could
    /// never fit. The message names the limit and the value.
    pub fn new(rules: Rules) -> Result<Self, ConfigError> {
        check::check(rules).map_err(|fault| fault.error)
    }

    /// The rules, to inspect or to clone and amend.
    pub fn rules(&self) -> &Rules {
        &self.0.rules
    }

    /// The class that this config gives a message.
    #[inline]
    pub fn class(&self, message: Message) -> Class {
        self.0.lanes[self.lane(message)].class
    }

    /// What the margin and the room for heartbeats come to for each limit, in the order of the limits.
    ///
    /// ```
    /// let config: fix_throttle::Config = "limit = [{ name = 'a', rate = '500/100ms', reserve = 10 }]".parse()?;
    /// let sizing = config.sizing().next().unwrap();
    /// assert_eq!((sizing.margin.as_millis(), sizing.admin_room, sizing.for_orders), (5, 2, 488));
    /// # Ok::<(), fix_throttle::ConfigError>(())
    /// ```
    pub fn sizing(&self) -> impl Iterator<Item = Sizing> {
        let bytes = |limit: &CheckedLimit| 8 * limit.words() as u64;
        self.as_written().iter().map(move |limit| Sizing {
            margin: Duration::from_nanos(limit.shape.margin_ns),
            admin_room: limit.admin_room,
            admin_shortfall: limit.admin_shortfall,
            for_orders: limit.shape.size
                - limit.reserve
                - if limit.shape.sort.per == 0 { limit.admin_room } else { 0 },
            keys: limit.shape.sort.keys,
            given_up: limit.roster_rule.as_ref().map_or(0, |rule| rule.given_up),
            terms: limit.terms(),
            bytes: self.limits().iter().filter(|part| part.name == limit.name).map(bytes).sum(),
        })
    }

    /// The units that a message costs each limit, in the order of the limits.
    #[inline]
    pub fn costs(&self, message: Message) -> impl Iterator<Item = u64> {
        let lane = self.lane(message);
        self.as_written().iter().map(move |limit| limit.units(lane, 1, message.weight()))
    }

    /// The tags that its limits count by, which are at most two.
    #[inline]
    pub fn key_tags(&self) -> &[u32] {
        &self.0.tags
    }

    /// The keys under which enforced limits count `message`, in the order of the tags.
    #[inline]
    pub(crate) fn enforced_keys(&self, message: &Message) -> [Option<Key>; MOST_TAGS] {
        let tags = self.0.lanes[self.lane(*message)].tags;
        std::array::from_fn(|index| (tags >> index & 1 != 0).then(|| message.key(self.0.tags[index])))
    }

    #[inline]
    pub(crate) fn as_written(&self) -> &[CheckedLimit] {
        &self.0.limits[..self.0.rules.limits.len()]
    }

    /// One bit for each limit that is the shadow of one on trial.
    pub(crate) fn shadows(&self) -> u32 {
        ((1u64 << self.0.limits.len()) - (1 << self.0.rules.limits.len())) as u32
    }

    #[inline]
    pub(crate) fn role(&self, message: Message) -> Role {
        message.role(self.class(message))
    }

    /// One bit for each limit that counts `message`.
    pub(crate) fn limits_of(&self, message: Message) -> u32 {
        self.0.lanes[self.lane(message)].limits
    }

    pub(crate) fn limits(&self) -> &[CheckedLimit] {
        &self.0.limits
    }

    pub(crate) fn lanes(&self) -> &[Lane] {
        &self.0.lanes
    }

    pub(crate) fn split_lanes(&self) -> u16 {
        self.0.split_lanes
    }

    /// A full retry budget, and what a retry costs from it.
    pub(crate) fn retry_budget(&self) -> (Bucket, u64) {
        self.0.retry.clone()
    }

    #[inline]
    pub(crate) fn lane(&self, message: Message) -> usize {
        lane_of(message, self.0.split_lanes, || self)
    }

    #[inline(never)]
    fn named_lane(&self, message: Message) -> usize {
        let is_its_own =
            |lane: &Lane| lane.msg_type == Some(message.msg_type()) && lane.standard == message.lane();
        let named = self.0.lanes.iter().skip(STANDARD_LANES).position(is_its_own);
        named.map_or(message.lane(), |index| STANDARD_LANES + index)
    }
}

impl PartialEq for Config {
    fn eq(&self, other: &Self) -> bool {
        self.rules() == other.rules()
    }
}

impl Eq for Config {}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Config").field(self.rules()).finish()
    }
}
