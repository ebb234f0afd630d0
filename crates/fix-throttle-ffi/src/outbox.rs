//! A throttle's outbox. The caller keeps its messages in an array, and the outbox says at which place.

use crate::asking::{FT_NEVER, wait_ns};
use crate::edge::*;
use crate::key::{FtKey, with_keys};
use crate::message;
use crate::throttle::{FtThrottle, Places, ask_throttle, on_throttle};
use fix_throttle::{Outbox, Polled, Removal, Retry};
use std::mem::{ManuallyDrop, MaybeUninit};

/// As an order's number: the message is about no one order.
pub const FT_NO_ORDER: u64 = 0xFFFF_FFFF_FFFF_FFFF;

/// A poll's outcome: no message has come back. Poll again after `wait_ns`, or after a push, an answer, a refund or
/// a ring of the doorbell. The wait is `FT_NEVER` if the outbox is empty.
pub const FT_POLLED_WAIT: u32 = 0;
/// A poll's outcome: the message is admitted. Write it, and then call `ft_book`.
pub const FT_POLLED_RELEASED: u32 = 1;
/// A poll's outcome: it reached `max_age` unsent.
pub const FT_POLLED_EXPIRED: u32 = 2;
/// A poll's outcome: waiting will not help it. The `ft_refusal_` calls say why.
pub const FT_POLLED_REFUSED: u32 = 3;
/// A poll's outcome: a cancel for its order was pushed after it.
pub const FT_POLLED_CANCELLED: u32 = 4;
/// A poll's outcome: it is a cancel for an order that was never sent.
pub const FT_POLLED_ANNULLED: u32 = 5;
/// A poll's outcome: a mass cancel was pushed after it.
pub const FT_POLLED_MASS_CANCELLED: u32 = 6;
/// A poll's outcome: it is a replace for an order that left unsent.
pub const FT_POLLED_ORDER_NOT_SENT: u32 = 7;
/// A poll's outcome: a newer quote or replace for its order took its turn.
pub const FT_POLLED_SUPERSEDED: u32 = 8;
/// A poll's outcome: `ft_outbox_purge` picked it.
pub const FT_POLLED_PURGED: u32 = 9;
/// A poll's outcome: `ft_outbox_clear` was called.
pub const FT_POLLED_CLEARED: u32 = 10;

/// What one poll found.
#[repr(C)]
#[derive(Default)]
pub struct FtPolled {
    /// An `FT_POLLED_` value. Send the message only on `FT_POLLED_RELEASED`.
    pub outcome: u32,
    /// Where the message is in your array, unless the outcome is `FT_POLLED_WAIT`. The next push may use it again.
    pub place: u32,
    /// For `FT_POLLED_WAIT`.
    pub wait_ns: u64,
}

fn opened(outbox: &mut Option<Box<Places>>) -> Outcome<&mut Places> {
    outbox.as_deref_mut().ok_or_else(|| fail(FT_ERROR_ARGUMENT, "the throttle's outbox has not been opened"))
}

/// Gives the throttle its one outbox, by the `[outbox]` table of the config in force. It is freed with the throttle.
///
/// Sets `*places` to the length of the array that you need for your messages.
#[unsafe(no_mangle)]
pub extern "C" fn ft_outbox_open(
    throttle: Option<&mut FtThrottle>,
    places: Option<&mut MaybeUninit<u32>>,
) -> i32 {
    ask_throttle(throttle, places, |throttle| {
        if throttle.outbox.is_some() {
            return Err(fail(FT_ERROR_ARGUMENT, "the throttle has an outbox already"));
        }
        let outbox = Outbox::new(throttle.inner.config());
        let places = u32::try_from(outbox.most_len()).unwrap_or(u32::MAX);
        throttle.outbox = Some(Box::new(Places { outbox, free: (0..places).rev().collect() }));
        Ok(places)
    })
}

