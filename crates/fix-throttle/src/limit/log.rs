//! A limit's latest bookings: written by the owner, readable from any thread.
//!
//! Entries are numbered from 0 and overwrite the oldest. The owner never waits for a reader; a reader
//! checks afterwards that what it used was not overwritten, and otherwise reads again.

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Arc, AtomicU64, fence, yield_now};
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) at_ns: u64,
    /// A window's running total of units, this booking included, or a bucket's deficit.
    pub(super) value: u64,
}

struct Slot([AtomicU64; 2]);

impl Slot {
    fn get(&self) -> Entry {
        Entry { at_ns: self.0[0].load(Relaxed), value: self.0[1].load(Relaxed) }
    }

    #[inline]
    fn set(&self, entry: Entry) {
        self.0[0].store(entry.at_ns, Relaxed);
        self.0[1].store(entry.value, Relaxed);
    }
}

pub(crate) struct Ring {
    /// Entry `n` is in slot `n % len`.
    slots: Box<[Slot]>,
    /// No entry before this one was ever in this ring.
    start: AtomicU64,
    /// One past the newest entry.
    end: AtomicU64,
    /// A window's running total up to which units are free, whatever their age.
    pub(super) freed: AtomicU64,
    /// The address of the ring that this one began as a copy of, or 0.
    copied_from: usize,
}

impl Ring {
    /// A ring that keeps `entries`, filled from the one it will replace so that the owner has only
    /// the latest few left to copy.
    pub(crate) fn new(entries: usize, predecessor: Option<&Self>) -> Self {
        // One more slot for the entry before the oldest that counts, and one being overwritten.
        // They are not zeroed, so that every page is mapped now and not during a booking.
        let slots = (0..entries + 2).map(|_| Slot([(); 2].map(|()| AtomicU64::new(u64::MAX)))).collect();
        let [start, end, freed] = [(); 3].map(|()| AtomicU64::new(0));
        let ring = Self { slots, start, end, freed, copied_from: predecessor.map_or(0, Self::address) };
        if let Some(old) = predecessor {
            let end = old.published_end();
            // What the owner overwrites meanwhile is garbage here, and older than it will ever read.
            ring.copy(old, old.oldest(end).max(ring.oldest(end))..end);
            ring.end.store(end, Relaxed);
        }
        ring
    }

    /// How many entries it keeps.
    pub(crate) fn entries(&self) -> usize {
        self.slots.len() - 2
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn len(&self) -> u64 {
        self.slots.len() as u64
    }

    fn index(&self, number: u64) -> usize {
        (number % self.len()) as usize
    }

    /// The oldest entry still held when `end` entries have been written.
    fn oldest(&self, end: u64) -> u64 {
        self.start.load(Relaxed).max(end.saturating_sub(self.len()))
    }

    fn reset(&self, numbers: Range<u64>) {
        self.start.store(numbers.start, Relaxed);
        self.end.store(numbers.end, Relaxed);
    }

    fn published_end(&self) -> u64 {
        // Acquire: pairs with the store in `Log::push`, so that the entries before it are visible.
        self.end.load(Acquire)
    }

    pub(super) fn get(&self, number: u64) -> Entry {
        self.slots[self.index(number)].get()
    }

    fn copy(&self, source: &Self, numbers: Range<u64>) {
        let from = source.slots.iter().cycle().skip(source.index(numbers.start));
        let to = self.slots.iter().cycle().skip(self.index(numbers.start));
        numbers.zip(from.zip(to)).for_each(|(_, (from, to))| to.set(from.get()));
    }

    /// The first of `numbers` whose entry passes `test`, or their end. Later entries must pass too.
    /// It takes time logarithmic in the distance from their start.
    pub(super) fn first(&self, numbers: Range<u64>, test: impl Fn(Entry) -> bool) -> u64 {
        let (mut low, mut high, mut stride) = (numbers.start, numbers.end, 0);
        while low < high {
            let probe = low + stride.min((high - low) / 2);
            if test(self.get(probe)) {
                high = probe;
            } else {
                low = probe + 1;
                stride = stride.saturating_mul(2) | 1;
            }
        }
        low
    }

    /// Runs `look` on the entries held, of which there is at least one, until it sees a true picture.
    /// `look` returns the oldest entry that its answer rests on, and the answer.
    pub(super) fn read<T>(&self, look: impl Fn(Range<u64>) -> (u64, T)) -> T {
        loop {
            let end = self.published_end();
            let (oldest_used, answer) = look(self.oldest(end + 1)..end);
            // Acquire: pairs with the fence in `Log::push`. Had we seen any part of an overwrite, we
            // now see the `end` that came before it.
            fence(Acquire);
            if oldest_used >= self.oldest(self.end.load(Relaxed) + 1) {
                return answer;
            }
            yield_now();
        }
    }
}

/// The owner's pen on a ring.
pub(super) struct Log {
    pub(super) ring: Arc<Ring>,
    /// The entry in slot 0 on the present lap, so that a push finds its slot without dividing.
    lap_start: u64,
}

impl Log {
    /// Writes nothing, since the ring may still be in use under the previous config.
    pub(super) fn new(ring: Arc<Ring>) -> Self {
        Self { ring, lap_start: 0 }
    }

    /// The entries held.
    pub(super) fn numbers(&self) -> Range<u64> {
        let end = self.ring.end.load(Relaxed);
        self.ring.oldest(end)..end
    }

    #[inline]
    pub(super) fn push(&mut self, entry: Entry) {
        let ring = &*self.ring;
        let end = ring.end.load(Relaxed);
        let slot = ring.slots.get((end - self.lap_start) as usize).unwrap_or_else(|| {
            std::hint::cold_path();
            self.lap_start = end;
            &ring.slots[0]
        });
        // Release: pairs with the fence in `Ring::read`.
        fence(Release);
        slot.set(entry);
        // Release: pairs with `Ring::published_end`.
        ring.end.store(end + 1, Release);
    }

    /// Empties a ring that readers cannot see yet.
    pub(super) fn clear(&mut self) {
        self.ring.reset(0..0);
    }

    /// Goes on where `old` stops, with as many of its entries as fit.
    pub(super) fn continue_from(&mut self, old: &Self) {
        let (ring, Range { start, end }) = (&*self.ring, old.numbers());
        if ring.address() != old.ring.address() {
            let start = start.max(end.saturating_sub(ring.len()));
            let copied = if ring.copied_from == old.ring.address() { ring.end.load(Relaxed) } else { 0 };
            ring.copy(&old.ring, start.max(copied)..end);
            ring.reset(start..end);
        }
        self.lap_start = end - ring.index(end) as u64;
    }
}

#[test]
fn a_search_takes_steps_logarithmic_in_the_distance() {
    let mut log = Log::new(Arc::new(Ring::new(100_000, None)));
    (0..100_000).for_each(|value| log.push(Entry { at_ns: 0, value }));
    for (wanted, most_probes) in [(0, 1), (5, 6), (70_000, 34), (100_000, 34)] {
        let probes = std::cell::Cell::new(0);
        let found = log.ring.first(log.numbers(), |entry| {
            probes.update(|count| count + 1);
            entry.value >= wanted
        });
        assert!(found == wanted && probes.get() <= most_probes, "{found} after {probes:?}");
    }
}
