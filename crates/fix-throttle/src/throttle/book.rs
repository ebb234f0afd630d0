//! After the write: the booking, and the work that keeps the next verdict quick.

use super::Throttle;
use crate::message::Keys;
use crate::units::bits::ones;

impl Throttle {
    /// Reads the clock and books all that has been approved. Call it after the write.
    #[inline(always)]
    pub fn book(&mut self) {
        if self.allowance.is_all_in_one_lane() { self.book_one_lane() } else { self.book_all() }
    }

    #[inline(never)]
    fn book_one_lane(&mut self) {
        let now_ns = self.now_ns();
        if self.book_tally(self.allowance.tallied_lanes().trailing_zeros() as usize, now_ns) {
            self.renew_and_foresee(now_ns);
        }
    }

    #[inline(never)]
    fn book_all(&mut self) {
        (self.session.in_batch, self.allowance.is_more_to_book) = (false, false);
        let (lanes, held) = (self.allowance.tallied_lanes(), self.session.counters.held());
        if lanes == 0 && held == 0 {
            return;
        }
        let now_ns = self.now_ns();
        self.session.look_at_the_calendar(now_ns);
        if ones(lanes).fold(held > 0, |is_due, lane| self.book_tally(lane, now_ns) | is_due) {
            self.book_held_and_renew(now_ns);
        }
    }

    /// Returns whether half of the lane's allowance has gone. Renewing it then, after the write, keeps the
    /// next verdict quick.
    #[inline(always)]
    fn book_tally(&mut self, lane: usize, now_ns: u64) -> bool {
        let tally = self.allowance.line.tally(lane);
        let is_low = self.allowance.is_low(tally);
        self.session.counters.count_admitted(tally.count.into());
        self.session.limits.book_lane(lane, tally.count, tally.weight, now_ns);
        self.allowance.clear_tally(lane, tally);
        is_low
    }

    #[cold]
    pub(super) fn book_held_and_renew(&mut self, now_ns: u64) {
        self.session.limits.book_held(now_ns);
        self.session.counters.count_held_as_admitted();
        self.renew_and_foresee(now_ns);
    }

    /// Also works out the wait of another message like the last, if the new allowance has no room for one.
    #[cold]
    #[inline(never)]
    fn renew_and_foresee(&mut self, now_ns: u64) {
        self.renew(now_ns);
        let limits = &self.session.limits;
        if let Some(message) = self.allowance.last.map(|last| last.with_keys(Keys::default()))
            && self.allowance.line.tally(limits.config.lane(message)).allowance < message.weight()
            && limits.config.role(message).can_be_refused()
            && self.can_know_a_wait()
            && let Some(obstacle) = limits.obstacle(message, now_ns)
        {
            self.session.known_wait = Some(self.wait_of(message, obstacle));
        }
    }

    /// Works out the allowance afresh. It must hold no tallies.
    #[cold]
    #[inline(never)]
    pub(super) fn renew(&mut self, now_ns: u64) {
        let limits = &self.session.limits;
        limits.allow(now_ns, |lane, weight| self.allowance.line.set_allowance(lane, weight));
        self.allowance.restart(limits.config.split_lanes(), limits.has_takers());
        self.session.known_wait = None;
    }
}
