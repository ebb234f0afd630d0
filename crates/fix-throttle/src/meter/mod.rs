//! One limit's arithmetic, a file for each kind. Time is an argument: it starts at `EPOCH_NS` or a
//! restored history before that, and never goes backwards.

mod bucket;
mod history;
mod layout;
mod loan;
mod margin_bucket;
mod peaks;
mod pool;
mod refill;
mod roster;
mod seated;
mod shape;
mod shared_rule;
mod table;
mod terms;
mod window;

pub use bucket::Bucket;
pub use loan::StoreHealth;
pub(crate) use peaks::Peaks;
pub(crate) use pool::{ClaimWord, Pool};
pub(crate) use roster::Roster;
pub(crate) use seated::{Layout, Seated};
pub(crate) use shape::{Kind, Shape, Sort};
pub(crate) use shared_rule::SharedRule;
pub(crate) use table::{Room, Table};
pub use terms::Terms;

use crate::memory::Words;
use crate::message::Key;
use crate::units::bounds::{MOST_IN_TRANSIT, NEVER};
use history::History;
use margin_bucket::MarginBucket;
use window::Window;

/// A time, and what to add to it to get the calendar's.
#[derive(Clone, Copy)]
pub(crate) struct Now {
    pub(crate) ns: u64,
    pub(crate) calendar_offset_ns: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Booking {
    pub(crate) at_ns: u64,
    pub(crate) units: u64,
}

impl Booking {
    /// What is left of `allowed` units in a window beside the `coming` bookings, or else the time of the last of
    /// them that has to leave it.
    fn left_of(allowed: u64, coming: [Self; 2]) -> Result<u64, u64> {
        coming
            .iter()
            .rev()
            .try_fold(allowed, |left, booking| left.checked_sub(booking.units).ok_or(booking.at_ns))
    }
}

/// A meter's state, to outlive the process.
pub(crate) struct Saved {
    /// A window's units in use, or the credit that a bucket is missing apart from `bookings`.
    pub(crate) used: u64,
    /// What a window holds or a bucket has in transit, oldest first.
    pub(crate) bookings: Vec<Booking>,
}

/// What has been booked against one limit. A clone reads the same memory from any thread, with `used`.
#[derive(Clone)]
#[repr(u8)]
pub(crate) enum Meter {
    Window(Window),
    Bucket(MarginBucket),
    /// Either kind, spent by several sessions. It counts what they hold too.
    Shared(Box<Pool>),
    /// Any kind, with a count for each key, of one session or several. It also counts what they hold.
    Table(Box<Table>),
}

impl Meter {
    /// The bookings that a meter of this shape must keep.
    pub(crate) fn capacity_for(shape: &Shape) -> u64 {
        match (shape.is_bucket(), shape.margin_ns) {
            (false, _) => shape.size,
            // The newest would do, but for the recent peak.
            (true, 0) => shape.size.min(MOST_IN_TRANSIT),
            // Refunds, resends and admin messages let many bursts into a margin, however small the bucket.
            (true, _) => MOST_IN_TRANSIT,
        }
    }

    /// The memory for a meter of this shape. A window may keep more bookings than it needs.
    pub(crate) fn words(shape: &Shape, capacity: u64) -> usize {
        if shape.is_bucket() { History::<3>::words(capacity) } else { History::<2>::words(capacity) }
    }

    /// An unused meter, in as many words as [`Self::words`] asks for.
    pub(crate) fn new(shape: &Shape, words: &Words) -> Self {
        let mut meter = Self::reading(shape, words);
        match &mut meter {
            Self::Window(window) => window.history.clear(),
            Self::Bucket(bucket) => bucket.history.clear(),
            _ => {}
        }
        meter
    }

    /// A meter that only reads `words`, which an owner may be writing.
    pub(crate) fn reading(shape: &Shape, words: &Words) -> Self {
        if shape.is_bucket() {
            Self::Bucket(MarginBucket::new(shape, words))
        } else {
            Self::Window(Window::new(shape, words))
        }
    }

