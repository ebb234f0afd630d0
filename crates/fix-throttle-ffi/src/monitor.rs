//! Reading a throttle's counters and limits, from any thread.

use crate::edge::*;
use crate::throttle::{FtThrottle, noted};
use fix_throttle::{Cause, LimitUse, Monitor, Reading, StoreHealth};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

/// A reader of a throttle's counters.
pub struct FtMonitor(Monitor);

/// A throttle's counters and limits at one moment.
pub struct FtReading(Reading);

/// A throttle's counters. A yes is 1 and a no is 0. Later versions may add fields at the end, each a `uint64_t`.
#[repr(C)]
pub struct FtCounters {
    /// Messages booked.
    pub admitted: u64,
    /// Refusals for want of room in a limit.
    pub refused_limit: u64,
    /// Refusals during a pause.
    pub refused_paused: u64,
    /// Refusals during a halt.
    pub refused_halted: u64,
    /// How often the processor's counter was found at odds with the operating system's clock.
    pub clock_corrections: u64,
    /// How many of the refusals were of cancels.
    pub cancels_refused: u64,
    /// Whether the throttle is open.
    pub alive: u64,
    /// Whether its kill switch or an operator has halted it.
    pub halted: u64,
    /// What is left of a pause.
    pub paused_ns: u64,
    /// Whether a config has been handed over that the owner has yet to apply.
    pub reload_pending: u64,
    /// Whether the latest reload failed.
    pub reload_failed: u64,
    /// Messages in the outbox.
    pub outbox_queued: u64,
    /// How long ago the oldest of them was pushed.
    pub outbox_oldest_ns: u64,
    /// Messages that expired in the outbox.
    pub outbox_expired: u64,
    /// Messages that were removed from it.
    pub outbox_removed: u64,
    /// Messages that came back from it refused.
    pub outbox_refused: u64,
    /// Messages that it had no room for.
    pub outbox_full: u64,
    /// How many limits are in force.
    pub limits: u64,
}

/// How much of one limit is in use: by all sessions if it is shared, and by its fullest key if it has `per`.
/// A yes is 1 and a no is 0. Later versions may add fields at the end, each a `uint64_t`.
#[repr(C)]
pub struct FtLimitUse {
    /// Units not free now.
    pub in_use: u64,
    /// The window's count or the bucket's burst. With `hosts`, this host's floor and loan together.
    pub size: u64,
    /// Units that orders could take now.
    pub left_for_orders: u64,
    /// The most units in use during the last 60 to 70 seconds.
    pub peak: u64,
    /// This session's messages that it has refused.
    pub refused: u64,
    /// Those that it would have refused, while it was on trial.
    pub would_refuse: u64,
    /// Whether the sessions of a ledger spend it together.
    pub shared: u64,
    /// Whether it is enforced, and not on trial.
    pub enforced: u64,
    /// With `per`, how many keys have units in use.
    pub keys_in_use: u64,
    /// With `hosts`, the borrowed units that this host can spend now.
    pub borrowed: u64,
    /// With `hosts`, whether the agent is running and the store is lending to it.
    pub lending: u64,
}

// The sizes in ABI version 1, whose calls take no size. They must not follow the structs.
const FIRST_COUNTERS_SIZE: usize = 40;
const FIRST_LIMIT_USE_SIZE: usize = 16;

fn counters(reading: &Reading) -> FtCounters {
    let nanoseconds = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
    FtCounters {
        admitted: reading.admitted,
        refused_limit: reading.refused(Cause::Limit),
        refused_paused: reading.refused(Cause::Paused),
        refused_halted: reading.refused(Cause::Halted),
        clock_corrections: reading.clock_corrections,
        cancels_refused: reading.cancels_refused,
        alive: reading.alive.into(),
        halted: reading.halted.into(),
        paused_ns: nanoseconds(reading.paused_for),
        reload_pending: reading.reload_pending.into(),
        reload_failed: reading.reload_failed.into(),
        outbox_queued: reading.outbox.queued,
        outbox_oldest_ns: nanoseconds(reading.outbox.oldest),
        outbox_expired: reading.outbox.expired,
        outbox_removed: reading.outbox.removed,
        outbox_refused: reading.outbox.refused,
        outbox_full: reading.outbox.full,
        limits: reading.limits.len() as u64,
    }
}

