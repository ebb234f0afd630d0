//! Changing a limit that sessions share.

use super::{CANCEL, KINDS, ledger, open, pair, shared};
use crate::{MS, ORDER, SECOND, drain, one, parse, refused_for, send, with_defaults};
use fix_throttle::{Config, LedgerErrorKind, Message};

#[test]
fn a_refund_or_a_smaller_burst_lets_nothing_in_transit_earn_early() {
    let config = |burst| {
        parse(&format!(
            "margin = '5ms'\nlimit = [{{ name = 'a', rate = '10000/s', burst = {burst}, shared = true }}]"
        ))
    };
    let (mut one, mut two, clock) = pair(&config(150));
    send(&mut one, ORDER, 50);
    clock.set(4_900_000);
    send(&mut two, ORDER, 49);
    assert!(one.refund("a", 50));
    assert_eq!(drain(&mut one, ORDER), 50, "what is in transit still counts from its arrival");

    let (mut one, mut two, clock) = pair(&config(500));
    send(&mut one, ORDER, 200);
    clock.set(6 * MS);
    send(&mut one, ORDER, 80);
    two.controller().unwrap().reload(&config(150));
    assert_eq!(drain(&mut one, ORDER), 150 - 50 - 80);
}

#[test]
fn a_reload_through_one_session_changes_the_limit_for_all_at_once() {
    for (before, after, free, wait_ns) in [
        ("rate = '10/s'", "rate = '6/s'", 2, SECOND),
        ("rate = '10/s'", "rate = '20/min', reserve = 5", 11, 60 * SECOND),
        ("rate = '10/s', burst = 10", "rate = '1/s', burst = 3", 3, SECOND),
        ("rate = '10/s', burst = 10", "rate = '50/s', burst = 99", 6, 20 * MS),
    ] {
        let (mut one, mut two, _) = pair(&shared(before));
        send(&mut two, ORDER, 4);
        one.controller().unwrap().try_reload(&shared(after)).unwrap();
        assert_eq!(two.monitor().read().limits[0].size, shared(after).rules().limits[0].size());
        assert_eq!(drain(&mut two, ORDER), free, "{after}");
        let wait = refused_for(&mut one, ORDER).unwrap();
        assert!((wait_ns..=wait_ns + 1).contains(&wait), "{after}: {wait}");
    }
}

#[test]
fn a_window_that_outgrows_its_history_is_still_kept_and_nearly_all_used() {
    let (mut one, _, clock) = pair(&shared("rate = '10/s'"));
    one.controller().unwrap().reload(&shared("rate = '20000/s'"));
    let writes: Vec<_> = (0..100_000)
        .map(|step| step * 30_000)
        .filter(|&ns| (clock.set(ns), one.admit(ORDER).is_ok()).1)
        .collect();
    assert!(writes.len() >= 59_900 && writes.windows(20_001).all(|span| span[20_000] - span[0] >= SECOND));
}

#[test]
fn another_rule_is_an_error_that_shows_both_until_the_others_have_gone() {
    for other in [
        "rate = '20/s'",
        "rate = '10/s', reserve = 1",
        "rate = '10/s', cost = 2",
        "rate = '10/s', burst = 10",
    ] {
        let (ledger, _) = ledger();
        let mut first = open(&ledger, "one", &shared("rate = '10/s'"));
        send(&mut first, ORDER, 10);
        let error = ledger.throttle("two", &shared(other)).unwrap_err();
        assert_eq!(error.kind(), LedgerErrorKind::Conflict);
        assert!(
            error
                .to_string()
                .contains("as \"10/s, margin 0ns, reserve 0, counting all\", but this config has \"")
        );
        drop(first);
        assert_eq!(
            drain(&mut open(&ledger, "one", &shared(other)), ORDER),
            if other.contains("20") { 10 } else { 0 }
        );
    }
}

#[test]
fn a_reload_cannot_change_what_a_limit_counts_under_other_sessions() {
    let (mut one, mut two, _) = pair(&shared("rate = '10/s'"));
    let mut controller = one.controller().unwrap();
    for other in ["rate = '99/s', messages = 'order'", "rate = '99/s', burst = 99"] {
        assert_eq!(controller.try_reload(&shared(other)).unwrap_err().kind(), LedgerErrorKind::Conflict);
    }
    assert_eq!((drain(&mut two, ORDER), controller.is_applied()), (10, false));
    drop(two);
    controller.reload(&shared("rate = '99/s', burst = 99"));
    assert_eq!((drain(&mut one, ORDER), controller.is_applied()), (89, true));
}

