//! Words of memory that are this process's own, or mapped from a file.
//!
//! All state that outlives a process or is shared with another is such words. They are only ever touched
//! through atomics, so no content and no other process's write is undefined behaviour.
#![allow(unsafe_code)]

use crate::sync::AtomicU64;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

/// A reference that keeps the memory it points into alive. A clone points to the same memory.
pub(crate) struct Memory<T: ?Sized> {
    value: NonNull<T>,
    owner: Arc<Box<dyn Send + Sync>>,
}

pub(crate) type Words = Memory<[AtomicU64]>;

/// The words in a padded cache line. Words that different threads write go in different ones.
pub(crate) const LINE: usize = 16;

// SAFETY: it is a `&T` and an `Arc` of something `Send + Sync`.
unsafe impl<T: ?Sized + Sync> Send for Memory<T> {}
// SAFETY: the same.
unsafe impl<T: ?Sized + Sync> Sync for Memory<T> {}

impl Words {
    /// Private words that are all 0, starting on a line.
    pub(crate) fn zeroed(length: usize) -> Self {
        Self::aligned((0..length + LINE).map(|_| AtomicU64::new(0)).collect())
    }

    /// The same, but as in a sparse file, a page takes no memory until it is written.
    pub(crate) fn sparse(length: usize) -> Self {
        // The allocator gives zeros without writing them, and an optimized build converts them in place.
        Self::aligned(vec![0; length + LINE].into_iter().map(AtomicU64::new).collect())
    }

    fn aligned(words: Vec<AtomicU64>) -> Self {
        let (start, length) = (words.as_ptr().align_offset(8 * LINE).min(LINE), words.len() - LINE);
        // Moving the `Vec` does not move its elements.
        Self { value: NonNull::from(&words[start..start + length]), owner: Arc::new(Box::new(words)) }
    }

    /// The whole words of a file that is open for reading and writing.
    #[cfg(target_os = "linux")]
    pub(crate) fn mapped(file: &std::fs::File) -> std::io::Result<Self> {
        Self::of_map(memmap2::MmapRaw::map_raw(file)?)
    }

    /// The same of a file that is open only for reading. They follow the file for as long as nothing is stored.
    #[cfg(target_os = "linux")]
    pub(crate) fn viewed(file: &std::fs::File) -> std::io::Result<Self> {
        // An atomic may be loaded with any ordering only from memory that could be written, hence copy on write.
        // SAFETY: the map is never borrowed as bytes, so it does not matter that others change the file.
        Self::of_map(unsafe { memmap2::MmapOptions::new().no_reserve_swap().map_copy(file) }?.into())
    }

    #[cfg(target_os = "linux")]
    fn of_map(map: memmap2::MmapRaw) -> std::io::Result<Self> {
        let words =
            std::ptr::slice_from_raw_parts_mut(map.as_mut_ptr().cast(), map.len() / size_of::<AtomicU64>());
        // A mapping starts on a page, and any bits are a valid `AtomicU64`.
        let value = NonNull::new(words).ok_or(std::io::ErrorKind::AddrNotAvailable)?;
        Ok(Self { value, owner: Arc::new(Box::new(map)) })
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        self.map(|words| &words[range])
    }

    /// Splits off the first `length` words, and keeps the rest.
    pub(crate) fn take(&mut self, length: usize) -> Self {
        let taken = self.slice(0..length);
        *self = self.slice(length..self.len());
        taken
    }

    pub(crate) fn take_array<const N: usize>(&mut self) -> Memory<[AtomicU64; N]> {
        self.take(N).map(|words| &words.as_chunks().0[0])
    }
}

impl<T: ?Sized> Memory<T> {
    /// A part of this memory.
    pub(crate) fn map<U: ?Sized>(&self, part: impl for<'a> FnOnce(&'a T) -> &'a U) -> Memory<U> {
        Memory { value: NonNull::from(part(self)), owner: self.owner.clone() }
    }
}

impl<T: ?Sized> Deref for Memory<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: `value` points into what `owner` keeps alive and in place, and nothing borrows that mutably.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> Clone for Memory<T> {
    fn clone(&self) -> Self {
        Self { value: self.value, owner: self.owner.clone() }
    }
}

/// Starts to fetch the cache line that `value` begins in, without waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    let address = std::ptr::from_ref(value);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it neither faults nor changes memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the same.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    // Other processors get no hint.
    let _ = address;
}

/// Sleeping until a word changes, whichever process changes it. Only its low half is looked at.
#[cfg(target_os = "linux")]
pub(crate) mod changes {
    use crate::sync::AtomicU64;
    use rustix::thread::futex::{self, Flags, Timespec};
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    /// It can also return for no reason.
    pub(crate) fn sleep_while(word: &AtomicU64, seen: u64, most: Duration) {
        futex::wait(low_half(word), Flags::empty(), seen as u32, Timespec::try_from(most).ok().as_ref()).ok();
    }

    pub(crate) fn wake_sleepers(word: &AtomicU64) {
        futex::wake(low_half(word), Flags::empty(), i32::MAX.cast_unsigned()).ok();
    }

    fn low_half(word: &AtomicU64) -> &AtomicU32 {
        // SAFETY: it lies inside the word and is aligned. Only the kernel reads through it.
        unsafe { &*std::ptr::from_ref(word).cast::<AtomicU32>().add(cfg!(target_endian = "big").into()) }
    }
}

/// Elsewhere a sleeper looks again each millisecond.
#[cfg(not(target_os = "linux"))]
pub(crate) mod changes {
    use crate::sync::AtomicU64;
    use std::time::Duration;

    pub(crate) fn sleep_while(_: &AtomicU64, _: u64, most: Duration) {
        std::thread::sleep(most.min(Duration::from_millis(1)));
    }

    pub(crate) fn wake_sleepers(_: &AtomicU64) {}
}
