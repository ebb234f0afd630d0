//! An outbox in front of limits with `per`.

use super::{CANCEL, QUOTE, Session};
use crate::{MS, ORDER, SECOND, of_type, parse, send};
use fix_throttle::{Cause, Key, Ledger, ManualClock, Message, Outbox, Throttle};

const ONE_A_SECOND: &str = "limit = [{ name = 'a', rate = '1/s', per = 55, keys = 9 }]";

fn on(symbol: &str, message: Message) -> Message {
    message.with_key(Key::new(55, symbol))
}

#[test]
fn a_message_that_another_limit_holds_keeps_the_room_of_its_own_key_only() {
    let mut session = Session::new(
        "limit = [{ name = 'orders', rate = '1/100ms', initial = 0, messages = 'order' },
                  { name = 'a', rate = '1/s', per = 55, keys = 9 }]",
    );
    session.queue([(on("A", ORDER), 0, "order"), (on("A", of_type("U1")), 0, "same")]);
    session.queue([(on("B", QUOTE), 0, "other")]);
    assert_eq!([0, 100 * MS].map(|ns| session.poll_at(ns)), ["other, 100ms", "order, 1s"]);
}

#[test]
fn resends_keep_their_order_whatever_their_keys() {
    let mut session = Session::new(ONE_A_SECOND);
    session.queue([("A", "1"), ("A", "2"), ("B", "3")].map(|(key, name)| (on(key, ORDER.resent()), 0, name)));
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["1, 1s", "2, 3"]);
}

#[test]
fn a_message_that_waits_for_its_key_counts_as_one_refusal() {
    let mut session = Session::new(ONE_A_SECOND);
    session.queue([(on("A", ORDER), 0, "a"); 10]);
    (0..100).for_each(|tick| drop(session.poll_at(tick * 100 * MS)));
    let reading = session.throttle.monitor().read();
    assert_eq!((reading.admitted, reading.refused(Cause::Limit)), (10, 9));
}

#[test]
fn a_refund_or_a_disconnect_ends_the_wait_for_a_key() {
    let refund: fn(&mut Throttle) = |throttle| assert!(throttle.refund_key("a", Key::new(55, "A"), 1));
    for (keys, news) in [("rate = '1/s'", refund), ("outstanding = 1", Throttle::disconnected)] {
        let mut session = Session::new(&format!("limit = [{{ name = 'a', {keys}, per = 55, keys = 9 }}]"));
        session.queue([(on("A", ORDER), 0, "first"), (on("A", ORDER), 0, "second")]);
        assert_eq!(session.poll_at(0), "first, 1s");
        news(&mut session.throttle);
        assert_eq!(session.poll_at(0), "second", "{keys}");
    }
}

#[test]
fn it_looks_each_millisecond_for_the_answers_that_another_session_gets() {
    for per in ["", ", per = 55, keys = 9"] {
        let config = parse(&format!("limit = [{{ name = 'a', outstanding = 1, shared = true{per} }}]"));
        let clock = ManualClock::new(0);
        let ledger = Ledger::in_memory(&clock);
        let [throttle, mut other] = ["one", "two"].map(|name| ledger.throttle(name, &config).unwrap());
        let mut session = Session { throttle, clock, outbox: Outbox::new(&config) };
        send(&mut other, on("A", ORDER), 1);
        session.queue([(on("A", ORDER), 0, "order")]);
        assert_eq!((session.poll_at(0).as_str(), session.outbox.awaits_answer()), ("1ms", false));
        other.answered(on("A", ORDER));
        assert_eq!(session.poll_at(MS), "order");
    }
}

/// What comes back in each fifth of a second, while cancels keep `heavy` from fitting its key.
fn among_cancels(heavy: Message, light: Option<Message>) -> Vec<String> {
    let mut session = Session::new("limit = [{ name = 'a', rate = '100/s', per = 55, keys = 9 }]");
    let poll = |tick: u64| {
        session.clock.set(tick * 200 * MS);
        session.queue([(on("A", CANCEL), 0, "x")]);
        if tick == 5 {
            session.queue([(on("A", heavy.with_weight(96)), 0, "heavy")]);
        }
        if let Some(light) = light.filter(|_| tick >= 5) {
            session.queue([(on("A", light), 0, "order")]);
        }
        session.poll_at(tick * 200 * MS)
    };
    (0..30).map(poll).collect()
}

#[test]
fn a_message_that_cancels_keep_from_its_key_is_given_up_only_if_it_holds_others_and_is_no_cancel() {
    let list = of_type("E");
    // It was first due at 1.2 s, and is given two periods more.
    for (heavy, light, ticks) in [
        (of_type("i"), Some(ORDER), [Some(16), Some(16)]),
        (list, Some(list), [Some(16), Some(16)]),
        (list, None, [None, None]),
        (CANCEL, Some(ORDER), [None, Some(16)]),
    ] {
        let events = among_cancels(heavy, light);
        let first = |word| events.iter().position(|events| events.contains(word));
        assert_eq!(["Limit heavy", "order"].map(first), ticks, "{heavy:?}: {events:?}");
    }
}

#[test]
fn a_message_that_only_waits_its_turn_for_a_key_is_never_given_up() {
    for earlier in ["U1", "H"] {
        let mut session =
            Session::new("limit = [{ name = 'a', rate = '10/s', burst = 10, per = 55, keys = 9 }]");
        session.queue([(on("A", of_type(earlier).with_weight(3)), 0, "earlier"); 20]);
        session.queue([(on("A", QUOTE.with_weight(10)), 0, "heavy"), (on("A", ORDER), 0, "order")]);
        let events: Vec<_> = (0..=61).map(|tick| session.poll_at(tick * 100 * MS)).collect();
        assert_eq!(events[60..], ["heavy, 100ms", "order"], "{events:?}");
    }
}

#[test]
fn under_two_tags_a_message_waits_for_another_only_while_the_key_that_they_share_lacks_room() {
    let mut session = Session::new(
        "limit = [{ name = 'a', rate = '3/10s', per = 55, keys = 9 },
                  { name = 'b', rate = '3/3s', per = 1, keys = 9 }]",
    );
    let order =
        |symbol, account, weight| on(symbol, ORDER).with_key(Key::new(1, account)).with_weight(weight);
    send(&mut session.throttle, order("A", "z", 2), 1);
    session.clock.set(9 * SECOND);
    send(&mut session.throttle, order("B", "x", 3), 1);
    session.queue([(order("A", "x", 3), 0, "heavy"), (order("A", "y", 1), 0, "light")]);
    assert_eq!([9, 10].map(|second| session.poll_at(second * SECOND)), ["1s", "light, 2s"]);
}
