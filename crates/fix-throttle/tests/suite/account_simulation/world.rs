//! The sessions, and how they send.

use super::judge::{Judge, SYMBOLS};
use super::queueing::Queued;
use super::rules::{Class, File, LIMITS, LONGEST, Note, Rule};
use super::{Reached, Seen};
use crate::{MS, SECOND};
use fastrand::Rng;
use fix_throttle::{Cause, Config, Key, Ledger, ManualClock, Message, Outbox, Refusal, Retry, Throttle};
use std::collections::VecDeque;

/// The last limit is on outstanding units, and those before it are on a rate.
pub const OUTSTANDING: usize = LIMITS - 1;

#[derive(Default)]
pub struct Session {
    pub throttle: Option<Throttle>,
    pub outbox: Option<Outbox<u64>>,
    /// Its limits, as places in `World::judges`.
    pub judges: [usize; LIMITS],
    pub queued: Vec<Queued>,
    /// Admitted and not booked. While there are any, the session is stalled or dead.
    pub held: Vec<Note>,
    pub is_written: bool,
    /// Whether a reload has come since their verdicts.
    pub is_overtaken: bool,
    /// Whether an opening has booked them in the shared limits, after its death.
    pub is_noticed: bool,
    pub wakes_at: u64,
    pub unanswered: VecDeque<Note>,
    /// A reload that it has yet to apply.
    pub pending: Option<[Rule; LIMITS]>,
    pub heartbeat_at: u64,
    /// Until then its outbox may not know of room that another session has made for a key.
    pub unaware_until: u64,
    pub is_halted: bool,
}

pub struct World {
    pub rng: Rng,
    pub now: u64,
    pub clock: ManualClock,
    pub ledger: Ledger,
    pub file: File,
    pub config: Config,
    pub keys: [Key; SYMBOLS],
    pub judges: Vec<Judge>,
    pub sessions: Vec<Session>,
    /// The longest time that a tick takes.
    pace: u64,
    pub last_id: u64,
    pub reached: Reached,
}

impl World {
    pub fn run(seed: u64, steps: u64) -> Reached {
        let mut world = Self::new(Rng::with_seed(seed));
        (0..steps).for_each(|_| world.step());
        world.rest();
        world.reached
    }

    fn new(mut rng: Rng) -> Self {
        let (count, now) = (rng.usize(2..=4), rng.u64(SECOND..1 << 60));
        let mut file = File::new(&mut rng, count as u64);
        let (config, clock) = (file.edit(&mut rng), ManualClock::new(now));
        let judges = (0..count).flat_map(|_| file.rules.map(Judge::new)).collect();
        let places =
            |who| std::array::from_fn(|at| at + if file.rules[at].is_shared { 0 } else { who * LIMITS });
        let sessions = (0..count).map(|who| Session { judges: places(who), ..Session::default() }).collect();
        let (keys, ledger) = ([Key::NONE, Key::new(55, "A"), Key::new(55, "B")], Ledger::in_memory(&clock));
        let (pace, last_id, reached) = (MS, 0, Reached::NONE);
        let mut world =
            Self { rng, now, clock, ledger, file, config, keys, judges, sessions, pace, last_id, reached };
        (0..count).for_each(|who| world.open(who));
        world
    }

    fn step(&mut self) {
        self.reached.note(Seen::Step, true);
        let (who, roll) = (self.rng.usize(..self.sessions.len()), self.rng.u32(..10_000));
        let session = &self.sessions[who];
        let is_due = self.now >= session.wakes_at;
        match roll {
            0 if self.rng.bool() => self.rest(),
            0..10 => self.pace = MS << self.rng.u32(..7) >> 2,
            10..2500 => self.tick(),
            _ if session.throttle.is_none() && is_due => self.open(who),
            _ if session.throttle.is_none() => self.tick(),
            2500..2506 => self.reload(who),
            2506..2520 => self.switch(who),
            _ if !session.held.is_empty() && is_due => self.go_on(who),
            _ if !session.held.is_empty() => self.tick(),
            _ if self.file.heartbeat > 0 && self.now >= session.heartbeat_at => self.heartbeat(who),
            2520..2620 => self.refund(who),
            2620..4000 => (0..self.rng.u8(1..8)).for_each(|_| self.answer(who)),
            4000..5200 => self.push(who),
            5200..6200 => self.poll(who),
            _ => self.send(who),
        }
    }

