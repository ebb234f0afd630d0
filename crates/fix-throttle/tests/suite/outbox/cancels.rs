//! A cancel gets out, and leaves nothing to go live behind it.

use super::{CANCEL, QUOTE, REPLACE, Session, THREE_A_SECOND};
use crate::{ORDER, SECOND, of_type, parse};
use fix_throttle::{Message, Polled, Pushed};

const RESERVE: &str = "limit = [{ name = 'a', rate = '5/s', reserve = 1 }]";

#[test]
fn a_cancel_removes_its_orders_replaces_first_and_then_leaves_at_once() {
    let mut session = Session::new(RESERVE);
    session.queue([1, 2, 3, 4].map(|key| (ORDER, key, "order")));
    assert_eq!(session.poll_at(0), "order, order, order, order");
    session.queue([(REPLACE, 1, "amend"); 40]);
    session.queue([(REPLACE, 2, "other"), (CANCEL, 1, "cancel")]);
    assert_eq!(session.poll_at(0), "Cancelled amend, ".repeat(40) + "cancel, 1s");
}

#[test]
fn a_cancel_passes_whatever_else_has_its_key_and_later_messages_wait_for_it() {
    let mut session = Session::new(RESERVE);
    crate::send(&mut session.throttle, ORDER, 4);
    session.queue([(of_type("H"), 1, "status"), (REPLACE, 1, "a2"), (CANCEL, 1, "cancel")]);
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["Cancelled a2, cancel, 1s", "status"]);

    let mut session =
        Session::new("limit = [{ name = 'a', rate = '1/s', initial = 0, messages = 'cancel' }]");
    session.queue([(CANCEL, 1, "cancel"), (ORDER, 1, "again"), (ORDER, 2, "b")]);
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["b, 1s", "cancel, again"]);
}

#[test]
fn a_cancel_passes_a_long_run_of_other_messages_over_several_polls() {
    let mut session = Session::new(RESERVE);
    crate::send(&mut session.throttle, ORDER, 4);
    session.queue([(of_type("H"), 1, "status"); 100]);
    session.queue([(CANCEL, 1, "cancel")]);
    assert_eq!([0, 0].map(|ns| session.poll_at(ns)), ["0ns", "cancel, 1s"]);
}

#[test]
fn a_costly_cancel_does_not_hold_one_that_fits_the_reserve() {
    let mut session = Session::new("limit = [{ name = 'a', rate = '9/s', reserve = 1, cost.q = 5 }]");
    crate::send(&mut session.throttle, ORDER, 8);
    let quotes = |entries| of_type("Z").with_weight(entries);
    session.queue([(Message::MASS_CANCEL, 0, "mass"), (quotes(4), 1, "four"), (quotes(1), 2, "one")]);
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["one, 1s", "mass, four"]);
}

#[test]
fn a_cancel_for_an_order_that_was_never_sent_removes_both_and_its_replaces() {
    let mut session = Session::new(THREE_A_SECOND);
    session.queue([(ORDER, 1, "a"), (ORDER, 2, "b"), (REPLACE, 1, "a2"), (of_type("H"), 1, "status")]);
    assert_eq!(session.push(CANCEL, 1, "cancel"), Ok(Pushed::Annulled));
    assert_eq!(session.poll_at(0), "Cancelled a2, Cancelled a, Annulled cancel, b, status");
}

#[test]
fn a_cancel_that_may_cover_a_live_order_is_never_annulled() {
    let start = || Session::new(&format!("classes.cancel = 'U4'\n{THREE_A_SECOND}"));
    for cancel in [of_type("U4"), Message::MASS_CANCEL, CANCEL.with_weight(2), CANCEL.as_mass_cancel()] {
        let mut session = start();
        session.queue([(ORDER, 1, "a"), (cancel, 1, "cancel")]);
        assert!(session.poll_at(0).ends_with("Cancelled a, cancel"), "{cancel:?}");
    }
    // The queued order is a retry of one that has been sent, or resent.
    for first in [ORDER, ORDER.resent()] {
        let mut session = start();
        session.queue([(first, 1, "a")]);
        assert_eq!(session.poll_at(0), "a");
        session.queue([(ORDER, 1, "retry"), (CANCEL, 1, "cancel")]);
        assert_eq!(session.poll_at(0), "Cancelled retry, cancel");
    }
    let mut session = start();
    session.queue([(REPLACE, 1, "a2"), (ORDER, 1, "again"), (CANCEL, 1, "cancel")]);
    assert_eq!(session.poll_at(0), "Cancelled again, Cancelled a2, cancel");
}

