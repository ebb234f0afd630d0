//! A limit that several sessions spend, in memory that they share.
//!
//! Each session has a *seat*. Its claim is a word in its own cache line, which a verdict takes from with one
//! uncontended atomic. The limit's use is the sum over the seats of what is claimed, held and booked, and
//! nothing else is counted anywhere. So a death between any two steps leaves a sum that is right, or too high
//! by what the dead session had not finished booking.
//!
//! A session claims first and looks second: it adds to its claim, passes a `SeqCst` fence, and sums the seats.
//! Of two that do so at once, at least one sees the other. If the sum is too high it takes back the others'
//! unspent units, and if that is not enough, its own. Nobody waits for anybody.

mod borrowing;
mod bucket;
mod claim;
mod peak;
mod retune;
mod seat;
mod window;

pub(crate) use seat::ClaimWord;

use super::loan::Loan;
use super::roster::Roster;
use super::seated::{Layout, Seated};
use super::shared_rule::SharedRule;
use super::{Booking, Meter, Now};
use crate::memory::{LINE, Memory, Words};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;
use crate::units::bits::ones;
use seat::{Seat, Use};
use std::ops::Range;

// The words at the head of a pool, after its roster.
/// A count of changes, above the units of the reserve that cancels may take from the room for heartbeats.
const RESERVE_LEFT: usize = 0;
/// When a bucket was last refunded. Its seats' bookings say nothing of its use before then.
const REFUNDED_AT: usize = 1;
/// When a bucket will be full, in ticks. It wraps, and has a line to itself.
const FULL_AT: usize = LINE;
const HEAD: usize = 2 * LINE;

/// One session's handle on a pool. A clone is for the same seat, and only one of them may book.
#[derive(Clone)]
pub(crate) struct Pool {
    own: Seat,
    /// A booking tops the claim up when it has fallen below this.
    low_claim: u64,
    pub(crate) roster: Roster,
    head: Memory<[AtomicU64; HEAD]>,
    /// It means nothing unless the rule has terms.
    pub(crate) loan: Loan,
    seats: std::sync::Arc<[Seat]>,
}

impl Pool {
    pub(super) fn seat(layout: &Layout, number: usize) -> Range<usize> {
        layout.seat_among((HEAD + LINE, Seat::words(layout.capacity)), number)
    }

    /// Writes a pool into zeroed words, with no sessions and with `used` units just booked in its first seat.
    pub(crate) fn create(words: &Words, layout: Layout, rule: &SharedRule, used: u64, now_ns: u64) {
        Roster::create(words, rule);
        if let Some(pool) = Self::open(words, layout) {
            pool.head[FULL_AT].store(bucket::ticks(now_ns), Relaxed);
            pool.sit(0, now_ns).book_extra(used, now_ns);
        }
    }

    /// A handle that only reads until it is [seated](Self::sit). `None` if the pool is damaged.
    pub(crate) fn open(words: &Words, layout: Layout) -> Option<Self> {
        let seats: std::sync::Arc<[_]> = (0..layout.seats)
            .map(|number| Seat::new(words.slice(Self::seat(&layout, number)), layout.capacity))
            .collect();
        let mut rest = words.clone();
        let roster = Roster::open(&mut rest, layout.seats, layout.sort)?;
        let (head, loan) = (rest.take_array(), Loan(rest.take_array()));
        Some(Self { own: seats[0].clone(), low_claim: 0, roster, head, loan, seats })
    }

    fn taken(&self) -> impl Iterator<Item = &Seat> + Clone {
        ones(self.roster.taken_seats()).map(|number| &self.seats[number])
    }

    /// A handle for a seat that nobody else can be using. What its last session held counts as sent now.
    pub(crate) fn sit(&self, number: usize, now_ns: u64) -> Self {
        let mut pool = Self { own: self.seats[number].clone(), low_claim: 0, ..self.clone() };
        pool.roster.seat = number;
        if !self.roster.is_taken(number) {
            pool.own.clear();
            pool.roster.take_seat();
        }
        pool.own.history.resume();
        pool.own.history.end_by(now_ns);
        pool.own.take_back(0);
        pool.pay_from_the_loan(now_ns);
        pool.book_up_to(u64::MAX, now_ns);
        pool
    }

    /// The units that this session has admitted and not booked.
    pub(crate) fn held(&self) -> u64 {
        self.own.held()
    }

    /// Makes this handle the one that books, in place of another for its seat. A session whose config no
    /// longer has the limit is no member, and only books what it still holds.
    pub(crate) fn resume(&mut self, is_member: bool, now_ns: u64) {
        self.own.history.resume();
        self.roster.set_member(is_member);
        if is_member { self.top_up(now_ns) } else { self.low_claim = 0 }
    }

