//! Nanoseconds that never go backwards, and calendar time. No other module reads a clock.

mod machine;
mod slew;
pub(crate) mod source;
pub(crate) mod steered;

use crate::memory::{Memory, Words};
use crate::meter::Now;
use crate::sync::AtomicU64;
use crate::units::bounds::EPOCH_NS;
use crate::units::span::nanos;
use machine::Machine;
use std::sync::Arc;
use std::sync::atomic::{self, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use steered::Steered;

/// Time supplied by the caller, for tests, backtests and replay. Clones share one time.
///
/// ```
/// use fix_throttle::{Config, ManualClock, Message, Throttle};
///
/// let config: Config = "margin = '0s'\nlimit = [{ name = 'session', rate = '1/s' }]".parse()?;
/// let clock = ManualClock::new(0);
/// let mut throttle = Throttle::with_clock(&config, &clock);
/// assert!(throttle.admit(Message::NEW_ORDER).is_ok());
/// clock.set(999_999_999);
/// assert!(throttle.admit(Message::NEW_ORDER).is_err());
/// clock.set(1_000_000_000);
/// assert!(throttle.admit(Message::NEW_ORDER).is_ok());
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<atomic::AtomicU64>);

impl ManualClock {
    /// 292 years. Time stands still beyond it.
    const LATEST_NS: u64 = i64::MAX as u64;

    /// A clock that reads `now_ns`, from any origin.
    pub fn new(now_ns: u64) -> Self {
        Self(Arc::new(atomic::AtomicU64::new(now_ns.min(Self::LATEST_NS))))
    }

    /// Moves the clock to `now_ns`. A stale timestamp counts as the latest one seen, and time
    /// stops at `i64::MAX`.
    pub fn set(&self, now_ns: u64) {
        self.0.fetch_max(now_ns.min(Self::LATEST_NS), Relaxed);
    }

    /// Moves the clock forward.
    pub fn advance(&self, by: Duration) {
        self.set(self.now_ns().saturating_add(nanos(by)));
    }

    /// The latest time set.
    #[inline]
    pub fn now_ns(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

fn utc_ns() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, nanos)
}

/// When the machine started, by the calendar as it is set now.
#[cfg(target_os = "linux")]
pub(crate) fn calendar_at_boot_ns() -> u64 {
    utc_ns().saturating_sub(machine::since_boot_ns())
}

/// A throttle's clock. It never goes backwards.
#[derive(Clone)]
pub(crate) enum Clock {
    Machine(Steered<Machine>),
    Manual(ManualClock),
}

impl Clock {
    pub(crate) fn machine() -> Self {
        Self::machine_from(EPOCH_NS, Words::zeroed(1).map(|words| &words[0]))
    }

    /// All clocks that are given the same time for the machine's start, and the same word for the slew taken
    /// out, agree on the time.
    pub(crate) fn machine_from(started_ns: u64, slew_ns: Memory<AtomicU64>) -> Self {
        Self::Machine(Steered::new(Machine::new(started_ns), slew_ns))
    }

    #[inline]
    pub(crate) fn now_ns(&mut self) -> u64 {
        match self {
            Self::Machine(steered) => steered.now_ns(),
            Self::Manual(manual) => {
                std::hint::cold_path();
                EPOCH_NS + manual.now_ns()
            }
        }
    }

    /// The time by the authority alone, for any thread.
    pub(crate) fn reference_ns(&self) -> u64 {
        match self {
            Self::Machine(steered) => steered.reference_ns(),
            Self::Manual(manual) => EPOCH_NS + manual.now_ns(),
        }
    }

    /// Takes the shortest margin of the limits that go by it, which says how precise it has to be.
    pub(crate) fn set_margin(&mut self, margin_ns: u64) {
        if let Self::Machine(steered) = self {
            steered.set_margin(margin_ns);
        }
    }

    /// From now on it adds to `count` whenever it finds its counter wrong.
    pub(crate) fn count_corrections_in(&mut self, count: Memory<AtomicU64>) {
        if let Self::Machine(steered) = self {
            steered.corrections = count;
        }
    }

    /// [`Self::calendar_ns`] at the moment when this clock read `at_ns`, erring late.
    pub(crate) fn calendar_at(&self, at_ns: u64) -> u64 {
        let reference_ns = self.reference_ns();
        self.calendar_ns().saturating_add_signed(at_ns.wrapping_sub(reference_ns).cast_signed())
    }

    /// `now_ns`, which this clock has just given, with what turns it into [`Self::calendar_ns`].
    pub(crate) fn with_calendar(&self, now_ns: u64) -> Now {
        let read = |_| {
            let (before_ns, calendar_ns, after_ns) =
                (self.reference_ns(), self.calendar_ns(), self.reference_ns());
            (after_ns.abs_diff(before_ns), calendar_ns.wrapping_sub(before_ns.midpoint(after_ns)))
        };
        // A stall between the readings would look like a step of the calendar, so take the quicker of two.
        Now { ns: now_ns, calendar_offset_ns: [0, 1].map(read).into_iter().min().unwrap_or_default().1 }
    }

    /// A time that another process can compare with its own: UTC, or the supplied time.
    pub(crate) fn calendar_ns(&self) -> u64 {
        match self {
            Self::Machine(_) => utc_ns(),
            Self::Manual(manual) => manual.now_ns(),
        }
    }
}