#[test]
fn a_mass_cancel_goes_first_and_leaves_nothing_to_go_live_behind_it() {
    let all = "mass, x, MassCancelled a, MassCancelled q, MassCancelled b2, status, later";
    for (mass, key, outcome) in [
        (Message::MASS_CANCEL, 0, all),
        (Message::MASS_ACTION_CANCEL, 0, all),
        (of_type("UCA"), 0, all),
        (CANCEL.as_mass_cancel(), 0, all),
        (CANCEL.as_mass_cancel(), 9, all),
        (of_type("U7").as_mass_cancel(), 0, all),
        (of_type("Z"), 0, "mass, x, MassCancelled q, a, b2, status, later"),
        (CANCEL, 0, "x, mass, a, q, b2, status, later"),
        (Message::MASS_CANCEL, 9, "x, mass, a, q, b2, status, later"),
    ] {
        let mut session = Session::new("classes.cancel = 'UCA'\nlimit = [{ name = 'a', rate = '9/s' }]");
        session.queue([(ORDER, 1, "a"), (QUOTE, 0, "q"), (REPLACE, 2, "b2"), (of_type("H"), 0, "status")]);
        session.queue([(CANCEL, 3, "x"), (mass, key, "mass"), (ORDER, 4, "later")]);
        assert_eq!(session.poll_at(0), outcome, "{mass:?}");
    }
}

#[test]
fn a_mass_cancel_is_the_first_thing_back_from_a_hundred_thousand_orders() {
    let mut session = Session::new(&format!("outbox.capacity = 100000\n{RESERVE}"));
    (1..=100_000).for_each(|key| session.queue([(ORDER, key, "order")]));
    session.queue([(Message::MASS_CANCEL, 0, "mass")]);
    assert_eq!(session.outbox.poll(&mut session.throttle.batch()), Polled::Released("mass"));
    assert_eq!(session.poll_at(0), ["MassCancelled order"; 100_000].join(", "));
}

#[test]
fn a_push_goes_by_the_latest_config() {
    let mut session = Session::new(THREE_A_SECOND);
    session.queue([(ORDER, 1, "a")]);
    session
        .throttle
        .controller()
        .unwrap()
        .reload(&parse(&format!("classes.cancel = 'U1'\n{THREE_A_SECOND}")));
    session.queue([(of_type("U1"), 1, "cancel")]);
    assert_eq!(session.poll_at(0), "Cancelled a, cancel");
}

#[test]
fn resends_cannot_take_a_cancels_place_in_the_queue_or_its_reserve() {
    let mut session = Session::new(&format!("outbox.capacity = 3\n{RESERVE}"));
    session.queue([(ORDER.resent(), 0, "r"); 6]);
    assert_eq!(session.push(ORDER.resent(), 0, "r"), Err("r"));
    assert_eq!(session.push(ORDER.reducing_risk(), 0, "close"), Err("close"));
    session.queue([(CANCEL, 1, "x"); 3]);
    assert_eq!(session.push(CANCEL, 1, "y"), Err("y"));
    assert_eq!(session.poll_at(0), "x, x, x, r, 1s");
}

#[test]
fn what_reduces_risk_goes_ahead_of_orders_and_outlives_a_halt_its_age_and_a_mass_cancel() {
    let mut session =
        Session::new("outbox.max_age = '1ms'\nlimit = [{ name = 'a', rate = '3/s', initial = 0 }]");
    session.queue([(ORDER, 1, "a"), (ORDER.reducing_risk(), 2, "close"), (Message::MASS_CANCEL, 0, "mass")]);
    session.throttle.controller().unwrap().halt();
    assert_eq!([0, SECOND].map(|ns| session.poll_at(ns)), ["MassCancelled a, 1s", "mass, close"]);
    session.queue([(ORDER.reducing_risk(), 3, "close")]);
    assert_eq!(session.push(CANCEL, 3, "cancel"), Ok(Pushed::Annulled));
}

#[test]
fn clearing_hands_back_everything_and_nothing_pushed_later() {
    let mut session = Session::new(THREE_A_SECOND);
    session.queue([(ORDER, 1, "a"), (REPLACE, 1, "a2"), (CANCEL, 2, "x"), (ORDER.resent(), 0, "r")]);
    session.queue([(of_type("H"), 1, "status"), (Message::HEARTBEAT, 0, "beat")]);
    session.outbox.clear();
    session.queue([(ORDER, 3, "new")]);
    assert_eq!(
        session.poll_at(0),
        "Cleared a, Cleared a2, Cleared x, Cleared r, Cleared status, Cleared beat, new"
    );
}

#[test]
fn cancels_that_have_left_take_no_place_from_later_ones() {
    let mut session = Session::new(&format!("outbox.capacity = 3\n{RESERVE}"));
    session.queue([(CANCEL, 1, "x"); 3]);
    assert_eq!(session.poll_at(0), "x, x, x");
    session.queue([(ORDER.resent(), 0, "r"); 6]);
    session.queue([(CANCEL, 2, "y"); 3]);
    assert_eq!((session.outbox.len(), session.outbox.most_len()), (9, 9));
}

#[test]
fn resends_of_any_number_of_msg_types_never_keep_out_a_cancel() {
    let mut session = Session::new(RESERVE);
    (0..99).for_each(|number| session.queue([(of_type(&format!("U{number}")).resent(), 0, "r")]));
    session.queue([(CANCEL, 1, "x")]);
    assert_eq!(session.poll_at(0), "x, r, r, r, 1s");
}
