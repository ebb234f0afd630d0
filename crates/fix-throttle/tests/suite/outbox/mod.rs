mod cancels;
mod model;
mod per_key;
mod waiting;

use crate::{MS, ORDER, SECOND, of_type, parse, start};
use fix_throttle::{ManualClock, Message, Outbox, Polled, Pushed, Throttle};

const CANCEL: Message = Message::CANCEL;
const REPLACE: Message = Message::REPLACE;
const QUOTE: Message = Message::QUOTE;

struct Session {
    throttle: Throttle,
    clock: ManualClock,
    outbox: Outbox<&'static str>,
}

impl Session {
    fn new(config: &str) -> Self {
        let (throttle, clock) = start(&parse(config));
        Self { throttle, clock, outbox: Outbox::new(&parse(config)) }
    }

    /// Key 0 stands for none.
    fn push(&mut self, message: Message, key: u64, name: &'static str) -> Result<Pushed, &'static str> {
        self.outbox.push(&mut self.throttle, message, (key > 0).then_some(key), name)
    }

    fn queue<const N: usize>(&mut self, messages: [(Message, u64, &'static str); N]) {
        messages
            .into_iter()
            .for_each(|(message, key, name)| assert_eq!(self.push(message, key, name), Ok(Pushed::Queued)));
    }

    /// Everything that comes back at this time, and the wait.
    fn poll_at(&mut self, now_ns: u64) -> String {
        self.clock.set(now_ns);
        let (mut batch, mut events) = (self.throttle.batch(), Vec::new());
        loop {
            events.push(match self.outbox.poll(&mut batch) {
                Polled::Released(name) => name.into(),
                Polled::Expired(name) => format!("expired {name}"),
                Polled::Removed(name, removal) => format!("{removal:?} {name}"),
                Polled::Refused(name, refusal) => format!("{:?} {name}", refusal.cause()),
                Polled::Wait(wait) => return [events, vec![format!("{wait:?}")]].concat().join(", "),
                _ => return events.join(", "),
            });
        }
    }
}

const THREE_A_SECOND: &str = "limit = [{ name = 'a', rate = '3/s' }]";
const ONE_ORDER: &str =
    "limit = [{ name = 'a', rate = '9/s' }, { name = 'b', rate = '1/min', messages = 'order' }]";

#[test]
fn first_in_first_out_with_admin_and_then_cancels_ahead() {
    let mut session = Session::new(THREE_A_SECOND);
    session.queue([
        (ORDER, 1, "a"),
        (QUOTE, 0, "b"),
        (ORDER, 2, "c"),
        (CANCEL, 3, "x"),
        (Message::HEARTBEAT, 0, "beat"),
    ]);
    assert_eq!((session.outbox.len(), session.outbox.is_empty()), (5, false));
    assert_eq!([0, SECOND - 1, SECOND].map(|ns| session.poll_at(ns)), ["beat, x, a, 1s", "1ns", "b, c"]);
    assert!(session.outbox.is_empty());
}

#[test]
fn a_held_message_holds_up_only_its_limit_and_its_key() {
    let mut session = Session::new(ONE_ORDER);
    session.queue([
        (ORDER, 1, "a"),
        (ORDER, 2, "b"),
        (REPLACE, 2, "b2"),
        (REPLACE, 1, "a2"),
        (QUOTE, 0, "q"),
    ]);
    assert_eq!([0, 60 * SECOND].map(|ns| session.poll_at(ns)), ["a, a2, q, 60s", "b, b2"]);
}

#[test]
fn a_purge_finds_an_order_that_waits_behind_another_class() {
    let mut session = Session::new(THREE_A_SECOND);
    session.queue([(of_type("H"), 1, "status"), (REPLACE, 1, "a2"), (ORDER, 2, "b")]);
    session.outbox.purge(|_| true);
    assert_eq!(session.poll_at(0), "Purged a2, Purged b, status");
}

#[test]
fn cheap_messages_cannot_starve_a_costly_one() {
    let mut session = Session::new("limit = [{ name = 'a', rate = '1/s', burst = 5, initial = 1 }]");
    session.queue([(QUOTE.with_weight(5), 0, "costly"), (ORDER, 0, "cheap")]);
    assert_eq!([0, 4 * SECOND, 5 * SECOND].map(|ns| session.poll_at(ns)), ["4s", "costly, 1s", "cheap"]);
}

#[test]
fn others_use_a_shared_limit_only_as_far_as_it_does_not_delay_the_one_ahead() {
    let mut session = Session::new(
        "limit = [{ name = 'a', rate = '3/s' }, { name = 'b', rate = '1/100ms', initial = 0, messages = 'order' }]",
    );
    session.queue([(ORDER, 0, "order"), (QUOTE, 0, "1"), (QUOTE, 0, "2"), (QUOTE, 0, "3")]);
    assert_eq!([0, 100 * MS].map(|ns| session.poll_at(ns)), ["1, 2, 100ms", "order, 900ms"]);

    let mut session = Session::new(
        "limit = [{ name = 'a', rate = '3/s' }, { name = 'b', rate = '1/s', initial = 0, messages = 'order' }]",
    );
    session.queue([(ORDER, 0, "order"), (QUOTE, 0, "1"), (QUOTE, 0, "2"), (QUOTE, 0, "3")]);
    assert_eq!(session.poll_at(0), "1, 2, 3, 1s");
}

#[test]
fn a_msg_type_gives_up_its_place_when_its_last_message_leaves() {
    let mut session = Session::new(THREE_A_SECOND);
    for number in 0..200 {
        session.queue([(of_type(&format!("U{number}")), 0, "other")]);
        assert_eq!(session.poll_at(number * SECOND), "other");
    }
}

#[test]
fn keys_that_share_a_hash_bucket_stay_apart() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut session = Session::new("outbox.capacity = 16\nlimit = [{ name = 'a', rate = '3/s' }]");
    for _ in 0..500 {
        let mut keys = [(); 16].map(|()| rng.u64(1..));
        keys.iter().for_each(|&key| session.queue([(ORDER, key, "order")]));
        rng.shuffle(&mut keys);
        assert!(keys.iter().all(|&key| session.push(CANCEL, key, "cancel") == Ok(Pushed::Annulled)));
        let events = session.poll_at(0);
        assert_eq!(["Cancelled", "Annulled"].map(|reason| events.matches(reason).count()), [16, 16]);
    }
}

#[test]
fn a_message_stays_behind_one_that_lacks_room_in_a_shared_limit_only() {
    let mut session = Session::new(
        "limit = [{ name = 'shared', rate = '1/s', burst = 5, initial = 1, cost.order = 3 },
                  { name = 'orders', rate = '1/min', initial = 0, messages = 'order' }]",
    );
    session.queue([(ORDER, 0, "order"), (QUOTE, 0, "quote")]);
    assert_eq!([0, 2 * SECOND].map(|ns| session.poll_at(ns)), ["2s", "quote, 58s"]);
}

#[test]
fn a_purge_takes_what_it_selects_but_never_a_cancel() {
    let mut session = Session::new(THREE_A_SECOND);
    session.queue([(ORDER, 1, "a"), (ORDER, 2, "b"), (CANCEL, 3, "a cancel")]);
    session.outbox.purge(|name| name.starts_with('a'));
    assert_eq!(session.poll_at(0), "a cancel, Purged a, b");
}

#[test]
fn a_halt_hands_back_all_but_cancels_and_so_does_a_cost_that_never_fits() {
    let mut session = Session::new("limit = [{ name = 'a', rate = '3/s', initial = 0 }]");
    session.queue([
        (QUOTE.with_weight(4), 0, "huge"),
        (ORDER, 1, "a"),
        (REPLACE, 1, "a2"),
        (CANCEL, 2, "cancel"),
    ]);
    assert_eq!(session.poll_at(0), "Limit huge, 1s");
    session.throttle.controller().unwrap().halt();
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["Halted a, OrderNotSent a2, 1s", "cancel"]);
}

