//! Turning Java's strings and buffers into C's, and C's statuses into exceptions.

use fix_throttle_ffi::*;
use jni::elements::ReleaseMode;
use jni::objects::{JByteArray, JByteBuffer, JString};
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, jni_str};
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;

pub(crate) type Outcome<T> = Result<T, Failure>;

/// An `FT_ERROR_` status, and what it is about.
pub(crate) struct Failure(Box<(i32, String)>);

impl Failure {
    fn new(status: i32, why: impl ToString) -> Self {
        Self(Box::new((status, why.to_string())))
    }

    /// It runs in the native call that failed, and so on that call's thread, even for a virtual one.
    #[cold]
    fn from_last_error(status: i32) -> Self {
        // SAFETY: it is never null, and lasts until this thread's next failure.
        Self::new(status, unsafe { CStr::from_ptr(ft_last_error()) }.to_string_lossy())
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn throw(self, mut env: EnvUnowned) {
        let (status, why) = *self.0;
        let class = match status {
            FT_ERROR_NULL => jni_str!("java/lang/NullPointerException"),
            FT_ERROR_ARGUMENT | FT_ERROR_MESSAGE => jni_str!("java/lang/IllegalArgumentException"),
            _ => jni_str!("fixthrottle/ThrottleException"),
        };
        // This fails only by leaving an exception pending: its own, or an earlier one such as OutOfMemoryError.
        with_env(&mut env, |env| env.throw_new(class, JNIString::from(why))).ok();
    }
}

/// Passes on any status but an error.
#[inline(always)]
pub(crate) fn check(status: i32) -> Outcome<i32> {
    if status < FT_OK { Err(Failure::from_last_error(status)) } else { Ok(status) }
}

#[inline(always)]
pub(crate) fn done(status: i32) -> Outcome<()> {
    check(status).map(drop)
}

/// The answer of a call that sets `*out`. It is all zero if the call refuses.
#[inline(always)]
pub(crate) fn answer<T: Default>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> i32) -> Outcome<T> {
    let mut out = MaybeUninit::new(T::default());
    check(call(Some(&mut out)))?;
    // SAFETY: it was initialised above, and the C ABI writes only whole values.
    Ok(unsafe { out.assume_init() })
}

#[inline(always)]
pub(crate) fn yes_or_no(call: impl FnOnce(Option<&mut MaybeUninit<i32>>) -> i32) -> Outcome<bool> {
    answer(call).map(|yes| yes != 0)
}

/// Java has no unsigned numbers, so `FT_NEVER` and `FT_AFTER_ANSWER` become its two largest.
#[inline(always)]
pub(crate) fn signed_wait(wait_ns: u64) -> i64 {
    match wait_ns {
        FT_AFTER_ANSWER => i64::MAX - 1,
        _ => i64::try_from(wait_ns).ok().filter(|&ns| ns < i64::MAX - 1).unwrap_or(i64::MAX),
    }
}

pub(crate) fn with_env<'a, T>(
    env: &mut EnvUnowned<'a>,
    call: impl FnOnce(&mut Env<'a>) -> jni::errors::Result<T>,
) -> Outcome<T> {
    match env.with_env(call).into_outcome() {
        jni::Outcome::Ok(value) => Ok(value),
        jni::Outcome::Err(error) => Err(Failure::new(FT_ERROR_ARGUMENT, error)),
        jni::Outcome::Panic(_) => Err(Failure::new(FT_ERROR_PANIC, "a bug in fix-throttle caused a panic")),
    }
}

/// A Java string as C's, which may be null.
pub(crate) struct Text(Option<CString>);

impl Text {
    pub(crate) fn new(env: &mut EnvUnowned, text: &JString) -> Outcome<Self> {
        let text = (!text.is_null()).then(|| with_env(env, |env| text.try_to_string(env))).transpose()?;
        let ended = text.map(CString::new).transpose();
        ended.map(Self).map_err(|_| Failure::new(FT_ERROR_ARGUMENT, "the text holds a NUL character"))
    }

    pub(crate) fn as_ptr(&self) -> *const c_char {
        self.0.as_ref().map_or(std::ptr::null(), |text| text.as_ptr())
    }
}

/// The name that `call` writes to a buffer of `FT_NAME_CAPACITY` bytes.
pub(crate) fn name<'a>(
    env: &mut EnvUnowned<'a>,
    call: impl FnOnce(*mut c_char) -> i32,
) -> Outcome<JString<'a>> {
    let mut buffer = [0u8; FT_NAME_CAPACITY];
    check(call(buffer.as_mut_ptr().cast()))?;
    with_env(env, |env| {
        env.new_string(CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy())
    })
}

/// Calls `call` with a part of an array, or else of a direct buffer, or with null if both are. Nothing is copied.
pub(crate) fn with_part(
    env: &mut EnvUnowned,
    (array, direct): (&JByteArray, &JByteBuffer),
    (offset, length): (u32, u32),
    call: impl FnOnce(*const u8, usize) -> i32,
) -> Outcome<i32> {
    let (offset, length) = (offset as usize, length as usize);
    let call = |start: *const u8, capacity| {
        let is_inside = offset + length <= capacity;
        is_inside.then(|| call(start.wrapping_add(offset), length))
    };
    let status = match (array.is_null(), direct.is_null()) {
        (true, true) => call(std::ptr::null(), 0),
        (true, false) => with_env(env, |env| {
            Ok(call(env.get_direct_buffer_address(direct)?, env.get_direct_buffer_capacity(direct)?))
        })?,
        (false, _) => with_env(env, |env| {
            // SAFETY: the C ABI makes no JNI call, only reads the bytes, and does not block.
            let elements = unsafe { array.get_elements_critical(env, ReleaseMode::NoCopyBack) }?;
            Ok(call(elements.as_ptr().cast(), elements.len()))
        })?,
    };
    check(
        status
            .ok_or_else(|| Failure::new(FT_ERROR_ARGUMENT, "the offset and length are outside the bytes"))?,
    )
}

/// [`with_part`] for a whole array, which may be null.
pub(crate) fn with_all(
    env: &mut EnvUnowned,
    array: &JByteArray,
    call: impl FnOnce(*const u8, usize) -> i32,
) -> Outcome<i32> {
    let length = if array.is_null() { 0 } else { with_env(env, |env| array.len(env))? };
    with_part(env, (array, &JByteBuffer::default()), (0, length as u32), call)
}

/// A copy of an array, for a call that may take a while.
pub(crate) fn copied(env: &mut EnvUnowned, array: &JByteArray) -> Outcome<Vec<u8>> {
    with_env(env, |env| env.convert_byte_array(array))
}
