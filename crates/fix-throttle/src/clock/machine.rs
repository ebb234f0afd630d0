//! This machine's counter and its operating system's clocks.

use super::source::{SCALE_BITS, Source};
use std::sync::LazyLock;

pub(super) use os::since_boot_ns;

#[derive(Clone)]
pub(crate) struct Machine {
    counter: quanta::Clock,
    /// The time at the machine's start.
    started_ns: u64,
    is_os_on_the_counter: bool,
}

/// Linux names a counter here only once it has found that all cores agree on it.
const CLOCK_SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";

impl Machine {
    pub(super) fn new(started_ns: u64) -> Self {
        static IS_ON_THE_COUNTER: LazyLock<bool> = LazyLock::new(|| {
            std::fs::read(CLOCK_SOURCE)
                .is_ok_and(|name| matches!(name.trim_ascii(), b"tsc" | b"arch_sys_counter"))
        });
        Self { counter: quanta::Clock::new(), started_ns, is_os_on_the_counter: *IS_ON_THE_COUNTER }
    }
}

impl Source for Machine {
    /// quanta's call is not inlined, and just after a write its code is out of the cache. If quanta has chosen another
    /// counter than this one, its scale never fits, and the operating system is asked each time.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    #[inline]
    fn ticks(&self) -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[inline]
    fn ticks(&self) -> u64 {
        self.counter.raw()
    }

    fn os_ns(&self) -> u64 {
        self.started_ns + os::since_boot_ns()
    }

    fn unslewed_ns(&self) -> u64 {
        os::unslewed_ns()
    }

    fn claimed_scale(&self) -> u64 {
        self.counter.delta_as_nanos(0, 1 << SCALE_BITS)
    }

    fn is_os_on_the_counter(&self) -> bool {
        self.is_os_on_the_counter
    }
}

#[cfg(target_os = "linux")]
mod os {
    use rustix::time::{ClockId, clock_gettime};

    /// Unlike CLOCK_MONOTONIC, it goes on while the machine is suspended, as the venue's clock does.
    pub(crate) fn since_boot_ns() -> u64 {
        read_ns(ClockId::Boottime)
    }

    pub(super) fn unslewed_ns() -> u64 {
        read_ns(ClockId::MonotonicRaw)
    }

    fn read_ns(clock: ClockId) -> u64 {
        let time = clock_gettime(clock);
        time.tv_sec.unsigned_abs() * 1_000_000_000 + time.tv_nsec.unsigned_abs()
    }
}

/// Elsewhere there is only the standard library's monotonic clock.
#[cfg(not(target_os = "linux"))]
mod os {
    pub(super) use since_boot_ns as unslewed_ns;
    use std::sync::LazyLock;
    use std::time::Instant;

    pub(crate) fn since_boot_ns() -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        crate::units::span::nanos(ORIGIN.elapsed())
    }
}
