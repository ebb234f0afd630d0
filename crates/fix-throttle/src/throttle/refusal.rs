//! Why a message was refused.

use crate::name::Name;
use std::fmt;
use std::time::Duration;

/// What stands in a message's way. Where several things do, the one that lasts longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A limit has no room.
    Limit,
    /// [`Throttle::pause`](crate::Throttle::pause) is in force.
    Paused,
    /// The kill switch is on.
    Halted,
}

impl Cause {
    /// Every cause, in the order of their declaration.
    pub const ALL: [Self; 3] = [Self::Limit, Self::Paused, Self::Halted];
}

/// A verdict of no. It has changed nothing but the count of refusals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub(super) wait_ns: Option<u64>,
    pub(super) cause: Cause,
    /// Empty unless the cause is a limit.
    pub(super) limit: Name,
}

impl Refusal {
    /// The shortest wait after which the message fits, if nothing else is sent meanwhile and any open
    /// batch ends now.
    ///
    /// `None` means that waiting will not help: the throttle is halted, the message costs more than
    /// the limit can ever hold, or the limit's rate is 0.
    #[inline]
    pub fn retry_after(&self) -> Option<Duration> {
        self.wait_ns.map(Duration::from_nanos)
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
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::Limit => write!(f, "limit {:?} has no room", self.limit)?,
            Cause::Paused => f.write_str("the throttle is paused")?,
            Cause::Halted => f.write_str("the throttle is halted")?,
        }
        match self.retry_after() {
            Some(wait) => write!(f, "; retry after {wait:?}"),
            None => f.write_str("; waiting will not help"),
        }
    }
}

impl std::error::Error for Refusal {}
