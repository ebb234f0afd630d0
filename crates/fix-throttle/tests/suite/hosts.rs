//! A limit across hosts as one host sees it: its floor, and a purse that the test fills.

use fix_throttle::{Config, Ledger, ManualClock, Message, Purse, Retry, StoreHealth, Throttle};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

fn config(keys: &str) -> Result<Config, String> {
    format!("limit = [{{ name = 'a', {keys} }}]").parse().map_err(|error| format!("{error}"))
}

/// A floor of 20 for orders, and a loan for one second.
fn host(keys: &str, loan: u64) -> (ManualClock, Ledger, Throttle, Purse) {
    let clock = ManualClock::new(0);
    let ledger = Ledger::in_memory(&clock);
    let throttle =
        ledger.throttle("one", &config(&format!("{keys}, shared = true, hosts = 3")).unwrap()).unwrap();
    let purse = ledger.purses([].into_iter()).unwrap().pop().unwrap();
    purse.put_in(loan);
    purse.open_until(purse.now_ns() + 1_000_000_000);
    (clock, ledger, throttle, purse)
}

const KINDS: [&str; 3] =
    ["rate = '1000/min'", "rate = '1000/min', reset = '00:00Z'", "rate = '1000/min', burst = 1000"];

fn flood(throttle: &mut Throttle) -> usize {
    (0..9999).take_while(|_| throttle.send(Message::NEW_ORDER, || ()).is_ok()).count()
}

#[test]
fn a_host_spends_its_loan_and_then_its_floor() {
    for keys in KINDS {
        let (_, _, mut throttle, purse) = host(keys, 100);
        assert_eq!(throttle.headroom(Message::NEW_ORDER), 120, "{keys}");
        assert!((0..100).all(|_| throttle.send(Message::NEW_ORDER, || ()).is_ok()));
        assert_eq!((purse.balance().spent, purse.take_wanted()), (100, 0));
        assert_eq!((flood(&mut throttle), purse.take_wanted()), (20, 1));
    }
}

#[test]
fn a_loan_that_has_ended_leaves_only_the_floor() {
    for keys in KINDS {
        let (clock, _, mut throttle, purse) = host(keys, 100);
        throttle.send(Message::NEW_ORDER, || ()).unwrap();
        clock.advance(SECOND);
        assert_eq!((flood(&mut throttle), purse.balance().spent), (20, 1), "{keys}");
    }
}

#[test]
fn the_agent_cannot_take_back_what_an_open_batch_rests_on() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 100);
    throttle.begin_batch();
    assert!((0..50).all(|_| throttle.approve(Message::NEW_ORDER).is_ok()));
    purse.take_back(0);
    assert_eq!(purse.balance().held, 30);
    throttle.book();
    assert_eq!((purse.balance().spent, flood(&mut throttle)), (30, 0));
}

#[test]
fn a_message_that_a_loan_could_fit_is_told_to_ask_again_soon() {
    let (clock, _, mut throttle, purse) = host(KINDS[0], 0);
    let mut retry =
        |weight| throttle.send(Message::NEW_ORDER.with_weight(weight), || ()).unwrap_err().retry();
    // Each floor also keeps 14 for heartbeats, which leaves 898 to lend.
    assert_eq!((retry(469), retry(470)), (Retry::After(Duration::from_millis(5)), Retry::Never));
    assert_eq!(purse.take_wanted(), 449);
    clock.advance(SECOND);
    assert_eq!(retry(21), Retry::After(Duration::from_millis(50)));
}

#[test]
fn a_reading_has_the_quota_the_loan_and_the_stores_health() {
    let (clock, _, throttle, purse) = host(KINDS[0], 100);
    let read = || {
        let limit = throttle.monitor().read().limits.remove(0);
        let loan = limit.loan.unwrap();
        (limit.size, limit.left_for_orders, loan.floor, loan.units, loan.store)
    };
    purse.show(StoreHealth::Lending);
    assert_eq!(read(), (134, 120, 34, 100, StoreHealth::Lending));
    clock.advance(2 * SECOND);
    assert_eq!(read(), (34, 20, 34, 0, StoreHealth::NoAgent));
}

#[test]
fn with_no_ledger_there_is_only_the_floor_and_one_host_has_it_all() {
    let sent = |hosts| {
        let config = config(&format!("rate = '1000/s', shared = true, hosts = {hosts}")).unwrap();
        flood(&mut Throttle::with_clock(&config, &ManualClock::new(0)))
    };
    assert_eq!((sent(3), sent(1)), (20, 998));
}

#[test]
fn the_venues_count_and_refunds_cannot_change_one_hosts_part() {
    let (_, _, mut throttle, _) = host(KINDS[0], 0);
    assert_eq!((throttle.raise("a", 500), flood(&mut throttle)), (false, 20));
    assert_eq!((throttle.refund("a", 5), flood(&mut throttle)), (false, 0));
}

#[test]
fn what_is_not_carried_across_hosts_is_an_error() {
    for (keys, cause) in [
        ("rate = '99/s', hosts = 3", "hosts needs shared = true"),
        ("rate = '99/s', shared = true, hosts = 0", "from 1 to 100"),
        ("rate = '99/s', shared = true, hosts = 101", "from 1 to 100"),
        ("rate = '99/s', shared = true, hosts = 3, per = 55", "per does not work across hosts"),
        ("outstanding = 99, shared = true, hosts = 3", "outstanding does not work across hosts"),
        ("rate = '99/s', shared = true, hosts = 3, initial = 9", "initial does not work across hosts"),
        ("rate = '99/s', shared = true, hosts = 3, enforce = false", "enforce does not work across hosts"),
        ("rate = '99/s', shared = true, hosts = 3, cancels_pass = true", "cancels_pass does not work"),
        ("rate = '4/s', shared = true, hosts = 3", "each host needs 1 of its 4 units"),
        ("rate = '1/min', burst = 99, shared = true, hosts = 3", "heartbeats would take all of its rate"),
    ] {
        let error = config(keys).unwrap_err();
        assert!(error.contains(cause), "{keys}: {error}");
    }
}