    fn tick(&mut self) {
        let time = self.rng.u64(..self.pace);
        self.pass(time);
    }

    pub fn pass(&mut self, time: u64) {
        self.now += time;
        self.clock.set(self.now);
    }

    pub fn throttle(&mut self, who: usize) -> &mut Throttle {
        self.sessions[who].throttle.as_mut().unwrap()
    }

    pub fn draw(&mut self) -> Note {
        let class = [Class::Order, Class::Order, Class::Quote, Class::Cancel][self.rng.usize(..4)];
        let is_weighted = class != Class::Cancel && self.rng.u8(..8) == 0;
        let weight = if is_weighted { [2, 2, 2, 3, 3, 4, 7, 30][self.rng.usize(..8)] } else { 1 };
        Note { class, weight, symbol: self.rng.usize(..SYMBOLS) }
    }

    pub fn message(&self, note: Note) -> Message {
        let plain = [Message::NEW_ORDER, Message::QUOTE, Message::CANCEL, Message::HEARTBEAT];
        plain[note.class as usize].with_weight(note.weight).with_key(self.keys[note.symbol])
    }

    /// Sends a batch past the outbox.
    fn send(&mut self, who: usize) {
        self.throttle(who).begin_batch();
        for _ in 0..[1, 1, 1, 1, 1, 1, 2, 5][self.rng.usize(..8)] {
            let note = self.draw();
            let message = self.message(note);
            match self.throttle(who).approve(message) {
                Ok(()) if self.rng.u8(..64) == 0 => {
                    self.throttle(who).give_back();
                    self.reached.note(Seen::GivenBack, true);
                }
                Ok(()) => self.admitted(who, note),
                Err(refusal) => {
                    self.refused(who, note, &refusal);
                    if let Some(wait) = refusal.retry_after().filter(|_| self.may_wait()) {
                        self.wait_out(who, note, wait.as_nanos() as u64);
                    }
                    break;
                }
            }
        }
        self.go_on(who);
    }

    /// Whether to try a wait. It takes all that is held to be booked now, so nothing may be.
    pub fn may_wait(&mut self) -> bool {
        self.rng.u8(..32) == 0 && self.sessions.iter().all(|session| session.held.is_empty())
    }

    /// The message must be refused, with cause, until the last nanosecond of its wait, and then admitted.
    fn wait_out(&mut self, who: usize, note: Note, wait: u64) {
        let message = self.message(note);
        self.pass(wait - 1);
        let refusal = self.throttle(who).approve(message).expect_err("a shorter wait works");
        self.refused(who, note, &refusal);
        self.pass(1);
        assert_eq!(self.throttle(who).approve(message), Ok(()), "{note:?} has waited {wait} ns");
        self.admitted(who, note);
        self.reached.note(Seen::WaitedOut, true);
    }

    /// Sends a heartbeat, and perhaps the reply to a TestRequest.
    fn heartbeat(&mut self, who: usize) {
        self.throttle(who).begin_batch();
        for _ in 0..self.rng.u8(1..=2) {
            self.throttle(who).approve(Message::HEARTBEAT).unwrap();
            self.admitted(who, Note { class: Class::Admin, weight: 1, symbol: 0 });
        }
        self.go_on(who);
    }

    pub fn admitted(&mut self, who: usize, note: Note) {
        let session = &mut self.sessions[who];
        let is_cancel = note.class == Class::Cancel;
        assert!(!session.is_halted || is_cancel || note.class == Class::Admin, "{note:?} passed a halt");
        self.reached.note(Seen::CancelInHalt, is_cancel && session.is_halted);
        self.reached.note(Seen::Heartbeat, note.class == Class::Admin);
        self.reached.note(Seen::Weighted, note.weight > 1);
        if is_cancel {
            let (judge, order) = (&mut self.judges[session.judges[0]], Note { class: Class::Order, ..note });
            let is_saved = judge.rule.reserve > 0 && judge.may_refuse(order, self.now);
            self.reached.note(Seen::CancelInReserve, is_saved);
        }
        session.judges.iter().for_each(|&at| self.judges[at].admit(note));
        session.held.push(note);
        session.unanswered.extend((note.class != Class::Admin).then_some(note));
    }

