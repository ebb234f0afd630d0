//! Supplied time.

use crate::edge::{answer, create, guard, need};
use fix_throttle::ManualClock;
use std::mem::MaybeUninit;

/// Time supplied by the caller, for tests and backtests. It may be freed while throttles still go by it.
pub struct FtClock(pub(crate) ManualClock);

/// Creates a clock that reads `now_ns`, from any origin. A limit on the calendar takes it as the time since 1970.
#[unsafe(no_mangle)]
pub extern "C" fn ft_clock_new(now_ns: u64, out: Option<&mut MaybeUninit<*mut FtClock>>) -> i32 {
    create(out, || Ok(FtClock(ManualClock::new(now_ns))))
}

/// Frees a clock's handle, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_clock_free(clock: Option<Box<FtClock>>) {
    drop(clock);
}

/// Moves the clock to `now_ns`. An earlier time changes nothing, and time stops at `INT64_MAX`.
#[unsafe(no_mangle)]
pub extern "C" fn ft_clock_set(clock: Option<&FtClock>, now_ns: u64) -> i32 {
    guard(|| need(clock, "clock").map(|clock| clock.0.set(now_ns)))
}

/// The latest time set.
#[unsafe(no_mangle)]
pub extern "C" fn ft_clock_now_ns(clock: Option<&FtClock>, out: Option<&mut MaybeUninit<u64>>) -> i32 {
    answer(out, || Ok(need(clock, "clock")?.0.now_ns()))
}