/// Queues a message, named as in `ft_admit_keyed`. On `FT_OK`, store it in your array at `*place`: it comes back from
/// `ft_outbox_poll` exactly once. `FT_REFUSED_FULL` means that it was not queued.
///
/// `order` is a number for the order that it is about, or `FT_NO_ORDER`. Give an order, its replaces and its cancel the
/// same one, and give later orders higher ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_outbox_push(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    weight: u32,
    flags: u32,
    keys: *const FtKey,
    key_count: usize,
    order: u64,
    place: Option<&mut MaybeUninit<u32>>,
) -> i32 {
    ask_throttle(throttle, place, |throttle| {
        // SAFETY: the header's contract.
        let message = unsafe { with_keys(message::to_ask_about(msg_type, weight, flags)?, keys, key_count) }?;
        let Places { outbox, free } = opened(&mut throttle.outbox)?;
        // With no free place the outbox is full. It is asked all the same, so that it counts the message.
        let place = free.last().copied().unwrap_or_default();
        let order = (order != FT_NO_ORDER).then_some(order);
        outbox.push(&mut throttle.inner, message, order, place).map_err(|_| FT_REFUSED_FULL)?;
        free.pop();
        Ok(place)
    })
}

/// Hands back one message, or says when to poll again. It opens a batch: poll until `FT_POLLED_WAIT`, write what
/// was released, and then call `ft_book` once.
#[unsafe(no_mangle)]
pub extern "C" fn ft_outbox_poll(
    throttle: Option<&mut FtThrottle>,
    out: Option<&mut MaybeUninit<FtPolled>>,
) -> i32 {
    ask_throttle(throttle, out, |throttle| {
        let Places { outbox, free } = opened(&mut throttle.outbox)?;
        throttle.inner.begin_batch();
        // Dropping the batch would book before the caller's write.
        let polled = outbox.poll(&mut ManuallyDrop::new(throttle.inner.batch()));
        throttle.can_give_back.set(matches!(polled, Polled::Released(_)));
        let wait = |wait_ns| Ok(FtPolled { outcome: FT_POLLED_WAIT, place: 0, wait_ns });
        let (outcome, place) = match polled {
            Polled::Released(place) => (FT_POLLED_RELEASED, place),
            Polled::Expired(place) => (FT_POLLED_EXPIRED, place),
            Polled::Removed(place, removal) => (removed(removal), place),
            Polled::Refused(place, refusal) => {
                throttle.refusal = Some(refusal);
                (FT_POLLED_REFUSED, place)
            }
            Polled::Wait(time) => return wait(wait_ns(Retry::After(time))),
            _ => return wait(FT_NEVER),
        };
        free.push(place);
        Ok(FtPolled { outcome, place, wait_ns: 0 })
    })
}

fn removed(removal: Removal) -> u32 {
    match removal {
        Removal::Cancelled => FT_POLLED_CANCELLED,
        Removal::Annulled => FT_POLLED_ANNULLED,
        Removal::MassCancelled => FT_POLLED_MASS_CANCELLED,
        Removal::OrderNotSent => FT_POLLED_ORDER_NOT_SENT,
        Removal::Superseded => FT_POLLED_SUPERSEDED,
        Removal::Purged => FT_POLLED_PURGED,
        _ => FT_POLLED_CLEARED,
    }
}

/// How many messages have yet to come back.
#[unsafe(no_mangle)]
pub extern "C" fn ft_outbox_length(
    throttle: Option<&mut FtThrottle>,
    out: Option<&mut MaybeUninit<usize>>,
) -> i32 {
    ask_throttle(throttle, out, |throttle| Ok(opened(&mut throttle.outbox)?.outbox.len()))
}

/// Removes the queued orders, replaces and quotes whose place has a byte other than 0 in `picked`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_outbox_purge(
    throttle: Option<&mut FtThrottle>,
    picked: *const u8,
    length: usize,
) -> i32 {
    on_throttle(throttle, |throttle| {
        // SAFETY: the header's contract.
        let picked = unsafe { bytes(picked, length) }?;
        let is_picked = |&place: &u32| picked.get(place as usize).is_some_and(|&byte| byte != 0);
        opened(&mut throttle.outbox).map(|places| places.outbox.purge(is_picked))
    })
}

/// Removes everything, cancels included, as after a disconnect.
#[unsafe(no_mangle)]
pub extern "C" fn ft_outbox_clear(throttle: Option<&mut FtThrottle>) -> i32 {
    on_throttle(throttle, |throttle| opened(&mut throttle.outbox).map(|places| places.outbox.clear()))
}
