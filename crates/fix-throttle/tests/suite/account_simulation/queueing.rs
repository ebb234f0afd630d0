//! Each session's outbox.

use super::Seen;
use super::rules::{Class, LONGEST, MAX_AGE, Note, Rule};
use super::world::{OUTSTANDING, Session, World};
use crate::MS;
use fix_throttle::{Polled, Pushed};

/// A message that has yet to come back.
#[derive(Debug)]
pub struct Queued {
    id: u64,
    note: Note,
    at: u64,
    pub is_removed: bool,
}

impl World {
    /// An outbox looks at a spent key again when it is due, or each millisecond if it awaits answers.
    pub fn made_room(&mut self, who: usize, limit: usize) {
        let Rule { is_shared: true, is_keyed: true, .. } = self.file.rules[limit] else { return };
        let until = self.now + if limit == OUTSTANDING { MS } else { 4 * LONGEST };
        for (_, other) in
            self.sessions.iter_mut().enumerate().filter(|(at, other)| *at != who && !other.queued.is_empty())
        {
            other.unaware_until = other.unaware_until.max(until);
        }
    }

    pub fn push(&mut self, who: usize) {
        let note = self.draw();
        self.last_id += 1;
        let (id, message, is_cancel) = (self.last_id, self.message(note), note.class == Class::Cancel);
        let order = if is_cancel { id.saturating_sub(self.rng.u64(1..30)) } else { id };
        let Session { throttle: Some(throttle), outbox: Some(outbox), queued, .. } = &mut self.sessions[who]
        else {
            unreachable!()
        };
        match outbox.push(throttle, message, Some(order), id) {
            Ok(pushed) => {
                queued.iter_mut().for_each(|other| {
                    other.is_removed |= other.id == order && other.note.class != Class::Cancel
                });
                queued.push(Queued { id, note, at: self.now, is_removed: pushed == Pushed::Annulled });
            }
            Err(item) => {
                let cancels = queued.iter().filter(|entry| entry.note.class == Class::Cancel).count();
                assert!(item == id && (!is_cancel || cancels >= 8), "no place for {note:?}");
                self.reached.note(Seen::OutboxFull, true);
            }
        }
    }

    pub fn poll(&mut self, who: usize) {
        if let Some(wait) = self.drain(who).filter(|_| self.may_wait()) {
            let before = self.sessions[who].queued.len();
            self.throttle(who).book();
            self.pass(wait - 1);
            self.drain(who);
            assert_eq!(self.sessions[who].queued.len(), before, "a shorter wait than {wait} ns works");
            self.pass(1);
            self.drain(who);
            self.reached.note(Seen::OutboxWaited, true);
        }
        self.go_on(who);
    }

    /// Polls until nothing comes back, and leaves the batch open. Returns the wait, if time alone will help.
    pub fn drain(&mut self, who: usize) -> Option<u64> {
        let mut throttle = self.sessions[who].throttle.take().unwrap();
        let mut batch = throttle.batch();
        let wait = loop {
            let session = &mut self.sessions[who];
            let polled = session.outbox.as_mut().unwrap().poll(&mut batch);
            let (id, situation) = match polled {
                Polled::Released(id) => (id, Seen::Released),
                Polled::Expired(id) => (id, Seen::Expired),
                Polled::Removed(id, _) => (id, Seen::Removed),
                Polled::Refused(id, _) => (id, Seen::HandedBack),
                Polled::Wait(wait) if wait.is_zero() => continue,
                Polled::Wait(wait) => break Some(wait.as_nanos() as u64),
                _ => break None,
            };
            let place = session.queued.iter().position(|entry| entry.id == id).expect("it came back twice");
            let Queued { note, at, is_removed, .. } = session.queued.remove(place);
            let is_old = note.class != Class::Cancel && self.now >= at + MAX_AGE;
            self.reached.note(situation, true);
            match polled {
                Polled::Released(_) if !is_old && !is_removed => self.admitted(who, note),
                Polled::Expired(_) if is_old => {}
                Polled::Removed(..) if is_removed => {}
                Polled::Refused(_, refusal) if note.class != Class::Cancel => {
                    self.refused(who, note, &refusal)
                }
                _ => panic!("{polled:?} for {note:?}"),
            }
        };
        std::mem::forget(batch);
        let session = &mut self.sessions[who];
        session.throttle = Some(throttle);
        assert_eq!(wait.is_none(), session.queued.is_empty(), "lost: {:?}", session.queued);
        session.unaware_until *= u64::from(wait.is_some());
        // The first in line can only be held by a limit.
        let cancel = session.queued.iter().find(|entry| entry.note.class == Class::Cancel);
        let note = cancel.or(session.queued.first())?.note;
        let is_due = session.judges.iter().any(|&at| self.judges[at].may_refuse(note, self.now));
        assert!(
            is_due || self.now < session.unaware_until,
            "{note:?} is held needlessly in {:?}",
            session.queued
        );
        self.reached.note(Seen::CancelQueued, cancel.is_some());
        wait.filter(|_| !session.outbox.as_ref().unwrap().awaits_answer())
    }
}