#[test]
fn sessions_that_begin_to_share_a_limit_each_bring_their_use_and_take_it_all_when_they_stop() {
    for keys in KINDS {
        let (mut first, mut second, _) = pair(&one(keys));
        let mut controller = first.controller().unwrap();
        send(&mut first, ORDER, 3);
        send(&mut second, ORDER, 4);
        controller.reload(&shared(keys));
        second.controller().unwrap().reload(&shared(keys));
        assert_eq!([first.headroom(ORDER), second.headroom(ORDER)], [7, 3]);
        drop(second);
        for config in [one(keys), shared(keys)] {
            controller.try_reload(&config).unwrap();
            assert_eq!(first.headroom(ORDER), 3);
        }
    }
}

#[test]
fn an_open_batch_is_booked_after_its_write_even_if_a_reload_removes_the_limit() {
    let (mut first, mut second, clock) = pair(&shared("rate = '10/s', messages = 'order'"));
    let mut controller = first.controller().unwrap();
    let mut batch = first.batch();
    (0..4).for_each(|_| batch.admit(ORDER).unwrap());
    controller.try_reload(&parse("limit = [{ name = 'b', rate = '1/s', messages = 'quote' }]")).unwrap();
    batch.admit(ORDER).unwrap();
    clock.set(5 * SECOND);
    drop(batch);
    assert_eq!(second.headroom(ORDER), 6);
    clock.set(6 * SECOND);
    assert_eq!(second.headroom(ORDER), 10);
}

#[test]
fn a_limit_that_others_use_cannot_be_renamed_or_unshared() {
    for other in ["name = 'b', rate = '10/s', shared = true", "name = 'a', rate = '10/s'"] {
        let ((ledger, _), other) = (ledger(), parse(&format!("limit = [{{ {other} }}]")));
        let [mut first, second] = ["one", "two"].map(|name| open(&ledger, name, &shared("rate = '10/s'")));
        send(&mut first, ORDER, 4);
        assert_eq!(
            first.controller().unwrap().try_reload(&other).unwrap_err().kind(),
            LedgerErrorKind::Conflict
        );
        drop(first);
        assert_eq!(ledger.throttle("one", &other).unwrap_err().kind(), LedgerErrorKind::Conflict);
        drop(second);
        assert_eq!(drain(&mut open(&ledger, "one", &other), ORDER), 6);
    }
}

#[test]
fn a_limit_that_replaces_a_shared_one_counts_an_open_batch_from_its_write() {
    for other in [one("rate = '10/s'"), shared("rate = '10/s', burst = 10")] {
        let (ledger, clock) = ledger();
        let mut throttle = open(&ledger, "one", &shared("rate = '10/s'"));
        let (mut controller, mut batch) = (throttle.controller().unwrap(), throttle.batch());
        (0..8).for_each(|_| batch.admit(ORDER).unwrap());
        controller.try_reload(&other).unwrap();
        batch.admit(ORDER).unwrap();
        clock.set(2 * SECOND);
        drop(batch);
        assert_eq!(drain(&mut throttle, ORDER), 1);
        assert!(ledger.throttle("two", &other).is_ok(), "the first session has left the old pool");
    }
}

#[test]
fn of_two_sessions_that_open_at_once_with_different_rules_at_most_one_succeeds() {
    for other in ["rate = '10/s', burst = 10", "rate = '11/s'"] {
        for _ in 0..12 {
            let ((ledger, _), start) = (ledger(), std::sync::Barrier::new(2));
            let opened = std::thread::scope(|scope| {
                let (ledger, start) = (&ledger, &start);
                let open = move |keys| ledger.throttle(keys, &(shared(keys), start.wait()).0);
                [KINDS[0], other]
                    .map(|keys| scope.spawn(move || open(keys)))
                    .map(|thread| thread.join().unwrap())
            });
            assert!(opened.iter().any(Result::is_err));
        }
    }
}

#[test]
fn a_longer_period_counts_expired_units_again_but_not_refunded_ones() {
    let (mut first, mut second, clock) = pair(&shared("rate = '23/500ms'"));
    send(&mut first, ORDER, 14);
    clock.set(566 * MS);
    send(&mut second, ORDER, 14);
    assert!(first.refund("a", 11));
    second.controller().unwrap().reload(&shared("rate = '25/2s'"));
    assert_eq!(drain(&mut first, ORDER), 25 - 17);
}

#[test]
fn a_reload_keeps_the_room_for_other_sessions_heartbeats() {
    let config = |heartbeat, size| {
        parse(&format!(
            "heartbeat = '{heartbeat}s'\nlimit = [{{ name = 'a', rate = '{size}/10s', shared = true }}]"
        ))
    };
    let (ledger, _) = ledger();
    let (mut first, mut second) =
        (open(&ledger, "one", &config(0, 100)), open(&ledger, "two", &config(5, 100)));
    first.controller().unwrap().reload(&config(0, 90));
    assert_eq!(drain(&mut second, ORDER), 90 - 2 * 3);
}

