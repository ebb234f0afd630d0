//! How long messages wait, and what becomes of those that wait too long.

use super::{CANCEL, QUOTE, REPLACE, Session};
use crate::{MS, ORDER, SECOND, of_type, parse, start, with_defaults};
use fix_throttle::{Cause, Message, Outbox, Polled};

#[test]
fn by_default_no_order_is_sent_over_five_seconds_late() {
    let config = with_defaults("limit = [{ name = 'a', rate = '200/min', messages = 'application' }]");
    let (throttle, clock) = start(&config);
    let mut session = Session { throttle, clock, outbox: Outbox::new(&config) };
    session.queue([(ORDER, 0, "a"); 1024]);
    assert_eq!(session.poll_at(0), "a, ".repeat(200) + "5s");
    assert_eq!(session.poll_at(5 * SECOND), ["expired a"; 824].join(", "));
}

#[test]
fn a_quote_response_that_trades_expires_like_an_order() {
    let mut session =
        Session::new("outbox.max_age = '1ms'\nlimit = [{ name = 'a', rate = '3/s', initial = 0 }]");
    session.queue([(of_type("AJ"), 0, "lift")]);
    assert_eq!(session.poll_at(MS), "expired lift");
}

#[test]
fn resends_are_paced_in_order_and_heartbeats_pass_them() {
    let mut session = Session::new("outbox.max_age = '1ms'\nlimit = [{ name = 'a', rate = '100/s' }]");
    (0..500).for_each(|_| session.queue([(ORDER.resent(), 1, "D"), (CANCEL.resent(), 2, "F")]));
    assert_eq!(session.poll_at(0), "D, F, ".repeat(50) + "1s");
    session.queue([(Message::HEARTBEAT, 0, "beat")]);
    assert_eq!(session.poll_at(0), "beat, 1s");
    (1..9).for_each(|second| assert_eq!(session.poll_at(second * SECOND), "D, F, ".repeat(50) + "1s"));
    assert_eq!(session.poll_at(9 * SECOND), ["D, F"; 50].join(", "));
    session.queue([(QUOTE.with_weight(101).resent(), 0, "too heavy to pace")]);
    assert_eq!(session.poll_at(9 * SECOND), "too heavy to pace");
}

#[test]
fn the_newest_quote_or_replace_takes_the_queued_ones_turn_if_asked() {
    let limit = "limit = [{ name = 'a', rate = '1/s', initial = 0 }]";
    for message in [QUOTE, REPLACE] {
        let mut session = Session::new(&format!("outbox = {{ supersede = true, capacity = 2 }}\n{limit}"));
        session.queue([(message, 1, "a1"), (message, 2, "b"), (message, 1, "a2"), (message, 1, "a3")]);
        assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["Superseded a1, Superseded a2, 1s", "a3, 1s"]);
        session.queue([(message, 2, "b2"), (CANCEL, 2, "cancel")]);
        assert_eq!(session.poll_at(2 * SECOND), "Superseded b, Cancelled b2, cancel");

        let mut session = Session::new(limit);
        session.queue([(message, 1, "a1"), (message, 1, "a2")]);
        assert_eq!(session.poll_at(SECOND), "a1, 1s");
    }
}

#[test]
fn superseding_renews_the_age_and_spares_orders_and_what_a_mass_cancel_removed() {
    let mut session = Session::new(
        "outbox = { supersede = true, max_age = '900ms' }\nlimit = [{ name = 'a', rate = '9/s', initial = 0 }]",
    );
    session.queue([(QUOTE, 1, "old"), (of_type("Z"), 0, "pull"), (QUOTE, 1, "q1")]);
    session.clock.set(500 * MS);
    session.queue([(QUOTE, 1, "q2"), (ORDER, 2, "a"), (ORDER, 2, "a")]);
    assert_eq!(session.poll_at(SECOND), "Superseded q1, pull, MassCancelled old, q2, a, a");
}

#[test]
fn a_message_that_cancels_keep_from_fitting_does_not_hold_orders_for_ever() {
    for (heavy, light) in [(of_type("i"), ORDER), (of_type("E"), of_type("E")), (ORDER.resent(), ORDER)] {
        let mut session = Session::new("limit = [{ name = 'a', rate = '100/s' }]");
        let mut events = Vec::new();
        for tick in 0..50 {
            session.clock.set(tick * 200 * MS);
            session.queue([(CANCEL, 0, "x")]);
            if tick == 5 {
                session.queue([(heavy.with_weight(96), 0, "heavy")]);
            }
            if tick >= 5 {
                session.queue([(light, 0, "order")]);
            }
            events.push(session.poll_at(tick * 200 * MS));
        }
        // It was first due at 1.2 s, and is given two periods more.
        assert_eq!(events.iter().position(|events| events.contains("order")), Some(16), "{heavy:?}");
        assert_eq!(events.concat().matches("order").count(), 45);
        assert_eq!(events[16].contains("Limit heavy"), !heavy.is_resend());
        assert_eq!(session.outbox.len(), usize::from(heavy.is_resend()));
    }
}

#[test]
fn the_wait_is_the_shortest_inside_an_open_batch_too() {
    let mut session = Session::new(
        "limit = [{ name = 'a', rate = '2/s' }, { name = 'q', rate = '1/1900ms', messages = 'quote' }]",
    );
    session.queue([(QUOTE, 0, "s1"), (QUOTE, 0, "s2"), (ORDER, 0, "d1"), (ORDER, 0, "d2")]);
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["s1, d1, 1s", "d2, 900ms"]);
}

#[test]
fn a_message_that_waits_counts_as_one_refusal_however_often_it_is_polled() {
    let mut session = Session::new("limit = [{ name = 'a', rate = '1/s' }]");
    session.queue([(ORDER, 0, "a"); 10]);
    (0..1000).for_each(|tick| drop(session.poll_at(tick * 10 * MS)));
    let reading = session.throttle.monitor().read();
    assert_eq!((reading.admitted, reading.refused(Cause::Limit)), (10, 9));
}

#[test]
fn a_reload_changes_the_settings_for_what_is_queued_too() {
    let config =
        |outbox| format!("outbox = {{ {outbox} }}\nlimit = [{{ name = 'a', rate = '1/h', initial = 0 }}]");
    let mut session = Session::new(&config("max_age = 'Never', capacity = 3"));
    let mut controller = session.throttle.controller().unwrap();
    session.queue([(ORDER, 0, "a")]);
    assert_eq!(session.poll_at(SECOND), "3599s");
    controller.reload(&parse(&config("max_age = '3s', capacity = 1")));
    assert_eq!((session.poll_at(SECOND).as_str(), session.push(ORDER, 0, "b")), ("2s", Err("b")));
    controller.reload(&parse(&config("max_age = '1s', capacity = 9")));
    assert_eq!(session.outbox.poll(&mut session.throttle.batch()), Polled::Expired("a"));
    assert_eq!((0..9).filter(|_| session.push(ORDER, 0, "c").is_ok()).count(), 3);
}

#[test]
fn a_message_that_cancels_keep_from_fitting_stays_queued_while_it_holds_up_nothing() {
    let mut session = Session::new("limit = [{ name = 'a', rate = '100/s' }]");
    session.queue([(of_type("i").with_weight(100), 0, "heavy")]);
    for tick in 0..=25 {
        session.queue([(CANCEL, 0, "x")]);
        assert_eq!(session.poll_at(tick * 200 * MS), "x, 1s");
    }
    assert_eq!(session.poll_at(6 * SECOND), "heavy");
}
