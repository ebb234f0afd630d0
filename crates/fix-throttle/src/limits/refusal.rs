//! Why a message was refused.

use crate::units::bounds::{AFTER_ANSWER, NEVER};
use crate::units::name::Name;
use std::fmt;
use std::time::Duration;

/// What stands in a message's way. Where several things do, the one that lasts longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// A limit has no room.
    Limit,
    /// [`Throttle::pause`](crate::Throttle::pause) is in force.
    Paused,
    /// The kill switch is on, or an operator has halted it.
    Halted,
}

impl Cause {
    /// Every cause, in the order of their declaration.
    pub const ALL: [Self; 3] = [Self::Limit, Self::Paused, Self::Halted];

    /// Its name in metrics and in JSON.
    pub fn name(self) -> &'static str {
        ["limit", "paused", "halted"][self as usize]
    }
}

/// When a refused message is worth trying again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Retry {
    /// After this long, which is the shortest wait that works if nothing else is sent meanwhile and any
    /// open batch ends now.
    /// For a limit across hosts it is only when to ask again, since a loan can come at any time.
    After(Duration),
    /// After the venue has [answered](crate::Throttle::answered) an earlier message.
    AfterAnswer,
    /// Waiting will not help: the throttle is halted, the message costs more than the limit can ever hold,
    /// or the limit's rate is 0.
    Never,
}

/// What keeps a message waiting longest.
#[derive(Clone, Copy)]
pub(crate) struct Obstacle {
    /// When it is gone; `NEVER` if waiting will not help, or `AFTER_ANSWER`.
    pub(crate) until_ns: u64,
    pub(crate) cause: Cause,
    /// The limit's number and name, if that is the cause.
    pub(crate) limit: Option<usize>,
    pub(super) name: Name,
    pub(super) is_table_full: bool,
}

impl Obstacle {
    #[inline]
    pub(crate) fn refusal(&self, now_ns: u64) -> Refusal {
        let wait_ns = if self.until_ns >= AFTER_ANSWER { self.until_ns } else { self.until_ns - now_ns };
        Refusal { wait_ns, cause: self.cause, is_table_full: self.is_table_full, limit: self.name }
    }
}

/// A verdict of no. It has changed nothing but the count of refusals.
///
/// ```
/// # use fix_throttle::{Config, Message, Retry, Throttle};
/// let mut throttle = Throttle::new(&"limit = [{ name = 'a', rate = '1/min' }]".parse::<Config>()?);
/// throttle.send(Message::NEW_ORDER, || ())?;
/// let refusal = throttle.send(Message::NEW_ORDER, || ()).unwrap_err();
/// assert_eq!(refusal.limit(), Some("a"));
/// assert!(matches!(refusal.retry(), Retry::After(wait) if wait.as_secs() <= 60));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    wait_ns: u64,
    cause: Cause,
    is_table_full: bool,
    limit: Name,
}

impl Refusal {
    /// When to try again.
    #[inline]
    pub fn retry(&self) -> Retry {
        match self.wait_ns {
            NEVER => Retry::Never,
            AFTER_ANSWER => Retry::AfterAnswer,
            wait_ns => Retry::After(Duration::from_nanos(wait_ns)),
        }
    }

    /// The wait, if [`retry`](Self::retry) gives one.
    #[inline]
    pub fn retry_after(&self) -> Option<Duration> {
        (self.wait_ns < AFTER_ANSWER).then(|| Duration::from_nanos(self.wait_ns))
    }

    /// Why.
    #[inline]
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The name of the limit, if that is the cause.
    pub fn limit(&self) -> Option<&str> {
        (self.cause == Cause::Limit).then(|| self.limit.as_str())
    }

    /// Whether that limit has as many keys in use as it has memory for, and this message's is not among them.
    pub fn is_table_full(&self) -> bool {
        self.is_table_full
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::Limit if self.is_table_full => {
                write!(f, "limit {:?} has too many keys in use for another", self.limit)?
            }
            Cause::Limit => write!(f, "limit {:?} has no room", self.limit)?,
            Cause::Paused => f.write_str("the throttle is paused")?,
            Cause::Halted => f.write_str("the throttle is halted")?,
        }
        match self.retry() {
            Retry::After(wait) => write!(f, "; retry after {wait:?}"),
            Retry::AfterAnswer => f.write_str("; retry after an answer"),
            Retry::Never => f.write_str("; waiting will not help"),
        }
    }
}

impl std::error::Error for Refusal {}