#[test]
fn orders_expire_at_their_age_and_cancels_do_not() {
    let mut session =
        Session::new("outbox.max_age = '100ms'\nlimit = [{ name = 'a', rate = '3/s', initial = 0 }]");
    session.queue([(ORDER, 1, "a"), (CANCEL, 2, "cancel")]);
    assert_eq!(session.poll_at(50 * MS), "50ms");
    session.queue([(REPLACE, 1, "a2"), (ORDER, 3, "b")]);
    let polls = [100 * MS - 1, 100 * MS, SECOND].map(|ns| session.poll_at(ns));
    assert_eq!(polls, ["1ns", "expired a, OrderNotSent a2, 50ms", "expired b, cancel"]);
}

#[test]
fn a_queue_full_of_orders_still_takes_cancels() {
    let mut session = Session::new("outbox.capacity = 2\nlimit = [{ name = 'a', rate = '3/s' }]");
    session.queue([(ORDER, 0, "a"), (ORDER, 0, "b")]);
    assert_eq!(session.push(ORDER, 0, "c"), Err("c"));
    session.queue([(CANCEL, 1, "x"), (CANCEL, 2, "y")]);
    assert_eq!(session.push(CANCEL, 3, "z"), Err("z"));
    assert_eq!(session.poll_at(0), "x, y, a, 1s");
}

#[test]
fn too_many_msg_types_are_handed_back_and_never_keep_out_a_cancel() {
    let mut session = Session::new(THREE_A_SECOND);
    let taken =
        (0..99).filter(|number| session.push(of_type(&format!("U{number}")), 0, "other").is_ok()).count();
    assert_eq!(taken, 48);
    session.queue([(of_type("U0"), 0, "known"), (CANCEL, 1, "x"), (Message::MASS_CANCEL, 0, "mass")]);
}

#[test]
fn msg_types_that_pass_a_held_order_give_up_their_places_too() {
    let mut session = Session::new(ONE_ORDER);
    crate::send(&mut session.throttle, ORDER, 1);
    session.queue([(ORDER, 0, "held")]);
    for number in 0..100 {
        session.queue([(of_type(&format!("U{number}")), 0, "other")]);
        assert!(session.poll_at(number * 200 * MS).starts_with("other, "));
    }
}