    /// The meter that its last owner left in `words`. `None` if they are damaged.
    pub(crate) fn open(shape: &Shape, words: &Words, now_ns: u64) -> Option<Self> {
        fn resume<const WORDS: usize>(history: &mut History<WORDS>, is_bucket: bool, now_ns: u64) -> bool {
            history.resume();
            let is_sound = history.is_sound(is_bucket);
            history.end_by(now_ns);
            is_sound
        }
        let mut meter = Self::reading(shape, words);
        let is_sound = match &mut meter {
            Self::Window(window) => resume(&mut window.history, false, now_ns),
            Self::Bucket(bucket) => resume(&mut bucket.history, true, now_ns),
            _ => true,
        };
        is_sound.then_some(meter)
    }

    #[inline(always)]
    pub(crate) fn pool(&self) -> Option<&Pool> {
        if let Self::Shared(pool) = self { Some(pool) } else { None }
    }

    #[inline(always)]
    pub(crate) fn table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    /// A meter that has one has memory of its own, and knows what is held.
    #[inline]
    pub(crate) fn roster(&self) -> Option<&Roster> {
        match self {
            Self::Shared(pool) => Some(&pool.roster),
            Self::Table(table) => Some(table.roster()),
            _ => None,
        }
    }

    /// Whether the sessions of a ledger spend it together.
    pub(crate) fn is_shared(&self) -> bool {
        self.pool().is_some() || self.table().is_some_and(Table::is_shared)
    }

    /// Reads its roster's rule again.
    pub(crate) fn refresh(&mut self) {
        match self {
            Self::Shared(pool) => drop(pool.roster.refresh()),
            Self::Table(table) => drop(table.refresh()),
            _ => {}
        }
    }

    /// The bookings that a window of one session can keep; otherwise 0.
    pub(crate) fn window_capacity(&self) -> u64 {
        if let Self::Window(window) = self { window.history.capacity() } else { 0 }
    }

    /// All units that a meter of one session has ever booked. It may wrap, and starts afresh in a reload.
    /// For the owner only.
    pub(crate) fn total(&self) -> u64 {
        match self {
            Self::Window(window) => window.history.newest().total,
            Self::Bucket(bucket) => bucket.history.newest().total,
            _ => 0,
        }
    }

    /// Starts a new meter with `units` spent, up to its size. One with a roster is started by whoever creates it.
    pub(crate) fn start_used(&mut self, units: u64, now_ns: u64) {
        match self {
            Self::Window(window) if units > 0 => window.book(units, now_ns),
            Self::Bucket(bucket) => bucket.start_used(units, now_ns),
            _ => {}
        }
    }

    /// Books `units` that were admitted, from 1 to `Shape::most_booked`, whether or not they fit.
    #[inline(always)]
    pub(crate) fn book(&mut self, units: u64, now_ns: u64) {
        match self {
            Self::Window(window) => window.book(units, now_ns),
            Self::Bucket(bucket) => bucket.book(units, now_ns),
            _ => self.book_what_is_held(now_ns),
        }
    }

    /// It stands apart so that the two plain kinds are told from the rest by compares, and not by a jump table.
    #[inline(never)]
    fn book_what_is_held(&mut self, now_ns: u64) {
        match self {
            Self::Shared(pool) => pool.book(now_ns),
            Self::Table(table) => table.book(now_ns),
            _ => {}
        }
    }

    /// Books `units` that it never admitted. For a table, see [`Table::add_use`].
    pub(crate) fn book_extra(&mut self, units: u64, now_ns: u64) {
        match self {
            _ if units == 0 => {}
            Self::Shared(pool) => pool.book_extra(units, now_ns),
            _ => self.book(units, now_ns),
        }
    }

    /// The units in use. Messages that are never refused can take that past the size. For a table it is those of
    /// the fullest key, which takes a look at all.
    pub(crate) fn used(&self, now_ns: u64) -> u64 {
        match self {
            Self::Window(window) => window.used(now_ns),
            Self::Bucket(bucket) => bucket.used(now_ns),
            Self::Shared(pool) => pool.used(now_ns),
            Self::Table(table) => table.survey(now_ns).fullest.1,
        }
    }

