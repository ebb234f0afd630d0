//! Configs, clocks, ledgers, and making a throttle.

use crate::edge::*;
use fix_throttle_ffi::*;
use jni::objects::{JByteArray, JLongArray, JString};
use std::mem::MaybeUninit;

natives! { env;
    fn config_load(path: JString<'a>) -> *mut FtConfig {
        let path = Text::new(env, &path)?;
        // SAFETY: the text lasts through the call.
        answer(|out| unsafe { ft_config_load(path.as_ptr(), out) })
    }

    fn config_parse(toml: JString<'a>) -> *mut FtConfig {
        let toml = Text::new(env, &toml)?;
        // SAFETY: the text lasts through the call.
        answer(|out| unsafe { ft_config_parse(toml.as_ptr(), out) })
    }

    fn config_preset(name: JString<'a>) -> *mut FtConfig {
        let name = Text::new(env, &name)?;
        // SAFETY: the text lasts through the call.
        answer(|out| unsafe { ft_config_preset(name.as_ptr(), out) })
    }

    fn config_with_throttle_group(config: Option<&FtConfig>, fields: JByteArray<'a>, unit_ns: u64) -> *mut FtConfig {
        let fields = copied(env, &fields)?;
        // SAFETY: the bytes last through the call.
        answer(|out| unsafe { ft_config_with_throttle_group(config, fields.as_ptr(), fields.len(), unit_ns, out) })
    }

    fn config_free(config: Option<Box<FtConfig>>) -> () {
        ft_config_free(config);
        Ok(())
    }

    fn msg_type(text: JString<'a>) -> u64 {
        let text = Text::new(env, &text)?;
        // SAFETY: the text lasts through the call.
        Ok(unsafe { ft_msg_type(text.as_ptr()) })
    }

    fn key(tag: u32, value: JByteArray<'a>, words: JLongArray<'a>) -> () {
        let value = copied(env, &value)?;
        // SAFETY: the bytes last through the call.
        let key = answer(|out| unsafe { ft_key(tag, value.as_ptr().cast(), value.len(), out) })?;
        with_env(env, |env| words.set_region(env, 0, &key.words.map(u64::cast_signed)))
    }

    fn clock_new(now_ns: u64) -> *mut FtClock {
        answer(|out| ft_clock_new(now_ns, out))
    }

    fn clock_set(clock: Option<&FtClock>, now_ns: u64) -> () {
        done(ft_clock_set(clock, now_ns))
    }

    fn clock_now(clock: Option<&FtClock>) -> u64 {
        answer(|out| ft_clock_now_ns(clock, out))
    }

    fn clock_free(clock: Option<Box<FtClock>>) -> () {
        ft_clock_free(clock);
        Ok(())
    }

    fn ledger_open(directory: JString<'a>, clock: Option<&FtClock>) -> *mut FtLedger {
        let directory = Text::new(env, &directory)?;
        // SAFETY: the text lasts through the call.
        answer(|out| unsafe { ft_ledger_open_with_clock(directory.as_ptr(), clock, out) })
    }

    fn ledger_in_memory(clock: Option<&FtClock>) -> *mut FtLedger {
        answer(|out| ft_ledger_in_memory(clock, out))
    }

    fn ledger_throttle(ledger: Option<&FtLedger>, session: JString<'a>, config: Option<&FtConfig>) -> *mut FtThrottle {
        let session = Text::new(env, &session)?;
        // SAFETY: the text lasts through the call.
        answer(|out| unsafe { ft_ledger_throttle(ledger, session.as_ptr(), config, out) })
    }

    fn ledger_halt(ledger: Option<&FtLedger>, session: JString<'a>, user: JString<'a>, reason: JString<'a>) -> () {
        let (session, user, reason) = (Text::new(env, &session)?, Text::new(env, &user)?, Text::new(env, &reason)?);
        // SAFETY: the texts last through the call.
        done(unsafe { ft_ledger_halt(ledger, session.as_ptr(), user.as_ptr(), reason.as_ptr()) })
    }

    fn ledger_resume(ledger: Option<&FtLedger>, session: JString<'a>) -> () {
        let session = Text::new(env, &session)?;
        // SAFETY: the text lasts through the call.
        done(unsafe { ft_ledger_resume(ledger, session.as_ptr()) })
    }

    fn ledger_free(ledger: Option<Box<FtLedger>>) -> () {
        ft_ledger_free(ledger);
        Ok(())
    }

    fn throttle_new(config: Option<&FtConfig>, clock: Option<&FtClock>) -> *mut FtThrottle {
        answer(|out| ft_throttle_new_with_clock(config, clock, out))
    }

    fn throttle_restore(config: Option<&FtConfig>, saved: JByteArray<'a>, clock: Option<&FtClock>) -> *mut FtThrottle {
        let saved = copied(env, &saved)?;
        // SAFETY: the bytes last through the call.
        answer(|out| unsafe { ft_throttle_restore_with_clock(config, saved.as_ptr(), saved.len(), clock, out) })
    }

    fn throttle_free(throttle: Option<Box<FtThrottle>>) -> () {
        ft_throttle_free(throttle);
        Ok(())
    }

    fn snapshot(throttle: &mut FtThrottle) -> JByteArray<'a> {
        let (mut saved, mut length) = (Vec::new(), MaybeUninit::new(0));
        loop {
            // SAFETY: the buffer has that many bytes.
            let status = unsafe { ft_snapshot(Some(throttle), saved.as_mut_ptr(), saved.len(), Some(&mut length)) };
            // SAFETY: it was initialised above.
            saved.resize(unsafe { length.assume_init() }, 0);
            if status != FT_ERROR_BUFFER {
                check(status)?;
                return with_env(env, |env| env.byte_array_from_slice(&saved));
            }
        }
    }
}
