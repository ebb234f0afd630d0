//! Hands a value and a halt flag from one writer to one owner. Neither side ever waits.
//!
//! It is a triple buffer. Writer and owner each hold one of three slots, and trade it for the one in
//! the middle with a single swap. The owner leaves the value it replaces in its slot, so only the
//! writer drops values.
//!
//! A signal word tells the owner, in one load, that there is news. It shares a cache line with the
//! owner's own hot state, so that a verdict from cold caches waits for memory once and not twice.
#![allow(unsafe_code)]

use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{Arc, AtomicU64, UnsafeCell};
use crossbeam_utils::CachePadded;
use std::ops::{Deref, DerefMut};

/// In `middle`: the owner has not seen this slot's value.
const FRESH: u64 = 4;
/// In `signal`: the halt flag. The bits above it count the values sent.
const HALTED: u64 = 1;

struct Shared<T> {
    /// The index of the slot that neither side holds, and `FRESH`.
    middle: AtomicU64,
    slots: [UnsafeCell<Option<T>>; 3],
}

// SAFETY: a slot is only touched by the side that holds its index, and an index changes hands through
// `middle` with release and acquire. Values move between threads, hence `Send`.
unsafe impl<T: Send> Sync for Shared<T> {}

/// One side's hold on a slot.
struct Holder<T> {
    shared: Arc<Shared<T>>,
    /// Differs from the other side's and from the middle's.
    index: u64,
}

impl<T> Holder<T> {
    fn with_slot<R>(&mut self, access: impl FnOnce(&mut Option<T>) -> R) -> R {
        // SAFETY: this side alone holds `index`, and `&mut self` keeps it from trading it meanwhile.
        self.shared.slots[self.index as usize].with_mut(|slot| access(unsafe { &mut *slot }))
    }

    /// Trades slots with the middle, and returns whether the one received was fresh.
    fn trade(&mut self, mark: u64) -> bool {
        // Release gives up our writes to the old slot, and Acquire takes over the other side's writes
        // to the new one. Each pairs with the other side's call of this same swap.
        let middle = self.shared.middle.swap(self.index | mark, AcqRel);
        self.index = middle & !FRESH;
        middle & FRESH != 0
    }
}

#[repr(C)]
struct Line<H> {
    /// Only the writer stores to it, and rarely, so the line stays in the owner's cache.
    signal: AtomicU64,
    /// The signal as last acknowledged, and the hot state. Only the one `Owned` touches them.
    own: std::cell::UnsafeCell<Own<H>>,
}

#[repr(C)]
struct Own<H> {
    seen: u64,
    hot: H,
}

// SAFETY: only `Owned` reaches into the cell, under the usual borrow rules. `H` may be dropped by
// either side, hence `Send`, and shared through `&Owned`, hence `Sync`.
unsafe impl<H: Send + Sync> Sync for Line<H> {}

pub(crate) struct Writer<T, H> {
    holder: Holder<T>,
    line: Arc<CachePadded<Line<H>>>,
    signal: u64,
}

/// Where the owner collects values.
pub(crate) struct Inbox<T>(Holder<T>);

/// The owner's hot state `H`, at the start of a cache-padded line beside the signal. It is not `Clone`.
pub(crate) struct Owned<H>(Arc<CachePadded<Line<H>>>);

pub(crate) fn channel<T, H>(hot: H, halted: bool) -> (Writer<T, H>, Inbox<T>, Owned<H>) {
    let signal = u64::from(halted);
    let line = Arc::new(CachePadded::new(Line {
        signal: AtomicU64::new(signal),
        own: Own { seen: signal, hot }.into(),
    }));
    let shared =
        Arc::new(Shared { middle: AtomicU64::new(2), slots: [(); 3].map(|()| UnsafeCell::new(None)) });
    let holder = |index| Holder { shared: shared.clone(), index };
    (Writer { holder: holder(0), line: line.clone(), signal }, Inbox(holder(1)), Owned(line))
}

impl<T, H> Writer<T, H> {
    /// Sends `value`. Returns the value sent before it, if the owner never saw that one.
    pub(crate) fn send(&mut self, value: T) -> Option<T> {
        self.holder.with_slot(|slot| *slot = Some(value));
        let unseen = self.holder.trade(FRESH);
        self.raise(self.signal + 2 * HALTED);
        self.holder.with_slot(Option::take).filter(|_| unseen)
    }

    pub(crate) fn set_halted(&mut self, halted: bool) {
        self.raise(self.signal & !HALTED | u64::from(halted));
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.signal & HALTED != 0
    }

    fn raise(&mut self, signal: u64) {
        self.signal = signal;
        // Release: pairs with `acknowledge`, after which the owner must find the trade made above.
        // A swap, not a store: on x86 a store could still sit in this core's buffer when we return.
        self.line.signal.swap(signal, Release);
    }
}

impl<T> Inbox<T> {
    /// If a value has arrived, lets `adopt` swap it with the one in use.
    pub(crate) fn receive(&mut self, adopt: impl FnOnce(&mut T)) {
        // Only the owner clears `FRESH`, so it is still set at the trade.
        if self.0.shared.middle.load(Relaxed) & FRESH != 0 {
            self.0.trade(0);
            self.0.with_slot(|slot| slot.as_mut().map(adopt));
        }
    }
}

impl<H> Owned<H> {
    /// Where `H` starts in its line.
    pub(crate) const OFFSET: usize = std::mem::offset_of!(Line<H>, own) + std::mem::offset_of!(Own<H>, hot);

    #[inline(always)]
    fn own(&self) -> &Own<H> {
        // SAFETY: there is one `Owned` to a line, and `&self` rules out `own_mut` meanwhile.
        unsafe { &*self.0.own.get() }
    }

    #[inline(always)]
    fn own_mut(&mut self) -> &mut Own<H> {
        // SAFETY: there is one `Owned` to a line, and it is borrowed exclusively.
        unsafe { &mut *self.0.own.get() }
    }

    /// Whether nothing has changed since `acknowledge`.
    #[inline(always)]
    pub(crate) fn is_quiet(&self) -> bool {
        self.0.signal.load(Relaxed) == self.own().seen
    }

    /// Takes note of the signal. Look in the inbox afterwards.
    pub(crate) fn acknowledge(&mut self) {
        // Acquire: pairs with `raise`.
        self.own_mut().seen = self.0.signal.load(Acquire);
    }

    /// The halt flag as last acknowledged.
    pub(crate) fn is_halted(&self) -> bool {
        self.own().seen & HALTED != 0
    }
}

impl<H> Deref for Owned<H> {
    type Target = H;

    #[inline(always)]
    fn deref(&self) -> &H {
        &self.own().hot
    }
}

impl<H> DerefMut for Owned<H> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut H {
        &mut self.own_mut().hot
    }
}
