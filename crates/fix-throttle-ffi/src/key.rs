//! Keys, for limits with `per`.

use crate::edge::*;
use fix_throttle::{Key, Message};
use std::ffi::c_char;
use std::mem::MaybeUninit;

/// The most tags that a config counts by, and so the most keys that a message needs.
pub const FT_MOST_KEYS: usize = 2;

/// One value of one tag, from `ft_key`. It is plain data, good for any throttle in any process. All zero is no key.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct FtKey {
    /// Opaque.
    pub words: [u64; 2],
}

/// Makes the key for `length` bytes of a tag's value, such as a symbol. Make it once and keep it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_key(
    tag: u32,
    value: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<FtKey>>,
) -> i32 {
    // SAFETY: the header's contract.
    answer(out, || Ok(FtKey { words: Key::new(tag, unsafe { bytes(value.cast(), length) }?).to_words() }))
}

pub(crate) fn or_none(key: Option<&FtKey>) -> Key {
    key.map_or(Key::NONE, |key| Key::from_words(key.words))
}

/// # Safety
/// `keys` is null, or points to `count` keys.
#[inline]
pub(crate) unsafe fn with_keys(message: Message, keys: *const FtKey, count: usize) -> Outcome<Message> {
    if count > FT_MOST_KEYS {
        return Err(fail(FT_ERROR_ARGUMENT, format_args!("{count} keys: the most is {FT_MOST_KEYS}")));
    }
    (0..count).try_fold(message, |message, index| {
        // SAFETY: the caller's promise. If `keys` is null, the first turn ends the loop.
        let key = need(unsafe { keys.wrapping_add(index).as_ref() }, "keys")?;
        Ok(message.with_key(Key::from_words(key.words)))
    })
}