    /// [`Self::used`] for a display. Where a window has more bookings than it keeps, this errs low and that high.
    pub(crate) fn shown_use(&self, now_ns: u64) -> u64 {
        match self {
            Self::Window(window) => window.shown_use(now_ns),
            Self::Shared(pool) => pool.shown_use(now_ns),
            _ => self.used(now_ns),
        }
    }

    /// The number that its next booking will have; 0 if it has a roster.
    pub(crate) fn next_number(&self) -> u64 {
        match self {
            Self::Window(window) => window.history.numbers().end,
            Self::Bucket(bucket) => bucket.history.numbers().end,
            _ => 0,
        }
    }

    /// Notes the use just after each of up to `most` bookings, from number `from` on. One with a roster notes its own.
    pub(crate) fn note_past_use(&self, from: u64, most: u64, peaks: &Peaks) {
        match self {
            Self::Window(window) => window.past_use(from, most).for_each(|at| peaks.note(at.units, at.at_ns)),
            Self::Bucket(bucket) => bucket.past_use(from, most).for_each(|at| peaks.note(at.units, at.at_ns)),
            _ => {}
        }
    }

    /// The first moment from the last of the `coming` bookings when no more than `allowed` units are in use.
    /// The first of those is what is held, booked now. Both may be empty. For a table, see [`Table::ready_ns`].
    pub(crate) fn ready_ns(&self, allowed: Option<u64>, coming: [Booking; 2]) -> u64 {
        match (self, allowed) {
            (_, None) | (Self::Table(_), _) => NEVER,
            (Self::Window(window), Some(allowed)) => window.ready_ns(allowed, coming, coming[1].at_ns),
            (Self::Bucket(bucket), Some(allowed)) => bucket.ready_ns(allowed, coming, coming[1].at_ns),
            (Self::Shared(pool), Some(allowed)) => pool.ready_ns(allowed, coming[1], coming[0].at_ns),
        }
    }

    /// Only a table looks at `key`.
    pub(crate) fn refund(&mut self, key: Key, units: u64, now_ns: u64) {
        match self {
            Self::Window(window) => window.refund(units, now_ns),
            Self::Bucket(bucket) => bucket.refund(units, now_ns),
            Self::Shared(pool) => pool.refund(units, now_ns),
            Self::Table(table) => table.refund(key, units, now_ns),
        }
    }

    /// Does the part of [`Self::continue_from`] that grows with a window. Any thread may.
    pub(crate) fn copy_ahead(&mut self, old: &Self) {
        if let (Self::Window(window), Self::Window(old)) = (self, old) {
            window.history.copy_from(&old.history);
        }
    }

    /// Makes a new meter go on from another of its kind. One with a roster is the same one still.
    pub(crate) fn continue_from(&mut self, old: &Self, now_ns: u64) {
        match (self, old) {
            (Self::Window(window), Self::Window(old)) => window.continue_from(old, now_ns),
            (Self::Bucket(bucket), Self::Bucket(old)) => bucket.continue_from(old, now_ns),
            _ => {}
        }
    }

    /// For a table, see [`Table::save`].
    pub(crate) fn save(&self, now_ns: u64) -> Saved {
        match self {
            Self::Window(window) => window.save(now_ns),
            Self::Bucket(bucket) => bucket.save(now_ns),
            // All that is in use counts as just booked.
            Self::Shared(_) | Self::Table(_) => {
                let units = self.used(now_ns);
                let bookings = Vec::from_iter((units > 0).then_some(Booking { at_ns: now_ns, units }));
                Saved {
                    used: if self.roster().is_some_and(|roster| roster.rule.shape.is_bucket()) {
                        0
                    } else {
                        units
                    },
                    bookings,
                }
            }
        }
    }

    /// A meter in the state that was saved at `then_ns`.
    pub(crate) fn restore(shape: &Shape, saved: &Saved, then_ns: u64) -> Self {
        let capacity =
            if shape.is_bucket() { Self::capacity_for(shape) } else { saved.bookings.len() as u64 };
        let mut meter = Self::new(shape, &Words::zeroed(Self::words(shape, capacity)));
        match &mut meter {
            Self::Window(window) => window.restore(saved),
            Self::Bucket(bucket) => bucket.start(saved.used, saved.bookings.iter().copied(), then_ns),
            _ => {}
        }
        meter
    }
}