/// A bucket that gives up two tokens for each 1,000 a second.
fn bucket(rate: u64, burst: u64) -> Config {
    parse(&format!(
        "margin = '2ms'\nlimit = [{{ name = 'a', rate = '{rate}/s', burst = {burst}, shared = true }}]"
    ))
}

#[test]
fn a_bucket_keeps_its_tokens_when_it_gives_up_more_of_a_larger_burst() {
    let (mut one, mut two, _) = pair(&bucket(1000, 10));
    send(&mut one, ORDER, 4);
    one.controller().unwrap().reload(&bucket(2000, 20));
    assert_eq!(drain(&mut two, ORDER), 4);
}

#[test]
fn a_debt_stops_at_one_burst_and_a_smaller_burst_keeps_one_of_its_own() {
    for (before, resends, after, wait_ms) in [(10, 99, 10, 9), (10, 99, 6, 9), (100, 50, 10, 9)] {
        let (mut one, mut two, _) = pair(&bucket(1000, before));
        send(&mut one, ORDER.resent(), resends);
        one.controller().unwrap().reload(&bucket(1000, after));
        assert_eq!(refused_for(&mut two, ORDER).unwrap() / MS, wait_ms, "from {before} to {after}");
    }
}

#[test]
fn a_refund_of_units_in_transit_frees_all_but_one_margins_refill() {
    let (mut one, mut two, _) = pair(&bucket(1000, 10));
    send(&mut one, ORDER, 8);
    assert!(one.refund("a", 8));
    assert_eq!(drain(&mut two, ORDER), 6);
}

#[test]
fn a_reserve_that_heartbeats_have_cut_into_outlasts_any_reload_but_one_that_shrinks_the_limit() {
    for is_shared in [false, true] {
        for (rate, cancels) in [("100/11s", 4), ("101/10s", 4), ("50/10s", 0)] {
            let config = |rate| {
                with_defaults(&format!(
                    "limit = [{{ name = 'a', rate = '{rate}', reserve = 4, shared = {is_shared} }}]"
                ))
            };
            let mut throttle = open(&ledger().0, "one", &config("100/10s"));
            drain(&mut throttle, ORDER);
            send(&mut throttle, Message::HEARTBEAT, 2);
            throttle.controller().unwrap().try_reload(&config(rate)).unwrap();
            assert_eq!(drain(&mut throttle, CANCEL), cancels, "{rate}, shared = {is_shared}");
        }
    }
}

#[test]
fn a_window_that_outgrows_its_history_frees_a_unit_at_most_a_4094th_of_its_period_late() {
    let slice_ns = SECOND.div_ceil(4094);
    for first_ns in [0, slice_ns / 2, slice_ns] {
        let (mut one, _, clock) = pair(&shared("rate = '10/s'"));
        one.controller().unwrap().reload(&shared("rate = '20000/s'"));
        clock.set(first_ns);
        send(&mut one, ORDER, 1);
        clock.set(first_ns + slice_ns);
        send(&mut one, ORDER.with_weight(19_999), 1);
        assert_eq!(refused_for(&mut one, ORDER), Some(SECOND - slice_ns));
    }
}

#[test]
fn windows_that_become_a_limit_on_the_calendar_add_their_use_only_if_it_is_shared() {
    for (keys, free) in [("shared = true", 3), ("initial = 8", 6)] {
        let (mut first, mut second, _) = pair(&one("rate = '10/s'"));
        let calendar = one(&format!("rate = '10/s', reset = '00:00Z', {keys}"));
        for (throttle, sent) in [(&mut first, 3), (&mut second, 4)] {
            send(throttle, ORDER, sent);
            throttle.controller().unwrap().try_reload(&calendar).unwrap();
            throttle.headroom(ORDER);
        }
        assert_eq!(drain(&mut second, ORDER), free, "{keys}");
    }
}

#[test]
fn an_open_batch_counts_from_its_write_when_a_shared_limit_that_is_not_the_first_is_unshared() {
    let config = |shared: bool| {
        parse(&format!(
            "limit = [{{ name = 'b', rate = '99/s' }}, {{ name = 'a', rate = '10/s', shared = {shared} }}]"
        ))
    };
    let (ledger, clock) = ledger();
    let mut throttle = open(&ledger, "one", &config(true));
    let (mut controller, mut batch) = (throttle.controller().unwrap(), throttle.batch());
    batch.admit(ORDER.with_weight(8)).unwrap();
    controller.try_reload(&config(false)).unwrap();
    batch.admit(ORDER).unwrap();
    clock.set(2 * SECOND);
    drop(batch);
    assert_eq!(drain(&mut throttle, ORDER), 1);
}

