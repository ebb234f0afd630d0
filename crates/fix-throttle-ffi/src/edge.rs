//! The boundary: status codes, error messages, and pointers from C.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

/// The version of the ABI that this header describes. Each version only adds to the one before.
pub const FT_ABI_VERSION: u32 = 2;

/// The library's `FT_ABI_VERSION`. It has all that the header declares if this is no less than the header's.
#[unsafe(no_mangle)]
pub extern "C" fn ft_abi_version() -> u32 {
    FT_ABI_VERSION
}

/// Done; for a verdict, admitted.
pub const FT_OK: i32 = 0;
/// A limit or the retry budget has no room.
pub const FT_REFUSED_LIMIT: i32 = 1;
/// A pause is in force.
pub const FT_REFUSED_PAUSED: i32 = 2;
/// The kill switch is on.
pub const FT_REFUSED_HALTED: i32 = 3;
/// The outbox has no room.
pub const FT_REFUSED_FULL: i32 = 4;
/// An `ft_hook_` call has done nothing yet: repeat it with the encoded message.
pub const FT_NEEDS_BYTES: i32 = 5;
/// `ft_hook_admit` has no room for a resend yet: sleep for `ft_hook_wait_ns`, and repeat the call.
pub const FT_RESEND_LATER: i32 = 6;
/// A pointer is null.
pub const FT_ERROR_NULL: i32 = -1;
/// Text is not UTF-8, a name or flag is unknown, or the call makes no sense now.
pub const FT_ERROR_ARGUMENT: i32 = -2;
/// A config cannot be read or is not valid.
pub const FT_ERROR_CONFIG: i32 = -3;
/// A MsgType or an encoded message is malformed.
pub const FT_ERROR_MESSAGE: i32 = -4;
/// A snapshot cannot be restored.
pub const FT_ERROR_SNAPSHOT: i32 = -5;
/// A buffer is too small.
pub const FT_ERROR_BUFFER: i32 = -6;
/// A bug in the library was caught at the boundary.
pub const FT_ERROR_PANIC: i32 = -7;
/// A ledger, or one of its sessions, cannot be opened or reloaded.
pub const FT_ERROR_LEDGER: i32 = -8;

/// Room for any limit's name and its zero byte.
pub const FT_NAME_CAPACITY: usize = 65;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failing call failed. It is never null, and lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn ft_last_error() -> *const c_char {
    LAST_ERROR.try_with(|error| error.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// `Err` is any status but `FT_OK`.
pub(crate) type Outcome<T = ()> = Result<T, i32>;

#[cold]
pub(crate) fn fail(status: i32, why: impl Display) -> i32 {
    let text = CString::new(why.to_string().replace('\0', "\\0")).unwrap_or_default();
    // A thread that is exiting has nowhere to keep the message.
    LAST_ERROR.try_with(|error| error.replace(text)).ok();
    status
}

#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Outcome) -> i32 {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(outcome) => outcome.err().unwrap_or(FT_OK),
        Err(_) => fail(FT_ERROR_PANIC, "a bug in fix-throttle caused a panic"),
    }
}

#[inline(always)]
pub(crate) fn need<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| null(name))
}

#[cold]
#[inline(never)]
fn null(name: &str) -> i32 {
    fail(FT_ERROR_NULL, format_args!("{name} is null"))
}

pub(crate) fn no_such_limit(name: &str) -> i32 {
    fail(FT_ERROR_ARGUMENT, format_args!("there is no limit {name:?}"))
}

/// Sets `*out` to a new handle, or to null if there is none.
pub(crate) fn create<T>(out: Option<&mut MaybeUninit<*mut T>>, make: impl FnOnce() -> Outcome<T>) -> i32 {
    guard(|| {
        let out = need(out, "out")?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// Sets `*out` to an answer.
#[inline(always)]
pub(crate) fn answer<T>(out: Option<&mut MaybeUninit<T>>, ask: impl FnOnce() -> Outcome<T>) -> i32 {
    guard(|| {
        need(out, "out")?.write(ask()?);
        Ok(())
    })
}

/// As [`answer`], for a struct of `u64` fields that has `size` bytes in the caller's version.
///
/// # Safety
/// `out` is null, or has room for `size` bytes.
pub(crate) unsafe fn answer_sized<T>(out: *mut T, size: usize, ask: impl FnOnce() -> Outcome<T>) -> i32 {
    guard(|| {
        let out = need(NonNull::new(out), "out")?.cast::<u8>();
        if size == 0 || size > isize::MAX as usize || !size.is_multiple_of(size_of::<u64>()) {
            return Err(fail(FT_ERROR_ARGUMENT, format_args!("{size} is not the size of such a struct")));
        }
        let answer = ask()?;
        // SAFETY: the caller's promise. No more is read than `answer` has, and it is ours, so they do
        // not overlap.
        unsafe {
            out.write_bytes(0, size);
            out.copy_from_nonoverlapping(NonNull::from(&answer).cast(), size.min(size_of::<T>()));
        }
        Ok(())
    })
}

/// # Safety
/// `pointer` is null, or text that ends in a zero byte and outlives `'a`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    // SAFETY: the caller's promise, and it is not null.
    let text = need((!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }), name)?;
    text.to_str().map_err(|error| fail(FT_ERROR_ARGUMENT, format_args!("{name} is not UTF-8: {error}")))
}

/// As [`text`], where null means none.
///
/// # Safety
/// As for [`text`].
pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Outcome<Option<&'a str>> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { text(pointer, name) }).transpose()
}

/// # Safety
/// `pointer` is null, or `length` bytes that outlive `'a`.
#[inline]
pub(crate) unsafe fn bytes<'a>(pointer: *const u8, length: usize) -> Outcome<&'a [u8]> {
    if length > isize::MAX as usize {
        return Err(fail(FT_ERROR_ARGUMENT, "length is negative"));
    }
    // SAFETY: the caller's promise, and it is not null.
    need((!pointer.is_null()).then(|| unsafe { std::slice::from_raw_parts(pointer, length) }), "bytes")
}

/// # Safety
/// `buffer` is null, or has room for `capacity` bytes.
pub(crate) unsafe fn copy_out(source: &[u8], buffer: *mut u8, capacity: usize) -> Outcome {
    if source.len() > capacity {
        return Err(fail(
            FT_ERROR_BUFFER,
            format_args!("the buffer has {capacity} bytes and needs {}", source.len()),
        ));
    }
    let buffer = need(NonNull::new(buffer), "buffer")?;
    // SAFETY: the caller's promise and the two checks above. `source` is ours, so they do not overlap.
    unsafe { buffer.as_ptr().copy_from_nonoverlapping(source.as_ptr(), source.len()) };
    Ok(())
}

/// Copies a limit's name and a zero byte, without allocating.
///
/// # Safety
/// As for [`copy_out`].
pub(crate) unsafe fn copy_name(name: &str, buffer: *mut c_char, capacity: usize) -> Outcome {
    let mut ended = [0; FT_NAME_CAPACITY];
    ended[..name.len()].copy_from_slice(name.as_bytes());
    // SAFETY: the caller's promise.
    unsafe { copy_out(&ended[..=name.len()], buffer.cast(), capacity) }
}

#[test]
fn a_panic_stops_at_the_boundary() {
    assert_eq!(guard(|| panic!("a bug")), FT_ERROR_PANIC);
    // SAFETY: it returns text that lasts until the next failure.
    assert!(unsafe { text(ft_last_error(), "error") }.unwrap().contains("panic"));
}
