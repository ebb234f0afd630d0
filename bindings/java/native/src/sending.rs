//! The calls of a throttle's owner. A message is its MsgType, weight and flags, and two words for each of two keys.

use crate::edge::*;
use fix_throttle_ffi::*;
use jni::objects::{JByteArray, JByteBuffer, JString};
use std::mem::MaybeUninit;

type Throttle<'a> = Option<&'a mut FtThrottle>;

fn keys(a: u64, b: u64, c: u64, d: u64) -> [FtKey; FT_MOST_KEYS] {
    [FtKey { words: [a, b] }, FtKey { words: [c, d] }]
}

natives! { env;
    fn admit(throttle: Throttle, msg_type: u64, weight: u32, flags: u32) -> i32 {
        check(ft_admit(throttle, msg_type, weight, flags))
    }

    fn admit_keyed(throttle: Throttle, msg_type: u64, weight: u32, flags: u32, a: u64, b: u64, c: u64, d: u64) -> i32 {
        // SAFETY: there are that many keys.
        check(unsafe { ft_admit_keyed(throttle, msg_type, weight, flags, keys(a, b, c, d).as_ptr(), FT_MOST_KEYS) })
    }

    fn admit_fix(throttle: Throttle, array: JByteArray<'a>, direct: JByteBuffer<'a>, offset: u32, length: u32, flags: u32) -> i32 {
        // SAFETY: the bytes last through the call.
        with_part(env, (&array, &direct), (offset, length), |bytes, length| unsafe {
            ft_admit_fix_flags(throttle, bytes, length, flags)
        })
    }

    fn begin_batch(throttle: Throttle) -> () {
        done(ft_begin_batch(throttle))
    }

    fn book(throttle: Throttle) -> () {
        done(ft_book(throttle))
    }

    fn give_back(throttle: Throttle) -> () {
        done(ft_give_back(throttle))
    }

    fn refusal_cause(throttle: Option<&FtThrottle>) -> i32 {
        answer(|out| ft_refusal_cause(throttle, out))
    }

    fn refusal_wait(throttle: Option<&FtThrottle>) -> i64 {
        answer(|out| ft_refusal_wait_ns(throttle, out)).map(signed_wait)
    }

    fn refusal_limit(throttle: Option<&FtThrottle>) -> JString<'a> {
        // SAFETY: the buffer has that many bytes.
        name(env, |buffer| unsafe { ft_refusal_limit(throttle, buffer, FT_NAME_CAPACITY) })
    }

    fn refusal_is_table_full(throttle: Option<&FtThrottle>) -> bool {
        yes_or_no(|out| ft_refusal_is_table_full(throttle, out))
    }

    fn wait_for(throttle: Throttle, msg_type: u64, weight: u32, flags: u32, a: u64, b: u64, c: u64, d: u64) -> i64 {
        let keys = keys(a, b, c, d);
        // SAFETY: there are that many keys.
        answer(|out| unsafe { ft_wait_ns_keyed(throttle, msg_type, weight, flags, keys.as_ptr(), keys.len(), out) })
            .map(signed_wait)
    }

    fn headroom(throttle: Throttle, msg_type: u64, weight: u32, flags: u32, a: u64, b: u64, c: u64, d: u64) -> i64 {
        let keys = keys(a, b, c, d);
        // SAFETY: there are that many keys.
        answer(|out| unsafe { ft_headroom_keyed(throttle, msg_type, weight, flags, keys.as_ptr(), keys.len(), out) })
            .map(|count| count.try_into().unwrap_or(i64::MAX))
    }

    fn is_halted(throttle: Throttle) -> bool {
        yes_or_no(|out| ft_is_halted(throttle, out))
    }

    fn answered(throttle: Throttle, msg_type: u64, weight: u32, flags: u32, a: u64, b: u64, c: u64, d: u64) -> () {
        // SAFETY: there are that many keys.
        done(unsafe { ft_answered(throttle, msg_type, weight, flags, keys(a, b, c, d).as_ptr(), FT_MOST_KEYS) })
    }

    fn answered_fix(throttle: Throttle, array: JByteArray<'a>, offset: u32, length: u32) -> i32 {
        // SAFETY: the bytes last through the call.
        with_part(env, (&array, &JByteBuffer::default()), (offset, length), |bytes, length| unsafe {
            ft_answered_fix(throttle, bytes, length)
        })
    }

    fn disconnected(throttle: Throttle) -> () {
        done(ft_disconnected(throttle))
    }

    fn pause(throttle: Throttle, nanoseconds: u64) -> () {
        done(ft_pause(throttle, nanoseconds))
    }

    fn unpause(throttle: Throttle) -> () {
        done(ft_unpause(throttle))
    }

    fn refund(throttle: Throttle, limit: JString<'a>, a: u64, b: u64, units: u64) -> () {
        let limit = Text::new(env, &limit)?;
        // SAFETY: the text lasts through the call.
        done(unsafe { ft_refund_key(throttle, limit.as_ptr(), Some(&FtKey { words: [a, b] }), units) })
    }

    fn raise(throttle: Throttle, limit: JString<'a>, a: u64, b: u64, used: u64) -> () {
        let limit = Text::new(env, &limit)?;
        // SAFETY: the text lasts through the call.
        done(unsafe { ft_raise(throttle, limit.as_ptr(), Some(&FtKey { words: [a, b] }), used) })
    }

    fn hook_admit(throttle: Throttle, msg_type: u64, flags: u32, array: JByteArray<'a>) -> i32 {
        // SAFETY: the bytes last through the call.
        with_all(env, &array, |bytes, length| unsafe { ft_hook_admit(throttle, msg_type, flags, bytes, length) })
    }

    fn hook_wait(throttle: Option<&FtThrottle>) -> u64 {
        answer(|out| ft_hook_wait_ns(throttle, out))
    }

    fn prefetch(throttle: Option<&FtThrottle>) -> () {
        done(ft_prefetch(throttle))
    }

    fn hook_received(throttle: Throttle, array: JByteArray<'a>) -> i32 {
        // SAFETY: the bytes last through the call.
        with_all(env, &array, |bytes, length| unsafe { ft_hook_received(throttle, bytes, length) })
    }

    fn outbox_open(throttle: Throttle) -> u32 {
        answer(|out| ft_outbox_open(throttle, out))
    }

    // The place, or -1 if the outbox is full.
    fn outbox_push(throttle: Throttle, msg_type: u64, weight: u32, flags: u32, a: u64, b: u64, c: u64, d: u64, order: u64) -> u32 {
        let (keys, mut place) = (keys(a, b, c, d), MaybeUninit::new(u32::MAX));
        // SAFETY: there are that many keys, and the place was initialised above.
        unsafe {
            check(ft_outbox_push(throttle, msg_type, weight, flags, keys.as_ptr(), keys.len(), order, Some(&mut place)))?;
            Ok(place.assume_init())
        }
    }

    // A wait; or below zero, the complement of the outcome in the high half and the place in the low.
    fn outbox_poll(throttle: Throttle) -> i64 {
        answer(|out| ft_outbox_poll(throttle, out)).map(|polled| match polled.outcome {
            FT_POLLED_WAIT => signed_wait(polled.wait_ns),
            outcome => !(i64::from(outcome) << 32 | i64::from(polled.place)),
        })
    }

    fn outbox_length(throttle: Throttle) -> usize {
        answer(|out| ft_outbox_length(throttle, out))
    }

    fn outbox_purge(throttle: Throttle, picked: JByteArray<'a>) -> () {
        let picked = copied(env, &picked)?;
        // SAFETY: the bytes last through the call.
        done(unsafe { ft_outbox_purge(throttle, picked.as_ptr(), picked.len()) })
    }

    fn outbox_clear(throttle: Throttle) -> () {
        done(ft_outbox_clear(throttle))
    }
}
