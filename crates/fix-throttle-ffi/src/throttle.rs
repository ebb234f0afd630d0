//! Making and freeing a throttle.

use crate::clock::FtClock;
use crate::config::FtConfig;
use crate::edge::*;
use crate::replay::Replay;
use crate::replies::Awaited;
use fix_throttle::{Outbox, Refusal, Throttle};
use std::cell::Cell;
use std::mem::MaybeUninit;

/// One session's throttle.
pub struct FtThrottle {
    pub(crate) inner: Throttle,
    /// Whether the last verdict was yes, and no call has failed since.
    pub(crate) can_give_back: Cell<bool>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) outbox: Option<Box<Places>>,
    pub(crate) awaited: Awaited,
    pub(crate) replay: Replay,
}

/// An outbox whose items are places in the caller's array.
pub(crate) struct Places {
    pub(crate) outbox: Outbox<u32>,
    /// Those that hold no message.
    pub(crate) free: Vec<u32>,
}

impl FtThrottle {
    pub(crate) fn new(inner: Throttle) -> Self {
        Self {
            inner,
            can_give_back: Cell::new(false),
            refusal: None,
            outbox: None,
            awaited: Awaited::default(),
            replay: Replay::default(),
        }
    }
}

/// Every call on a throttle that can fail returns its status through this. A caller that answers each
/// failure with `ft_give_back` must not get the credit of an earlier message, which it has sent.
#[inline(always)]
pub(crate) fn noted(status: i32, throttle: Option<&FtThrottle>) -> i32 {
    if status != FT_OK
        && let Some(throttle) = throttle
    {
        throttle.can_give_back.set(false);
    }
    status
}

/// Runs the body of a call on a throttle.
#[inline(always)]
pub(crate) fn on_throttle(
    mut throttle: Option<&mut FtThrottle>,
    body: impl FnOnce(&mut FtThrottle) -> Outcome,
) -> i32 {
    noted(guard(|| body(need(throttle.as_mut(), "throttle")?)), throttle.as_deref())
}

/// The same for a call that sets `*out`.
#[inline(always)]
pub(crate) fn ask_throttle<T>(
    mut throttle: Option<&mut FtThrottle>,
    out: Option<&mut MaybeUninit<T>>,
    ask: impl FnOnce(&mut FtThrottle) -> Outcome<T>,
) -> i32 {
    noted(answer(out, || ask(need(throttle.as_mut(), "throttle")?)), throttle.as_deref())
}

/// Creates a throttle with no ledger: it starts afresh, and shares no limit with another.
#[unsafe(no_mangle)]
pub extern "C" fn ft_throttle_new(
    config: Option<&FtConfig>,
    out: Option<&mut MaybeUninit<*mut FtThrottle>>,
) -> i32 {
    ft_throttle_new_with_clock(config, None, out)
}

/// `ft_throttle_new` on supplied time, or with a null `clock` on the machine's.
#[unsafe(no_mangle)]
pub extern "C" fn ft_throttle_new_with_clock(
    config: Option<&FtConfig>,
    clock: Option<&FtClock>,
    out: Option<&mut MaybeUninit<*mut FtThrottle>>,
) -> i32 {
    create(out, || {
        let config = &need(config, "config")?.0;
        Ok(FtThrottle::new(match clock {
            Some(clock) => Throttle::with_clock(config, &clock.0),
            None => Throttle::new(config),
        }))
    })
}

/// Frees a throttle, or does nothing with null. The handles that were taken from it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn ft_throttle_free(throttle: Option<Box<FtThrottle>>) {
    drop(throttle);
}
