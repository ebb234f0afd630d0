//! Saving a throttle's credit, and going on from it.

use crate::clock::FtClock;
use crate::config::FtConfig;
use crate::edge::*;
use crate::throttle::{FtThrottle, on_throttle};
use fix_throttle::Throttle;
use std::mem::MaybeUninit;

/// Saves the credit, unbooked messages included, and sets `*length` to the snapshot's size. It does so
/// on `FT_ERROR_BUFFER` too, so a call with a `capacity` of 0 asks for the size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_snapshot(
    throttle: Option<&mut FtThrottle>,
    buffer: *mut u8,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> i32 {
    on_throttle(throttle, |throttle| {
        let snapshot = throttle.inner.snapshot();
        need(length, "length")?.write(snapshot.len());
        // SAFETY: the header's contract.
        unsafe { copy_out(&snapshot, buffer, capacity) }
    })
}

/// Creates a throttle that goes on from a snapshot, credited with the time since it was taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_throttle_restore(
    config: Option<&FtConfig>,
    snapshot: *const u8,
    length: usize,
    out: Option<&mut MaybeUninit<*mut FtThrottle>>,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { ft_throttle_restore_with_clock(config, snapshot, length, None, out) }
}

/// `ft_throttle_restore` on supplied time, or with a null `clock` on the machine's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_throttle_restore_with_clock(
    config: Option<&FtConfig>,
    snapshot: *const u8,
    length: usize,
    clock: Option<&FtClock>,
    out: Option<&mut MaybeUninit<*mut FtThrottle>>,
) -> i32 {
    create(out, || {
        // SAFETY: the header's contract.
        let (config, snapshot) = (&need(config, "config")?.0, unsafe { bytes(snapshot, length) }?);
        let restored = match clock {
            Some(clock) => Throttle::restore_with_clock(config, snapshot, &clock.0),
            None => Throttle::restore(config, snapshot),
        };
        restored.map(FtThrottle::new).map_err(|error| fail(FT_ERROR_SNAPSHOT, error))
    })
}