#[test]
fn a_batch_that_outlives_its_loan_or_its_session_leaves_cancels_their_reserve() {
    for (keys, ending) in KINDS.into_iter().flat_map(|keys| (0..4).map(move |ending| (keys, ending))) {
        let (_, ledger, mut throttle, purse) = host(&format!("{keys}, reserve = 30"), 100);
        throttle.begin_batch();
        assert!((0..120).all(|_| throttle.approve(Message::NEW_ORDER).is_ok()));
        purse.open_until(0);
        if ending & 1 != 0 {
            purse.write_off();
        }
        if ending & 2 != 0 {
            let config = throttle.config().clone();
            drop(throttle);
            throttle = ledger.throttle("one", &config).unwrap();
        }
        throttle.book();
        let left = [Message::NEW_ORDER, Message::CANCEL].map(|message| throttle.headroom(message));
        assert_eq!((left, purse.balance().spent), ([0, 10], 100), "{keys}, ending {ending}");
    }
}

#[test]
fn a_message_that_is_given_back_frees_what_it_drew() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 100);
    throttle.approve(Message::NEW_ORDER.with_weight(90)).unwrap();
    throttle.give_back();
    purse.take_back(0);
    assert_eq!((purse.balance().held, purse.balance().spent), (0, 0));
}

#[test]
fn heartbeats_beyond_the_floor_are_reported() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 5);
    (0..50).for_each(|_| throttle.send(Message::HEARTBEAT, || ()).unwrap());
    assert_eq!((purse.balance().spent, purse.balance().overdrawn), (5, 50 - 5 - 34));
}

#[test]
fn sessions_whose_heartbeats_give_other_floors_cannot_share_a_limit() {
    let ledger = Ledger::in_memory(&ManualClock::new(0));
    let open = |heartbeat| {
        let limit = "{ name = 'a', rate = '10/s', burst = 100, shared = true, hosts = 3 }";
        ledger.throttle(heartbeat, &format!("heartbeat = '{heartbeat}'\nlimit = [{limit}]").parse().unwrap())
    };
    let _first = open("30s").unwrap();
    assert!(open("1s").unwrap_err().to_string().contains("at 1.25/s as its floor with this heartbeat"));
}

#[test]
fn a_message_that_is_given_back_from_a_batch_adds_nothing_to_the_loan() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 100);
    throttle.begin_batch();
    [50, 10].into_iter().for_each(|weight| throttle.approve(Message::NEW_ORDER.with_weight(weight)).unwrap());
    throttle.give_back();
    assert_eq!(purse.balance().held, 100);
    throttle.book();
    assert_eq!(flood(&mut throttle), 120 - 50);
}

#[test]
fn a_booking_beside_another_sessions_open_batch_adds_nothing_to_the_loan() {
    let (_, ledger, mut throttle, purse) = host(KINDS[0], 100);
    let mut other = ledger.throttle("two", &throttle.config().clone()).unwrap();
    other.approve(Message::NEW_ORDER.with_weight(60)).unwrap();
    throttle.send(Message::NEW_ORDER.with_weight(10), || ()).unwrap();
    assert_eq!((purse.balance().held, purse.balance().spent), (90, 10));
}

#[test]
fn cancels_draw_on_the_loan_and_leave_the_floors_room_for_heartbeats() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 100);
    throttle.approve(Message::CANCEL.with_weight(50)).unwrap();
    purse.take_back(0);
    assert_eq!(purse.balance().held, 30);
}

#[test]
fn a_loan_that_is_written_off_counts_as_spent_at_once() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 100);
    purse.write_off();
    assert_eq!((purse.balance().held, purse.balance().spent, flood(&mut throttle)), (0, 100, 20));
}

#[test]
fn a_host_that_is_overdrawn_reports_only_what_a_new_loan_does_not_pay_for() {
    let (_, _, mut throttle, purse) = host(KINDS[0], 0);
    throttle.send(Message::HEARTBEAT.with_weight(50), || ()).unwrap();
    purse.put_in(2);
    throttle.send(Message::HEARTBEAT.with_weight(5), || ()).unwrap();
    assert_eq!((purse.balance().spent, purse.balance().overdrawn), (2, 55 - 2 - 34));
}

#[test]
fn a_limit_on_one_host_takes_the_venues_count_and_refunds() {
    let config = config("rate = '1000/s', shared = true, hosts = 1").unwrap();
    let mut throttle = Ledger::in_memory(&ManualClock::new(0)).throttle("one", &config).unwrap();
    assert!(throttle.raise("a", 500) && throttle.refund("a", 5));
    assert_eq!(flood(&mut throttle), 998 - 495);
}

#[test]
fn many_hosts_take_turns_at_the_store() {
    for (hosts, tick_ms) in [(3, 10), (100, 50)] {
        let ledger = Ledger::in_memory(&ManualClock::new(0));
        let config = config(&format!("rate = '10000/s', shared = true, hosts = {hosts}")).unwrap();
        let _throttle = ledger.throttle("one", &config).unwrap();
        let (terms, _) = ledger.purses([].into_iter()).unwrap()[0].terms().unwrap();
        assert_eq!(terms.tick(), Duration::from_millis(tick_ms));
    }
}
