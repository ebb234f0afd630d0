//! Waking a loop that sleeps.

use crate::edge::{answer, create, need};
use crate::throttle::{FtThrottle, noted};
use fix_throttle::Doorbell;
use std::mem::MaybeUninit;
use std::time::Duration;

/// Tells of each halt, resume and reload of a throttle, from any thread or process.
pub struct FtDoorbell(Doorbell);

/// Creates a doorbell. There may be any number, each for one thread at a time.
#[unsafe(no_mangle)]
pub extern "C" fn ft_doorbell_new(
    throttle: Option<&FtThrottle>,
    out: Option<&mut MaybeUninit<*mut FtDoorbell>>,
) -> i32 {
    noted(create(out, || Ok(FtDoorbell(need(throttle, "throttle")?.inner.doorbell()))), throttle)
}

/// Frees a doorbell, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_doorbell_free(doorbell: Option<Box<FtDoorbell>>) {
    drop(doorbell);
}

/// Sleeps for `most_ns`, or until it rings. Sets `*out` to 1 if it has rung since the last call, and otherwise to 0.
/// It also rings once when the throttle is freed.
#[unsafe(no_mangle)]
pub extern "C" fn ft_doorbell_wait(
    doorbell: Option<&mut FtDoorbell>,
    most_ns: u64,
    out: Option<&mut MaybeUninit<i32>>,
) -> i32 {
    answer(out, || Ok(need(doorbell, "doorbell")?.0.wait(Duration::from_nanos(most_ns)).into()))
}
