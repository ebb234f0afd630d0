//! A config as plain data, before it is checked.

use super::selector::Selector;
use crate::fraction::Fraction;
use crate::message::{Class, MsgType};
use crate::rate::Rate;
use std::time::Duration;

/// The contents of a config file, to write in code and pass to [`Config::new`](crate::Config::new).
///
/// Build it and its parts with `..`, as here, so that later keys do not break your code.
///
/// ```
/// use fix_throttle::{Class, Config, Limit, Rules};
/// use std::time::Duration;
///
/// let orders = Limit {
///     burst: Some(125),
///     cost: vec![(Class::Cancel.into(), 2)],
///     reserve: 10,
///     ..Limit::new("orders", "2.34/s".parse()?)
/// };
/// let config = Config::new(Rules { margin: Duration::from_millis(2), limits: vec![orders], ..Rules::default() })?;
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// How much network delay may vary between two messages.
    pub margin: Duration,
    /// From 1 to 32 limits. A message is charged to all that count it, or to none.
    pub limits: Vec<Limit>,
    /// MsgTypes moved into a class, such as a venue's own cancel.
    pub classes: Vec<(MsgType, Class)>,
    /// The settings of an [`Outbox`](crate::Outbox).
    pub outbox: OutboxRules,
    /// The settings of a [`RetryBudget`](crate::RetryBudget).
    pub retry: RetryRules,
}

/// One rate rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    /// Up to 64 bytes. Refusals carry it, and reloads and restarts match limits by it.
    pub name: String,
    /// Units per period.
    pub rate: Rate,
    /// `None` makes an exact sliding window; a burst makes a token bucket of that capacity.
    pub burst: Option<u64>,
    /// Units free at the start; `None` for all.
    pub initial: Option<u64>,
    /// The messages that it counts.
    pub messages: Vec<Selector>,
    /// Units per message where that is not 1. The narrowest selector wins.
    pub cost: Vec<(Selector, u32)>,
    /// Whether a message's weight multiplies its cost.
    pub weighted: bool,
    /// Units that only cancels may use.
    pub reserve: u64,
}

impl Limit {
    /// A window that counts every message at its weight.
    pub fn new(name: impl Into<String>, rate: Rate) -> Self {
        let messages = vec![Selector::All];
        Self {
            name: name.into(),
            rate,
            burst: None,
            initial: None,
            messages,
            cost: Vec::new(),
            weighted: true,
            reserve: 0,
        }
    }

    /// The most units that can be free at once: the burst, or else the window's count.
    pub fn size(&self) -> u64 {
        self.burst.unwrap_or(self.rate.count.numerator() / self.rate.count.denominator())
    }
}

/// The `[outbox]` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutboxRules {
    /// How many messages it holds, from 1 to 1,000,000; by default 1,024. There are as many places
    /// again that only cancels, admin messages and resends may take.
    pub capacity: usize,
    /// The age at which a queued order, replace or quote expires; by default never.
    pub max_age: Option<Duration>,
}

impl Default for OutboxRules {
    fn default() -> Self {
        Self { capacity: 1024, max_age: None }
    }
}

/// The `[retry]` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryRules {
    /// Tokens that each success deposits; by default 0.1.
    pub ratio: Fraction,
    /// The most tokens it holds, and its first balance; by default 10.
    pub cap: u64,
    /// Tokens that a retry costs; by default 1.
    pub cost: Fraction,
}

impl Default for RetryRules {
    fn default() -> Self {
        Self { ratio: Fraction::TENTH, cap: 10, cost: 1.into() }
    }
}