    /// Books all that this session holds, and claims more if its claim is low.
    #[inline(never)]
    pub(crate) fn book(&mut self, now_ns: u64) {
        self.pay_from_the_loan(now_ns);
        self.record(self.held(), now_ns);
        if self.roster.rule.shape.is_bucket() {
            self.charge_if_due(now_ns);
        } else {
            self.own.set_charged(self.own.history.newest().total);
        }
        if self.own.unspent() < self.low_claim {
            self.top_up(now_ns);
        }
    }

    /// Books `units` that were never admitted, whether or not they fit. What is held stays held until its write.
    pub(crate) fn book_extra(&mut self, units: u64, now_ns: u64) {
        let forced = self.force(units, now_ns);
        self.book_up_to(forced, now_ns);
    }

    pub(crate) fn book_up_to(&mut self, most: u64, now_ns: u64) {
        self.roster.refresh();
        self.record(self.held().min(most), now_ns);
        if self.roster.rule.shape.is_bucket() {
            self.charge(now_ns);
        }
        self.own.set_charged(self.own.history.newest().total);
    }

    fn count(&self, now_ns: u64) -> Use {
        let seats = self.taken().map(|seat| {
            if self.roster.rule.shape.is_bucket() {
                seat.bucket_use()
            } else {
                seat.window_use(now_ns - self.roster.rule.shape.span_ns())
            }
        });
        let mut sum = seats.fold(Use::default(), |sum, seat| Use {
            booked: sum.booked.saturating_add(seat.booked),
            held: sum.held + seat.held,
            unspent: sum.unspent + seat.unspent,
        });
        if self.roster.rule.shape.is_bucket() {
            sum.booked = self.missing(now_ns);
        }
        sum
    }

    /// The units that all sessions have booked or hold.
    pub(crate) fn used(&self, now_ns: u64) -> u64 {
        let Use { booked, held, .. } = self.count(now_ns);
        booked.saturating_add(held)
    }

    /// The first moment from `next` when no more than `allowed` units are in use, if all that any session
    /// holds is booked at `now_ns`, and then `next`.
    pub(crate) fn ready_ns(&self, allowed: u64, next: Booking, now_ns: u64) -> u64 {
        let Use { booked, held, .. } = self.count(now_ns);
        let coming = [Booking { at_ns: now_ns, units: held }, next];
        match booked.saturating_add(held + next.units) {
            used if used <= allowed => next.at_ns,
            _ if self.roster.rule.shape.is_bucket() => self.bucket_ready_ns(allowed, coming),
            _ => self.window_ready_ns(allowed, coming),
        }
    }

    pub(crate) fn refund(&mut self, units: u64, now_ns: u64) {
        self.own.peaks.note(self.shown_use(now_ns), now_ns);
        if self.roster.rule.shape.is_bucket() {
            self.head[REFUNDED_AT].store(now_ns, Relaxed);
            self.refund_bucket(units, now_ns)
        } else {
            self.refund_window(units, now_ns)
        }
    }
}

impl Seated for Pool {
    fn roster(&self) -> &Roster {
        &self.roster
    }

    fn refresh(&mut self) -> bool {
        self.roster.refresh()
    }

    fn is_sound(&self, seat: usize) -> bool {
        !self.roster.is_taken(seat) || self.seats[seat].is_sound()
    }

    fn is_holding(&self, seat: usize) -> bool {
        self.seats[seat].bucket_use().held > 0
    }

    fn take_seat(&self, seat: usize, now_ns: u64) -> Box<dyn Seated> {
        let pool = self.sit(seat, now_ns);
        pool.own.history.touch();
        Box::new(pool)
    }

    fn vacate(&self, seat: usize, now_ns: u64) {
        self.sit(seat, now_ns).roster.set_member(false);
    }

    fn start_alone(&self, clock: &dyn Fn() -> Now) {
        self.cut_debt(clock().ns);
        // After a reboot, the end of a loan can seem to be ahead again.
        self.loan.set_end(0);
    }

    fn join(&mut self, rule: &SharedRule, now_ns: u64) -> bool {
        // Room for the new member's heartbeats must not come out of the reserve.
        while !self.note_reserve_left(now_ns) {}
        self.roster.set_member(true);
        self.note_new_floor(rule);
        let is_joined = if self.roster.rule.numbers() == rule.numbers() {
            self.roster.publish(rule)
        } else {
            self.retune(rule, now_ns)
        };
        // The new member's heartbeats need room too.
        self.revoke_claims();
        is_joined
    }

    fn meter(&self) -> Meter {
        Meter::Shared(Box::new(self.clone()))
    }
}
