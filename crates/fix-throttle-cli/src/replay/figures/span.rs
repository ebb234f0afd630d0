//! How long a message counts against a limit.

use fix_throttle::Limit;
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Span {
    Sliding {
        span_ns: u64,
    },
    /// A period starts wherever the time plus `phase_ns` is a multiple of it. Near one, a message counts on both sides.
    Calendar {
        period_ns: u64,
        phase_ns: u64,
        margin_ns: u64,
    },
    /// Its tokens are earned back from a margin later.
    Refill {
        margin_ns: u64,
        per_ns: f64,
    },
    /// The same in a shared bucket, which takes a margin's refill to be missing after each message.
    SharedRefill {
        margin_ns: u64,
        per_ns: f64,
    },
    UntilAnswered,
}

/// The units that a limit's rate comes to in one nanosecond.
fn per_ns(limit: &Limit) -> f64 {
    let count = limit.rate.count();
    count.numerator() as f64 / count.denominator() as f64 / limit.rate.period().as_nanos() as f64
}

impl Span {
    /// For the units offered in one period, whatever the kind of limit.
    pub fn of_period(limit: &Limit) -> Self {
        Self::of_limit(&Limit { burst: None, ..limit.clone() }, Duration::ZERO)
    }

    /// As the throttle counts.
    pub fn of_limit(limit: &Limit, margin: Duration) -> Self {
        let (period_ns, margin_ns) = (limit.rate.period().as_nanos() as u64, margin.as_nanos() as u64);
        match (limit.outstanding, limit.reset, limit.burst) {
            (Some(_), ..) => Self::UntilAnswered,
            (_, Some(reset), _) => Self::Calendar {
                period_ns,
                phase_ns: period_ns - reset.as_nanos() as u64 % period_ns,
                margin_ns,
            },
            (.., Some(_)) if limit.shared && limit.per.is_none() => {
                Self::SharedRefill { margin_ns, per_ns: per_ns(limit) }
            }
            (.., Some(_)) => Self::Refill { margin_ns, per_ns: per_ns(limit) },
            _ => Self::Sliding { span_ns: period_ns + margin_ns },
        }
    }

    /// When a message stops counting whole, if a time says so.
    #[inline]
    pub fn until_ns(self, now_ns: u64) -> Option<u64> {
        match self {
            Self::Sliding { span_ns } | Self::Refill { margin_ns: span_ns, .. } => Some(now_ns + span_ns),
            Self::Calendar { period_ns, phase_ns, margin_ns } => {
                let arrival_ns = now_ns + margin_ns;
                Some(arrival_ns + period_ns - (arrival_ns + phase_ns) % period_ns + margin_ns)
            }
            Self::SharedRefill { .. } | Self::UntilAnswered => None,
        }
    }
}
