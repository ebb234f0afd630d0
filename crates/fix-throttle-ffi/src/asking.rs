//! Questions that spend nothing: about the last refusal, and about what would fit.

use crate::edge::*;
use crate::key::{FtKey, with_keys};
use crate::message;
use crate::throttle::{FtThrottle, ask_throttle, noted};
use crate::verdict::status_of;
use fix_throttle::{Refusal, Retry};
use std::ffi::c_char;
use std::mem::MaybeUninit;

/// As a wait: waiting will not help.
pub const FT_NEVER: u64 = 0xFFFF_FFFF_FFFF_FFFF;
/// As a wait: room comes when the venue answers, not with time. Any smaller
/// wait is a number of nanoseconds.
pub const FT_AFTER_ANSWER: u64 = 0xFFFF_FFFF_FFFF_FFFE;

pub(crate) fn wait_ns(retry: Retry) -> u64 {
    match retry {
        Retry::After(wait) => {
            wait.as_nanos().try_into().ok().filter(|&ns| ns < FT_AFTER_ANSWER).unwrap_or(FT_NEVER)
        }
        Retry::AfterAnswer => FT_AFTER_ANSWER,
        _ => FT_NEVER,
    }
}

fn last_refusal(throttle: Option<&FtThrottle>) -> Outcome<&Refusal> {
    need(throttle, "throttle")?
        .refusal
        .as_ref()
        .ok_or_else(|| fail(FT_ERROR_ARGUMENT, "nothing has been refused"))
}

/// Sets `*out` to the `FT_REFUSED_` cause of the last refusal.
#[unsafe(no_mangle)]
pub extern "C" fn ft_refusal_cause(throttle: Option<&FtThrottle>, out: Option<&mut MaybeUninit<i32>>) -> i32 {
    noted(answer(out, || last_refusal(throttle).map(status_of)), throttle)
}

/// The wait that the last refusal gave, in nanoseconds, or `FT_NEVER` or `FT_AFTER_ANSWER`.
#[unsafe(no_mangle)]
pub extern "C" fn ft_refusal_wait_ns(
    throttle: Option<&FtThrottle>,
    out: Option<&mut MaybeUninit<u64>>,
) -> i32 {
    noted(answer(out, || Ok(wait_ns(last_refusal(throttle)?.retry()))), throttle)
}

/// The name of the limit behind the last refusal, or empty text if it had another cause.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_refusal_limit(
    throttle: Option<&FtThrottle>,
    buffer: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: the header's contract.
    let copy = || unsafe { copy_name(last_refusal(throttle)?.limit().unwrap_or_default(), buffer, capacity) };
    noted(guard(copy), throttle)
}

/// Sets `*out` to 1 if the last refusal was by a limit with no room for another key, and otherwise to 0.
#[unsafe(no_mangle)]
pub extern "C" fn ft_refusal_is_table_full(
    throttle: Option<&FtThrottle>,
    out: Option<&mut MaybeUninit<i32>>,
) -> i32 {
    noted(answer(out, || Ok(last_refusal(throttle)?.is_table_full().into())), throttle)
}

/// The nanoseconds until such a message fits, or `FT_NEVER` or `FT_AFTER_ANSWER`, without spending.
#[unsafe(no_mangle)]
pub extern "C" fn ft_wait_ns(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    out: Option<&mut MaybeUninit<u64>>,
) -> i32 {
    // SAFETY: there are no keys to read.
    unsafe { ft_wait_ns_keyed(throttle, msg_type, weight, flags, std::ptr::null(), 0, out) }
}

/// `ft_wait_ns` for a message with keys, as in `ft_admit_keyed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_wait_ns_keyed(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    keys: *const FtKey,
    key_count: usize,
    out: Option<&mut MaybeUninit<u64>>,
) -> i32 {
    ask_throttle(throttle, out, |throttle| {
        // SAFETY: the header's contract.
        let message = unsafe { with_keys(message::to_ask_about(msg_type, weight, flags)?, keys, key_count) }?;
        Ok(wait_ns(throttle.inner.retry_for(message)))
    })
}

/// How many such messages fit now, without spending.
#[unsafe(no_mangle)]
pub extern "C" fn ft_headroom(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    out: Option<&mut MaybeUninit<u64>>,
) -> i32 {
    // SAFETY: there are no keys to read.
    unsafe { ft_headroom_keyed(throttle, msg_type, weight, flags, std::ptr::null(), 0, out) }
}

/// `ft_headroom` for a message with keys, as in `ft_admit_keyed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_headroom_keyed(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    keys: *const FtKey,
    key_count: usize,
    out: Option<&mut MaybeUninit<u64>>,
) -> i32 {
    ask_throttle(throttle, out, |throttle| {
        // SAFETY: the header's contract.
        let message = unsafe { with_keys(message::to_ask_about(msg_type, weight, flags)?, keys, key_count) }?;
        Ok(throttle.inner.headroom(message))
    })
}

/// Sets `*out` to 1 if the throttle is halted, by its kill switch or by an operator, and otherwise to 0.
#[unsafe(no_mangle)]
pub extern "C" fn ft_is_halted(throttle: Option<&mut FtThrottle>, out: Option<&mut MaybeUninit<i32>>) -> i32 {
    ask_throttle(throttle, out, |throttle| Ok(throttle.inner.is_halted().into()))
}

#[test]
fn no_length_of_time_reads_as_after_an_answer() {
    let reported = |nanoseconds| wait_ns(Retry::After(std::time::Duration::from_nanos(nanoseconds)));
    assert_eq!(reported(FT_AFTER_ANSWER - 1), FT_AFTER_ANSWER - 1);
    assert_eq!(reported(FT_AFTER_ANSWER), FT_NEVER);
}
