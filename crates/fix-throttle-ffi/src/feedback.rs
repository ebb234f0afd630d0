//! Passing on what the venue says: answers, a disconnect, a pause, refunds and its own counts.

use crate::edge::*;
use crate::key::{self, FtKey};
use crate::message;
use crate::throttle::{FtThrottle, on_throttle};
use fix_throttle::{Key, Throttle};
use std::ffi::c_char;
use std::time::Duration;

/// Reports the venue's answer to a message, which frees its outstanding units. Name the message as it was
/// admitted, and only once however many replies it draws. `keys` may be null if `key_count` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_answered(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    keys: *const FtKey,
    key_count: usize,
) -> i32 {
    on_throttle(throttle, |throttle| {
        let sent = message::to_ask_about(msg_type, weight, flags)?;
        // SAFETY: the header's contract.
        let sent = unsafe { key::with_keys(sent, keys, key_count) }?;
        throttle.inner.answered(sent);
        Ok(())
    })
}

/// `ft_answered` for the encoded message that was sent, not the reply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_answered_fix(
    throttle: Option<&mut FtThrottle>,
    message: *const u8,
    length: usize,
) -> i32 {
    on_throttle(throttle, |throttle| {
        // SAFETY: the header's contract.
        let sent = message::from_fix(&mut throttle.inner, unsafe { bytes(message, length) }?, 0)?;
        throttle.inner.answered(sent);
        Ok(())
    })
}

/// Reports that no answer will come to anything sent so far, which frees all of this session's outstanding
/// units. They last through a restart, so call it before each logon.
#[unsafe(no_mangle)]
pub extern "C" fn ft_disconnected(throttle: Option<&mut FtThrottle>) -> i32 {
    guard(|| need(throttle, "throttle").map(FtThrottle::disconnected))
}

impl FtThrottle {
    pub(crate) fn disconnected(&mut self) {
        self.inner.disconnected();
        self.awaited.clear();
    }
}

/// Refuses all but admin messages and resends for this long.
#[unsafe(no_mangle)]
pub extern "C" fn ft_pause(throttle: Option<&mut FtThrottle>, nanoseconds: u64) -> i32 {
    guard(|| {
        need(throttle, "throttle").map(|throttle| throttle.inner.pause(Duration::from_nanos(nanoseconds)))
    })
}

/// Ends a pause now.
#[unsafe(no_mangle)]
pub extern "C" fn ft_unpause(throttle: Option<&mut FtThrottle>) -> i32 {
    guard(|| need(throttle, "throttle").map(|throttle| throttle.inner.unpause()))
}

/// Hands booked units back to the limit of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_refund(
    throttle: Option<&mut FtThrottle>,
    limit: *const c_char,
    units: u64,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { ft_refund_key(throttle, limit, None, units) }
}

/// `ft_refund` for one key, which may be null for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_refund_key(
    throttle: Option<&mut FtThrottle>,
    limit: *const c_char,
    key: Option<&FtKey>,
    units: u64,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { change(throttle, limit, key::or_none(key), units, Throttle::refund_key) }
}

/// Raises the use of the limit of this name to `used` units, as the venue reports it. It never lowers it.
/// `key` may be null for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_raise(
    throttle: Option<&mut FtThrottle>,
    limit: *const c_char,
    key: Option<&FtKey>,
    used: u64,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { change(throttle, limit, key::or_none(key), used, Throttle::raise_key) }
}

/// # Safety
/// `limit` is null, or text that ends in a zero byte.
unsafe fn change(
    throttle: Option<&mut FtThrottle>,
    limit: *const c_char,
    key: Key,
    units: u64,
    apply: fn(&mut Throttle, &str, Key, u64) -> bool,
) -> i32 {
    on_throttle(throttle, |throttle| {
        // SAFETY: the caller's promise.
        let limit = unsafe { text(limit, "limit") }?;
        if apply(&mut throttle.inner, limit, key, units) {
            Ok(())
        } else {
            let known = throttle.inner.config().rules().limits.iter().find(|known| known.name == limit);
            Err(match known.map(|known| known.hosts.is_some()) {
                None => no_such_limit(limit),
                Some(true) => fail(FT_ERROR_ARGUMENT, format_args!("limit {limit:?} is spent across hosts")),
                Some(false) => fail(
                    FT_ERROR_ARGUMENT,
                    format_args!("there is no limit {limit:?} that counts by this key's tag"),
                ),
            })
        }
    })
}
