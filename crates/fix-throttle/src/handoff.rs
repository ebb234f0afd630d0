//! Hands a value and a halt flag from one writer to one owner. Neither side ever waits.
//!
//! It is a triple buffer. Writer and owner each hold one of three slots, and trade it for the one in
//! the middle with a single swap. The owner leaves the value it replaces in its slot, so only the
//! writer drops values. A separate signal word tells the owner, in one load, that there is news.
#![allow(unsafe_code)]

use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{Arc, AtomicU64, UnsafeCell};
use crossbeam_utils::CachePadded;

/// In `middle`: the owner has not seen this slot's value.
const FRESH: u64 = 4;
/// In `signal`: the halt flag. The bits above it count the values sent.
const HALTED: u64 = 1;

struct Shared<T> {
    /// Only the writer stores to it, and rarely, so it stays in the owner's cache.
    signal: CachePadded<AtomicU64>,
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

pub(crate) struct Writer<T> {
    holder: Holder<T>,
    signal: u64,
}

/// The owner's side, less the part that every verdict reads.
pub(crate) struct Inbox<T>(Holder<T>);

/// The owner's view of the signal.
pub(crate) struct Signal<T> {
    shared: Arc<Shared<T>>,
    seen: u64,
}

pub(crate) fn channel<T>(halted: bool) -> (Writer<T>, Inbox<T>, Signal<T>) {
    let signal = u64::from(halted);
    let shared = Arc::new(Shared {
        signal: CachePadded::new(AtomicU64::new(signal)),
        middle: AtomicU64::new(2),
        slots: [(); 3].map(|()| UnsafeCell::new(None)),
    });
    let holder = |index| Holder { shared: shared.clone(), index };
    (Writer { holder: holder(0), signal }, Inbox(holder(1)), Signal { shared, seen: signal })
}

impl<T> Writer<T> {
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
        self.holder.shared.signal.swap(signal, Release);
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

impl<T> Signal<T> {
    /// Whether nothing has changed since `acknowledge`.
    #[inline]
    pub(crate) fn is_quiet(&self) -> bool {
        self.shared.signal.load(Relaxed) == self.seen
    }

    /// Takes note of the signal. Look in the inbox afterwards.
    pub(crate) fn acknowledge(&mut self) {
        // Acquire: pairs with `raise`.
        self.seen = self.shared.signal.load(Acquire);
    }

    /// The halt flag as last acknowledged.
    pub(crate) fn is_halted(&self) -> bool {
        self.seen & HALTED != 0
    }
}