    pub fn refused(&mut self, who: usize, note: Note, refusal: &Refusal) {
        use Seen::*;
        let (session, is_cancel) = (&self.sessions[who], note.class == Class::Cancel);
        let is_halted = session.is_halted && !is_cancel;
        let Some(name) = refusal.limit() else {
            assert!(is_halted && refusal.cause() == Cause::Halted, "{note:?}: {refusal}");
            return self.reached.note(Halted, true);
        };
        let at = usize::from(name.as_bytes()[0] - b'0');
        let judge = &mut self.judges[session.judges[at]];
        let (may_refuse, rule) = (judge.may_refuse(note, self.now), &judge.rule);
        assert!(may_refuse, "{note:?} was refused needlessly at {} by {rule:?}: {refusal}", self.now);
        let is_never = refusal.retry() == Retry::Never;
        assert!(!is_never || rule.units(note) > rule.usable(note), "{note:?} fits {rule:?}");
        assert!(is_never || (refusal.retry() == Retry::AfterAnswer) == (at == OUTSTANDING), "{refusal}");
        let full = [FullSharedWindow, FullSharedBucket, FullOwnWindow, FullOwnBucket, FullKey, FullCalendar];
        self.reached.note(if is_never { NeverFits } else { *full.get(at).unwrap_or(&FullOutstanding) }, true);
        self.reached.note(CancelRefused, is_cancel);
    }

    /// Writes and books what the session holds, unless it stalls or is killed on the way.
    pub fn go_on(&mut self, who: usize) {
        if !self.sessions[who].is_written {
            if self.is_stopped(who, Seen::KillBeforeWrite) {
                return;
            }
            self.write(who);
        }
        if !self.is_stopped(who, Seen::KillBeforeBooking) {
            self.throttle(who).book();
            self.booked(who);
        }
    }

    fn is_stopped(&mut self, who: usize, kill: Seen) -> bool {
        let (session, roll) = (&mut self.sessions[who], self.rng.u32(..2048));
        if session.held.is_empty() || roll > 32 {
            return false;
        }
        session.wakes_at = self.now + (self.rng.u64(..LONGEST) >> self.rng.u32(..10));
        self.reached.note(if roll == 0 { kill } else { Seen::Stall }, true);
        if roll == 0 {
            (session.throttle, session.outbox) = (None, None);
            session.queued.clear();
            let judge = &mut self.judges[session.judges[OUTSTANDING]];
            session.unanswered.drain(..).for_each(|note| judge.answer(note));
            self.made_room(who, OUTSTANDING);
        }
        true
    }

    fn write(&mut self, who: usize) {
        let session = &mut self.sessions[who];
        for &note in &session.held {
            for &at in &session.judges[..OUTSTANDING] {
                self.judges[at].write(note, self.now, !session.is_overtaken, &mut self.rng);
            }
            self.reached.note(Seen::Written, true);
        }
        session.is_written = true;
    }

    /// Tells the judges of a booking, and of any reload that waited for it.
    pub fn booked(&mut self, who: usize) {
        let session = &mut self.sessions[who];
        for note in session.held.drain(..) {
            for &at in &session.judges[..OUTSTANDING] {
                if !(session.is_noticed && self.judges[at].rule.is_shared) {
                    self.judges[at].book(note, self.now);
                }
            }
            if note.class == Class::Admin {
                session.heartbeat_at = self.now + self.file.heartbeat;
            }
        }
        (session.is_written, session.is_overtaken, session.is_noticed) = (false, false, false);
        if let Some(rules) = &session.pending {
            session.throttle.as_mut().unwrap().config();
            let own = session.judges.iter().zip(rules).filter(|(_, rule)| !rule.is_shared);
            own.for_each(|(&at, &rule)| self.judges[at].reload(rule, self.now));
            session.pending = None;
        }
    }
}
