//! The steps behind the public calls: the verdict, and heeding other threads.

use super::{Session, Throttle};
use crate::config::lane_of;
use crate::limits::{Obstacle, Refusal};
use crate::message::{Keys, Message, Unkeyed};
use crate::units::bits::ones;
use crate::units::bounds::NEVER;

/// How long a step of the calendar can go unnoticed.
const CALENDAR_INTERVAL_NS: u64 = 10_000_000;

/// Until when one message is refused, and after which it fits, as long as nothing else happens.
#[derive(Clone, Copy)]
pub(super) struct KnownWait {
    message: Unkeyed,
    /// The allowance's, at the time.
    spent: u32,
    obstacle: Obstacle,
    is_cancel: bool,
}

impl Throttle {
    /// A refusal books what was approved earlier, unless a batch does that.
    #[inline(always)]
    pub(super) fn decide(&mut self, message: Message, in_batch: bool) -> Result<(), Refusal> {
        let lane = lane_of(message, self.allowance.split_lanes, || &self.session.limits.config);
        if self.allowance.is_plain() && self.allowance.admit(message.unkeyed(), lane, || true) {
            return Ok(());
        }
        std::hint::cold_path();
        if self.allowance.is_current()
            && let Some(shortcut) = self.session.limits.shortcut(lane)
            && self.allowance.admit(message.unkeyed(), lane, || shortcut.spend(message.weight()))
        {
            return Ok(());
        }
        // The keys are copied, so that nothing is written to the stack but on this path.
        self.decide_by_taking(message.unkeyed(), &message.keys().map(|key| key), lane, in_batch)
    }

    /// The quick yes for any pools and tables. It is marked cold to keep the plain one free of jumps.
    #[cold]
    #[inline(never)]
    fn decide_by_taking(
        &mut self,
        message: Unkeyed,
        keys: &Keys,
        lane: usize,
        in_batch: bool,
    ) -> Result<(), Refusal> {
        let session = &mut *self.session;
        if self.allowance.is_current()
            && self.allowance.admit(message, lane, || session.limits.spend(lane, message.weight(), keys))
        {
            // That is the way by which a booking looks at the calendar.
            self.allowance.is_more_to_book |= session.calendar_due_ns != NEVER;
            return Ok(());
        }
        self.decide_by_the_clock(message, keys, in_batch)
    }

    /// A send loop that runs at its limit pays for one clock read and little else.
    #[cold]
    #[inline(never)]
    fn decide_by_the_clock(&mut self, message: Unkeyed, keys: &Keys, in_batch: bool) -> Result<(), Refusal> {
        let now_ns = self.now_ns();
        let is_known = |known: &&KnownWait| {
            (known.message, known.spent) == (message, self.allowance.spent()) && self.allowance.is_current()
        };
        match self.session.known_wait.as_ref().filter(is_known) {
            // Nothing is held, so there is nothing to book.
            Some(known) if now_ns < known.obstacle.until_ns => self.refuse(known, now_ns),
            Some(_) => {
                self.hold(message.with_keys(*keys), now_ns);
                Ok(())
            }
            None => self.decide_by_the_limits(message.with_keys(*keys), in_batch, now_ns),
        }
    }

    #[inline(never)]
    fn decide_by_the_limits(&mut self, message: Message, in_batch: bool, now_ns: u64) -> Result<(), Refusal> {
        self.catch_up_to(now_ns);
        let Some(obstacle) = self.session.limits.obstacle_or_take(message, now_ns) else {
            self.hold(message, now_ns);
            return Ok(());
        };
        let wait = self.wait_of(message, obstacle);
        (self.session.known_wait, self.allowance.last) = (self.can_know_a_wait().then_some(wait), None);
        if !in_batch {
            self.book_forgotten();
        }
        self.refuse(&wait, now_ns)
    }

    /// Admits a message that the allowance did not, and that fits.
    #[inline(never)]
    fn hold(&mut self, message: Message, now_ns: u64) {
        self.session.limits.hold(message, now_ns);
        self.session.counters.count_held(1);
        (self.allowance.last, self.allowance.is_more_to_book) = (Some(message.unkeyed()), true);
        self.session.known_wait = None;
        // A lone message leaves the new allowance to its booking. In a run of them, the next ones need it.
        if self.session.counters.held() == 1 { self.allowance.void() } else { self.renew(now_ns) }
    }

    /// While something is held, a wait depends on when that gets booked. Other sessions and keys can change it too.
    pub(super) fn can_know_a_wait(&self) -> bool {
        self.session.counters.held() == 0 && !self.session.limits.has_takers()
    }

    #[inline]
    pub(super) fn wait_of(&self, message: Message, obstacle: Obstacle) -> KnownWait {
        let is_cancel = self.session.limits.config.role(message).is_cancel();
        KnownWait { message: message.unkeyed(), spent: self.allowance.spent(), obstacle, is_cancel }
    }

    #[inline]
    fn refuse(&self, KnownWait { obstacle, is_cancel, .. }: &KnownWait, now_ns: u64) -> Result<(), Refusal> {
        self.session.counters.count_refused(obstacle.cause, *is_cancel);
        obstacle.limit.inspect(|&limit| self.session.limits.in_force[limit].record.count_refused());
        Err(obstacle.refusal(now_ns))
    }

    /// Moves the allowance's tallies to the limits, which then know all that is held.
    pub(super) fn hold_tallies(&mut self) {
        for lane in ones(self.allowance.tallied_lanes()) {
            let tally = self.allowance.line.tally(lane);
            self.session.limits.hold_lane(lane, tally.count, tally.weight);
            self.session.counters.count_held(tally.count.into());
            self.allowance.is_more_to_book = true;
            self.allowance.clear_tally(lane, tally);
        }
    }

    /// Brings the limits up to date, and returns the time.
    pub(super) fn catch_up(&mut self) -> u64 {
        let now_ns = self.now_ns();
        self.catch_up_to(now_ns);
        now_ns
    }

    /// Also applies a halt, a resume or a reload if there is one.
    fn catch_up_to(&mut self, now_ns: u64) {
        self.hold_tallies();
        self.session.limits.refresh();
        self.session.look_at_the_calendar(now_ns);
        if self.allowance.is_current() {
            return;
        }
        let session = &mut *self.session;
        session.limits.key_changes += 1;
        session.limits.halted = session.shared.words.is_halted_at(self.allowance.take_note());
        session.mailbox.receive(|limits| {
            session.limits.count_tried();
            limits.take_over(&session.limits, session.clock.with_calendar(now_ns));
            std::mem::swap(limits, &mut session.limits);
            session.calendar_due_ns = if session.limits.has_calendars() { now_ns } else { NEVER };
            session.clock.set_margin(session.limits.shortest_margin_ns());
            session.counters.save_generation(session.limits.generation);
            session.shared.in_force.announce(session.limits.generation);
            // Its cost may have changed.
            self.allowance.last = None;
        });
        self.renew(now_ns);
    }
}

impl Session {
    #[inline]
    pub(super) fn look_at_the_calendar(&mut self, now_ns: u64) {
        if now_ns >= self.calendar_due_ns {
            self.limits.note_calendar(self.clock.with_calendar(now_ns));
            self.calendar_due_ns = now_ns + CALENDAR_INTERVAL_NS;
        }
    }
}