#[test]
fn a_session_that_restarts_without_a_shared_limit_books_nothing_that_another_holds() {
    let ((ledger, clock), config) = (ledger(), shared("rate = '10/s', messages = 'order'"));
    let [mut first, second] = ["one", "two"].map(|name| open(&ledger, name, &config));
    first.approve(ORDER.with_weight(3)).unwrap();
    drop(second);
    let quotes = parse("limit = [{ name = 'b', rate = '1/s', messages = 'quote' }]");
    send(&mut open(&ledger, "two", &quotes), Message::HEARTBEAT, 1);
    clock.set(5 * SECOND);
    assert_eq!(drain(&mut open(&ledger, "three", &config), ORDER), 7);
}

#[test]
fn a_session_that_drops_a_shared_limit_per_key_no_longer_holds_it_to_its_rule() {
    let config = |size| shared(&format!("rate = '{size}/s', per = 55, keys = 9, messages = 'order'"));
    let (ledger, _) = ledger();
    let [mut first, mut second] = ["one", "two"].map(|name| open(&ledger, name, &config(10)));
    send(&mut first, ORDER, 4);
    second.controller().unwrap().try_reload(&config(5)).unwrap();
    assert_eq!(second.headroom(ORDER), 1);
    let quotes = parse("limit = [{ name = 'b', rate = '1/s', messages = 'quote' }]");
    first.controller().unwrap().try_reload(&quotes).unwrap();
    send(&mut first, ORDER, 1);
    assert_eq!(second.headroom(ORDER), 1);
    drop(second);
    assert_eq!(drain(&mut open(&ledger, "two", &config(20)), ORDER), 16);
}

#[test]
fn a_limit_that_becomes_shared_and_keyed_at_once_adds_up_its_sessions_use() {
    let (mut first, mut second, _clock) = pair(&one("rate = '10/s'"));
    let bitcoin = ORDER.with_key(fix_throttle::Key::new(55, "BTC"));
    for throttle in [&mut first, &mut second] {
        send(throttle, bitcoin, 4);
        throttle.controller().unwrap().try_reload(&shared("rate = '10/s', per = 55")).unwrap();
        throttle.config();
    }
    assert_eq!(drain(&mut first, bitcoin), 2);
}

#[test]
fn a_longer_window_keeps_the_reserve_and_lets_no_cancel_into_the_room_for_heartbeats() {
    for is_shared in [false, true] {
        let config = |period, margin| {
            let limit = format!("name = 'a', rate = '40/{period}', reserve = 4, shared = {is_shared}");
            parse(&format!("heartbeat = '5s'\nmargin = '{margin}'\nlimit = [{{ {limit} }}]"))
        };
        for longer in [config("2s", "0s"), config("1s", "1s")] {
            // With 3 units counted again, 38 are in use and the other 2 are for heartbeats.
            for (expired, cancels) in [(0, 4), (3, 0)] {
                let (ledger, clock) = ledger();
                let mut throttle = open(&ledger, "one", &config("1s", "0s"));
                send(&mut throttle, ORDER, expired);
                clock.set(SECOND);
                send(&mut throttle, ORDER, 34);
                send(&mut throttle, Message::HEARTBEAT, 1);
                throttle.controller().unwrap().try_reload(&longer).unwrap();
                assert_eq!(drain(&mut throttle, CANCEL), cancels, "shared = {is_shared}");
            }
        }
    }
}

#[test]
fn a_smaller_reserve_lets_no_cancel_into_the_room_for_heartbeats() {
    for kind in ["", "burst = 40,", "per = 55,"] {
        let config = |reserve| {
            let limit = format!("name = 'a', rate = '40/s', {kind} reserve = {reserve}, shared = true");
            parse(&format!("heartbeat = '5s'\nlimit = [{{ {limit} }}]"))
        };
        for is_undone in [false, true] {
            let mut throttle = open(&ledger().0, "one", &config(10));
            let mut controller = throttle.controller().unwrap();
            controller.try_reload(&config(2)).unwrap();
            assert_eq!(drain(&mut throttle, ORDER), 36, "{kind}");
            controller.try_reload(&config(if is_undone { 10 } else { 2 })).unwrap();
            assert_eq!(drain(&mut throttle, CANCEL), 2, "{kind} {is_undone}");
        }
    }
}
