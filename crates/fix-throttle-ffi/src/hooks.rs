//! What an adapter calls from a FIX engine's hooks. Encoding a message costs the engine time, so each call is
//! first made without the bytes, and asks for them only if they matter.

use crate::edge::*;
use crate::message::{self, FT_RESEND, FT_RESEND_UNLESS_HALTED};
use crate::replay::Replay;
use crate::throttle::{FtThrottle, on_throttle};
use fix_throttle::{Class, Config, Message};
use std::mem::MaybeUninit;

const LOGON: u64 = b'A' as u64;

/// Whether its body cannot change its weight or class.
fn is_known_by_type(config: &Config, message: Message) -> bool {
    [Message::NEW_ORDER, Message::REPLACE, Message::CANCEL]
        .map(Message::msg_type)
        .contains(&message.msg_type())
        || config.class(message) == Class::Admin
}

fn awaits_answer(config: &Config, message: Message) -> bool {
    let limits = &config.rules().limits;
    limits.iter().any(|limit| limit.outstanding.is_some())
        && limits
            .iter()
            .zip(config.costs(message))
            .any(|(limit, cost)| limit.outstanding.is_some() && cost > 0)
}

/// The verdict on a message that an engine is about to send. Call it with a null `message`, and if the status is
/// `FT_NEEDS_BYTES`, again with the encoded message. On `FT_OK`, call `ft_book` after the write.
///
/// Pass `FT_RESEND` if the engine is sending it again, which here works as `FT_RESEND_UNLESS_HALTED`. A resend that has
/// no room gets `FT_RESEND_LATER`, until the waits since the last `ft_hook_received` or Logon would add up to more than
/// the config's `heartbeat`. After that it goes at once.
///
/// A Logon frees all outstanding units. A message that takes one is remembered for `ft_hook_received`, which allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_hook_admit(
    throttle: Option<&mut FtThrottle>,
    msg_type: u64,
    flags: u32,
    message: *const u8,
    length: usize,
) -> i32 {
    on_throttle(throttle, |throttle| {
        let is_resend = flags & (FT_RESEND | FT_RESEND_UNLESS_HALTED) != 0;
        let flags = if is_resend { flags | FT_RESEND_UNLESS_HALTED } else { flags };
        let as_sent = |first_send: Message| if is_resend { first_send.resent() } else { first_send };
        let (by_type, config) = (message::from_parts(msg_type, 1, flags)?, throttle.inner.config());
        let is_known = is_known_by_type(config, by_type);
        let (first_send, encoded) = if !message.is_null() {
            // SAFETY: the header's contract.
            let encoded = unsafe { bytes(message, length) }?;
            // This reads it as a first send: only the adapter can tell a resend from a message that looks like one.
            match message::from_fix(&mut throttle.inner, encoded, flags | FT_RESEND_UNLESS_HALTED) {
                // A body that cannot be read is no reason to drop a resend, a cancel or a heartbeat.
                Err(FT_ERROR_MESSAGE) if is_resend || is_known => (by_type, encoded),
                read => (read?, encoded),
            }
        } else if is_known && config.key_tags().is_empty() && !awaits_answer(config, as_sent(by_type)) {
            (by_type, &[][..])
        } else {
            return Err(FT_NEEDS_BYTES);
        };
        if msg_type == LOGON {
            // A ledger keeps what was outstanding when the last process ended.
            throttle.disconnected();
            throttle.replay = Replay::default();
        }
        // A gap fill is decided after the resend that follows it, and a wait here would hold that one back too.
        if is_resend && throttle.inner.config().class(first_send) != Class::Admin {
            throttle.refuse_if_halted(first_send)?;
            if throttle.replay.must_wait(&mut throttle.inner, first_send.resent()) {
                return Err(FT_RESEND_LATER);
            }
        }
        throttle.approve(as_sent(first_send))?;
        if !encoded.is_empty() && awaits_answer(throttle.inner.config(), as_sent(first_send)) {
            throttle.awaited.add(as_sent(first_send), encoded);
        }
        Ok(())
    })
}

/// How long to sleep after `FT_RESEND_LATER`, in nanoseconds.
#[unsafe(no_mangle)]
pub extern "C" fn ft_hook_wait_ns(throttle: Option<&FtThrottle>, out: Option<&mut MaybeUninit<u64>>) -> i32 {
    answer(out, || Ok(need(throttle, "throttle")?.replay.wait.as_nanos() as u64))
}

/// Shows the throttle a message from the venue. Call it with a null `message`, and if the status is `FT_NEEDS_BYTES`,
/// again with the encoded message.
///
/// The first reply that names a message of `ft_hook_admit` frees its outstanding units. It may do so by ClOrdID(11),
/// QuoteID(117), RefSeqNum(45) or BusinessRejectRefID(379).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_hook_received(
    throttle: Option<&mut FtThrottle>,
    message: *const u8,
    length: usize,
) -> i32 {
    on_throttle(throttle, |throttle| {
        throttle.replay = Replay::default();
        if message.is_null() {
            return if throttle.awaited.is_empty() { Ok(()) } else { Err(FT_NEEDS_BYTES) };
        }
        // SAFETY: the header's contract.
        if let Some(sent) = throttle.awaited.take(unsafe { bytes(message, length) }?) {
            throttle.inner.answered(sent);
        }
        Ok(())
    })
}
