//! What happens to a session besides its own sending.

use super::Seen;
use super::judge::SYMBOLS;
use super::rules::{Class, LIMITS, LONGEST, Note};
use super::world::{OUTSTANDING, World};
use fix_throttle::Outbox;

const NAMES: [&str; LIMITS] = ["0", "1", "2", "3", "4", "5", "6"];

impl World {
    pub fn open(&mut self, who: usize) {
        let mut throttle = self.ledger.throttle(NAMES[who], &self.config).unwrap();
        throttle.disconnected();
        for dead in self.sessions.iter_mut().filter(|other| other.throttle.is_none() && !other.is_noticed) {
            let shared = self.judges[..OUTSTANDING].iter_mut().filter(|judge| judge.rule.is_shared);
            shared.for_each(|judge| dead.held.iter().for_each(|&note| judge.book(note, self.now)));
            dead.is_noticed = true;
        }
        let session = &mut self.sessions[who];
        self.reached.note(Seen::Reopened, !session.held.is_empty());
        (session.throttle, session.outbox) = (Some(throttle), Some(Outbox::new(&self.config)));
        (session.pending, session.heartbeat_at) = (Some(self.file.rules), self.now + self.file.heartbeat);
        self.booked(who);
    }

    /// Reloads one session, with a new file or with one that another has put in force.
    pub fn reload(&mut self, who: usize) {
        if self.rng.bool() {
            self.config = self.file.edit(&mut self.rng);
        }
        self.throttle(who).controller().unwrap().try_reload(&self.config).unwrap();
        self.note_full_venues();
        let shared = self.judges.iter_mut().zip(self.file.rules).filter(|(_, rule)| rule.is_shared);
        shared.for_each(|(judge, rule)| judge.reload(rule, self.now));
        self.sessions.iter_mut().for_each(|session| session.is_overtaken = !session.held.is_empty());
        self.sessions[who].pending = Some(self.file.rules);
        (0..LIMITS).for_each(|limit| self.made_room(who, limit));
        let is_stalled = self.sessions[who].is_overtaken;
        if !is_stalled {
            self.booked(who);
        }
        self.reached.note(if is_stalled { Seen::ReloadInStall } else { Seen::Reload }, true);
        self.reached.note(self.file.margin.map_or(Seen::DefaultMargin, |_| Seen::StatedMargin), true);
    }

    fn note_full_venues(&mut self) {
        for judge in &mut self.judges {
            let situation = if judge.reloaded_at > 0 { Seen::VenueFullAfterReload } else { Seen::VenueFull };
            self.reached.0[situation as usize] += judge.times_full(self.now);
        }
    }

    pub fn switch(&mut self, who: usize) {
        let (switch, halts) = (self.throttle(who).kill_switch(), self.rng.u8(..10) == 0);
        if halts {
            switch.halt()
        } else {
            switch.resume()
        }
        self.sessions[who].is_halted = halts;
    }

    pub fn refund(&mut self, who: usize) {
        let at = self.rng.usize(..OUTSTANDING);
        let judge = &mut self.judges[self.sessions[who].judges[at]];
        let symbol = if judge.rule.is_keyed { self.rng.usize(..SYMBOLS) } else { 0 };
        let units = judge.refund(symbol, self.rng.u64(1..judge.rule.least), self.now);
        let (key, throttle) = (self.keys[symbol], self.throttle(who));
        assert!(match symbol {
            0 => throttle.refund(NAMES[at], units),
            _ => throttle.refund_key(NAMES[at], key, units),
        });
        self.reached.note(Seen::Refund, units > 0);
        self.made_room(who, at);
    }

    pub fn answer(&mut self, who: usize) {
        let Some(note) = self.sessions[who].unanswered.pop_front() else { return };
        let message = self.message(note);
        self.throttle(who).answered(message);
        self.judges[self.sessions[who].judges[OUTSTANDING]].answer(note);
        self.made_room(who, OUTSTANDING);
    }

    /// Lets everything finish. Each session must then find all of its limits free.
    pub fn rest(&mut self) {
        let everyone = 0..self.sessions.len();
        for who in everyone.clone() {
            while self.sessions[who].throttle.is_none() || !self.sessions[who].held.is_empty() {
                if self.sessions[who].throttle.is_none() { self.open(who) } else { self.go_on(who) }
            }
            (0..self.sessions[who].unanswered.len()).for_each(|_| self.answer(who));
            self.sessions[who].outbox.as_mut().unwrap().clear();
            self.sessions[who].queued.iter_mut().for_each(|entry| entry.is_removed = true);
            assert_eq!(self.drain(who), None);
            self.throttle(who).book();
        }
        self.pass(4 * LONGEST);
        for (who, symbol) in everyone.flat_map(|who| (0..SYMBOLS).map(move |symbol| (who, symbol))) {
            self.throttle(who).kill_switch().resume();
            self.sessions[who].is_halted = false;
            for class in [Class::Order, Class::Quote, Class::Cancel] {
                let note = Note { class, weight: 1, symbol };
                let (message, rules) =
                    (self.message(note), self.sessions[who].judges.map(|at| self.judges[at].rule));
                let fits =
                    rules.iter().filter_map(|rule| rule.usable(note).checked_div(rule.units(note))).min();
                assert_eq!(
                    self.throttle(who).headroom(message),
                    fits.unwrap_or(u64::MAX),
                    "{note:?} in {rules:?}"
                );
            }
        }
        self.note_full_venues();
        self.reached.note(Seen::Rest, true);
    }
}