fn limit_use(limit: &LimitUse) -> FtLimitUse {
    FtLimitUse {
        in_use: limit.in_use,
        size: limit.size,
        left_for_orders: limit.left_for_orders,
        peak: limit.peak,
        refused: limit.refused,
        would_refuse: limit.would_refuse,
        shared: limit.shared.into(),
        enforced: limit.enforced.into(),
        keys_in_use: limit.keys.map_or(0, |keys| keys.in_use),
        borrowed: limit.loan.map_or(0, |loan| loan.units),
        lending: limit.loan.is_some_and(|loan| loan.store == StoreHealth::Lending).into(),
    }
}

/// Creates a reader of the counters, for any threads.
#[unsafe(no_mangle)]
pub extern "C" fn ft_monitor_new(
    throttle: Option<&FtThrottle>,
    out: Option<&mut MaybeUninit<*mut FtMonitor>>,
) -> i32 {
    noted(create(out, || Ok(FtMonitor(need(throttle, "throttle")?.inner.monitor()))), throttle)
}

/// Frees a monitor, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_monitor_free(monitor: Option<Box<FtMonitor>>) {
    drop(monitor);
}

/// Creates a reading of the counters and of every limit in force. The throttle's owner does not wait for it.
#[unsafe(no_mangle)]
pub extern "C" fn ft_reading_new(
    monitor: Option<&FtMonitor>,
    out: Option<&mut MaybeUninit<*mut FtReading>>,
) -> i32 {
    create(out, || Ok(FtReading(need(monitor, "monitor")?.0.read())))
}

/// Frees a reading, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_reading_free(reading: Option<Box<FtReading>>) {
    drop(reading);
}

/// Gives a reading's counters. Pass `sizeof(FtCounters)` as `size`: no more than that is written, and a field
/// that this library does not have is set to 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_reading_counters(
    reading: Option<&FtReading>,
    out: *mut FtCounters,
    size: usize,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { answer_sized(out, size, || Ok(counters(&need(reading, "reading")?.0))) }
}

/// Gives the name and the use of one of a reading's limits, in the config's order. `index` is below the
/// counters' `limits`, `name` has room for `FT_NAME_CAPACITY` bytes, and `size` is `sizeof(FtLimitUse)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_reading_limit(
    reading: Option<&FtReading>,
    index: usize,
    name: *mut c_char,
    out: *mut FtLimitUse,
    size: usize,
) -> i32 {
    let read = || {
        let limit = need(reading, "reading")?.0.limits.get(index);
        let limit = limit
            .ok_or_else(|| fail(FT_ERROR_ARGUMENT, format_args!("there is no limit at index {index}")))?;
        // SAFETY: the header's contract.
        unsafe { copy_name(&limit.name, name, FT_NAME_CAPACITY) }?;
        Ok(limit_use(limit))
    };
    // SAFETY: the header's contract.
    unsafe { answer_sized(out, size, read) }
}

/// Reads the counters up to `clock_corrections`, with no reading to free. It will never set a later field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_counters(monitor: Option<&FtMonitor>, out: *mut FtCounters) -> i32 {
    // SAFETY: the header's contract, and no version's struct is smaller than the first.
    unsafe { answer_sized(out, FIRST_COUNTERS_SIZE, || Ok(counters(&need(monitor, "monitor")?.0.read()))) }
}

/// Reads `in_use` and `size` of the limit of this name. It will never set a later field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_limit_use(
    monitor: Option<&FtMonitor>,
    limit: *const c_char,
    out: *mut FtLimitUse,
) -> i32 {
    let read = || {
        // SAFETY: the header's contract.
        let name = unsafe { text(limit, "limit") }?;
        let limits = need(monitor, "monitor")?.0.read().limits;
        limits.iter().find(|limit| limit.name == name).map(limit_use).ok_or_else(|| no_such_limit(name))
    };
    // SAFETY: the header's contract, and no version's struct is smaller than the first.
    unsafe { answer_sized(out, FIRST_LIMIT_USE_SIZE, read) }
}
