//! Verdicts and bookings.

use crate::edge::*;
use crate::key::{FtKey, with_keys};
use crate::message::{self, FT_RESEND_UNLESS_HALTED};
use crate::throttle::{FtThrottle, noted, on_throttle};
use fix_throttle::{Cause, Message, Refusal, Retry};

pub(crate) fn status_of(refusal: &Refusal) -> i32 {
    match refusal.cause() {
        Cause::Paused => FT_REFUSED_PAUSED,
        Cause::Halted => FT_REFUSED_HALTED,
        _ => FT_REFUSED_LIMIT,
    }
}

impl FtThrottle {
    /// With `FT_RESEND_UNLESS_HALTED`, `message` is as it was first sent.
    #[inline(always)]
    pub(crate) fn admit(&mut self, message: Message, flags: u32) -> Outcome {
        if flags & FT_RESEND_UNLESS_HALTED == 0 {
            self.approve(message)
        } else {
            self.resend_unless_halted(message)
        }
    }

    #[cold]
    fn resend_unless_halted(&mut self, first_send: Message) -> Outcome {
        self.refuse_if_halted(first_send)?;
        self.approve(first_send.resent())
    }

    pub(crate) fn refuse_if_halted(&mut self, first_send: Message) -> Outcome {
        // Only a verdict tells a halt from a limit that is too small. The first two questions keep
        // a resend that only finds the limit spent out of the count of refusals.
        let is_halted = self.inner.is_halted()
            && self.inner.retry_for(first_send) == Retry::Never
            && self.approve(first_send) == Err(FT_REFUSED_HALTED);
        if is_halted { Err(FT_REFUSED_HALTED) } else { Ok(()) }
    }

    #[inline(always)]
    pub(crate) fn approve(&mut self, message: Message) -> Outcome {
        self.inner.approve(message).map_err(|refusal| {
            self.refusal = Some(refusal);
            status_of(&refusal)
        })?;
        self.can_give_back.set(true);
        Ok(())
    }
}

/// Decides one message, of `weight` 1 as a rule. On `FT_OK`, write it and then call `ft_book`.
///
/// If that call is forgotten the message keeps its credit, and is booked late: by the next `ft_book`,
/// or outside a batch by the next refusal, or `ft_wait_ns` or `ft_headroom` that finds no room.
#[unsafe(no_mangle)]
pub extern "C" fn ft_admit(throttle: Option<&mut FtThrottle>, msg_type: u64, weight: u32, flags: u32) -> i32 {
    // A plain order, replace or cancel has a shorter function of its own. All are `extern "C"`, and so cannot unwind,
    // which lets the compiler make each call a jump.
    match (throttle, u8::try_from(msg_type), flags) {
        (Some(throttle), Ok(b'D'), 0) => admit_plain::<b'D'>(throttle, weight),
        (Some(throttle), Ok(b'G'), 0) => admit_plain::<b'G'>(throttle, weight),
        (Some(throttle), Ok(b'F'), 0) => admit_plain::<b'F'>(throttle, weight),
        (throttle, ..) => admit_any(throttle, msg_type, weight, flags),
    }
}

#[inline(never)]
extern "C" fn admit_plain<const MSG_TYPE: u8>(throttle: &mut FtThrottle, weight: u32) -> i32 {
    noted(guard(|| throttle.approve(message::from_parts(MSG_TYPE.into(), weight, 0)?)), Some(throttle))
}

#[inline(never)]
extern "C" fn admit_any(throttle: Option<&mut FtThrottle>, msg_type: u64, weight: u32, flags: u32) -> i32 {
    on_throttle(throttle, |throttle| throttle.admit(message::from_parts(msg_type, weight, flags)?, flags))
}

/// `ft_admit` for a message with up to `FT_MOST_KEYS` keys, in any order. `keys` may be null if `key_count` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_admit_keyed(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    keys: *const FtKey,
    key_count: usize,
) -> i32 {
    on_throttle(throttle, |throttle| {
        // SAFETY: the header's contract.
        let message = unsafe { with_keys(message::from_parts(msg_type, weight, flags)?, keys, key_count) }?;
        throttle.admit(message, flags)
    })
}

/// `ft_admit` for one whole encoded FIX message, which gives the MsgType, the weight, the flags, and the keys
/// that the config in force counts by.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_admit_fix(
    throttle: Option<&mut FtThrottle>,
    message: *const u8,
    length: usize,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { ft_admit_fix_flags(throttle, message, length, 0) }
}

/// `ft_admit_fix`, with flags for what the bytes cannot say, such as `FT_REDUCES_RISK`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_admit_fix_flags(
    throttle: Option<&mut FtThrottle>,
    message: *const u8,
    length: usize,
    flags: u32,
) -> i32 {
    on_throttle(throttle, |throttle| {
        // SAFETY: the header's contract.
        let message = message::from_fix(&mut throttle.inner, unsafe { bytes(message, length) }?, flags)?;
        throttle.admit(message, flags)
    })
}

/// A hint that a verdict may soon be wanted: it starts to bring the throttle into the processor's cache. Call it when
/// a tick arrives, before the strategy runs.
#[unsafe(no_mangle)]
pub extern "C" fn ft_prefetch(throttle: Option<&FtThrottle>) -> i32 {
    guard(|| need(throttle, "throttle").map(|throttle| throttle.inner.prefetch()))
}

/// Opens a batch: admit any number of messages, write them, and then call `ft_book` once.
#[unsafe(no_mangle)]
pub extern "C" fn ft_begin_batch(throttle: Option<&mut FtThrottle>) -> i32 {
    guard(|| need(throttle, "throttle").map(|throttle| throttle.inner.begin_batch()))
}

/// Reads the clock, books all that has been admitted, and ends any batch.
#[unsafe(no_mangle)]
pub extern "C" fn ft_book(throttle: Option<&mut FtThrottle>) -> i32 {
    guard(|| need(throttle, "throttle").map(|throttle| throttle.inner.book()))
}

/// Returns the credit of the message just admitted, because it was not sent. Call it before `ft_book`.
/// It does nothing after a refusal, after any call on this throttle has failed, or a second time.
#[unsafe(no_mangle)]
pub extern "C" fn ft_give_back(throttle: Option<&mut FtThrottle>) -> i32 {
    guard(|| {
        let throttle = need(throttle, "throttle")?;
        if throttle.can_give_back.take() {
            throttle.inner.give_back();
        }
        Ok(())
    })
}
