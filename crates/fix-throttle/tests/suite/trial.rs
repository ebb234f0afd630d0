//! Limits with `enforce = false`.

use crate::{MS, ORDER, SECOND, drain, one, parse, refused_for, send, start, with_defaults};
use fix_throttle::{
    Config, Ledger, LedgerErrorKind, LimitUse, ManualClock, Message, Outbox, Polled, Throttle,
};
use std::time::Duration;

fn first(throttle: &Throttle) -> LimitUse {
    throttle.monitor().read().limits.remove(0)
}

#[test]
fn it_refuses_nothing_and_shows_use_past_its_size() {
    for (keys, in_use) in
        [("", 35), (", burst = 10", 20), (", shared = true", 35), (", burst = 10, shared = true", 20)]
    {
        let config = one(&format!("rate = '10/s', reserve = 2, enforce = false{keys}"));
        let mut throttle = Ledger::in_memory(&ManualClock::new(0)).throttle("one", &config).unwrap();
        send(&mut throttle, ORDER, 35);
        assert_eq!((throttle.headroom(ORDER), throttle.wait_for(ORDER)), (u64::MAX, Some(Duration::ZERO)));
        let limit = first(&throttle);
        let figures = (limit.in_use, limit.peak, limit.left_for_orders, limit.refused, limit.would_refuse);
        assert_eq!((limit.enforced, figures), (false, (in_use, in_use, 0, 0, 27)), "{keys}");
        assert_eq!(throttle.monitor().read().limits.len(), 1);
    }
}

#[test]
fn a_steady_excess_counts_only_the_excess() {
    let (mut throttle, clock) = start(&one("rate = '10/s', enforce = false"));
    for second in 0..100 {
        clock.set(second * SECOND);
        send(&mut throttle, ORDER, 11);
    }
    assert_eq!(first(&throttle).would_refuse, 100);
}

#[test]
fn it_counts_what_enforcing_refuses_on_any_flow() {
    let messages = [
        ORDER,
        ORDER,
        ORDER,
        Message::CANCEL,
        Message::QUOTE.with_weight(3),
        Message::HEARTBEAT,
        ORDER.resent(),
    ];
    let mut total = 0;
    for seed in 0..60 {
        let (mut rng, clock) = (fastrand::Rng::with_seed(seed), ManualClock::new(0));
        let shared = seed % 2 == 1;
        let open = |enforce: bool| {
            let both = format!("reserve = 2, shared = {shared}, enforce = {enforce}");
            let config = with_defaults(&format!(
                "limit = [{{ name = 'w', rate = '30/s', {both} }}, {{ name = 'b', rate = '20/s', burst = 25, {both} }}]"
            ));
            let ledger = Ledger::in_memory(&clock);
            ["one", "two"].map(|name| ledger.throttle(name, &config).unwrap())
        };
        let (mut on_trial, mut enforced, longest_gap) = (open(false), open(true), rng.u64(40..250) * MS);
        for _ in 0..1000 {
            clock.advance(Duration::from_nanos(rng.u64(..longest_gap)));
            let session = rng.usize(..2);
            let (mut trial, mut twin) = (on_trial[session].batch(), enforced[session].batch());
            for _ in 0..rng.u8(1..4) {
                let message = messages[rng.usize(..messages.len())];
                assert_eq!(trial.admit(message), Ok(()));
                if twin.admit(message).is_ok() && rng.u8(..10) == 0 {
                    [&mut trial, &mut twin].into_iter().for_each(|batch| batch.give_back());
                }
            }
        }
        for (trial, twin) in on_trial.iter().zip(&enforced) {
            let counted: Vec<_> =
                trial.monitor().read().limits.iter().map(|limit| limit.would_refuse).collect();
            let refused: Vec<_> = twin.monitor().read().limits.iter().map(|limit| limit.refused).collect();
            assert_eq!(counted, refused, "seed {seed}");
            total += refused.into_iter().min().unwrap();
        }
    }
    assert!(total > 200, "{total}");
}

#[test]
fn a_message_that_is_given_back_or_refused_by_another_limit_counts_for_nothing() {
    let (mut throttle, _) = start(&parse(
        "limit = [{ name = 'a', rate = '1/s', enforce = false }, { name = 'b', rate = '3/s' }]",
    ));
    send(&mut throttle, ORDER, 1);
    throttle.admit(ORDER).unwrap().give_back();
    assert_eq!((first(&throttle).in_use, first(&throttle).would_refuse), (1, 0));
    assert_eq!(drain(&mut throttle, ORDER), 2);
    assert_eq!(throttle.admit(ORDER).unwrap_err().limit(), Some("b"));
    assert_eq!((first(&throttle).in_use, first(&throttle).would_refuse), (3, 2));
}

#[test]
fn a_reload_or_a_restart_turns_it_on_with_its_history() {
    for shared in [false, true] {
        for is_restart in [false, true] {
            let config =
                |enforce: bool| one(&format!("rate = '10/s', shared = {shared}, enforce = {enforce}"));
            let clock = ManualClock::new(0);
            let ledger = Ledger::in_memory(&clock);
            let mut throttle = ledger.throttle("one", &config(false)).unwrap();
            send(&mut throttle, ORDER, 15);
            clock.set(400 * MS);
            send(&mut throttle, ORDER, 7);
            if is_restart {
                drop(throttle);
                throttle = ledger.throttle("one", &config(true)).unwrap();
            } else {
                throttle.controller().unwrap().try_reload(&config(true)).unwrap();
            }
            assert_eq!(refused_for(&mut throttle, ORDER), Some(600 * MS));
            clock.set(SECOND);
            assert_eq!(drain(&mut throttle, ORDER), 3);
            let limit = first(&throttle);
            assert_eq!((limit.enforced, limit.would_refuse, limit.refused, limit.peak), (true, 12, 2, 22));
        }
    }
}

#[test]
fn a_limit_that_goes_on_trial_or_through_a_snapshot_keeps_its_use() {
    let (mut throttle, clock) = start(&one("rate = '10/s'"));
    let trial = one("rate = '10/s', enforce = false");
    send(&mut throttle, ORDER, 8);
    throttle.controller().unwrap().reload(&trial);
    send(&mut throttle, ORDER, 5);
    assert_eq!((first(&throttle).in_use, first(&throttle).would_refuse), (13, 3));
    let mut restored = Throttle::restore_with_clock(&trial, &throttle.snapshot(), &clock).unwrap();
    send(&mut restored, ORDER, 1);
    assert_eq!((first(&restored).in_use, first(&restored).would_refuse), (14, 1));
}

#[test]
fn sessions_agree_on_whether_a_shared_limit_is_enforced() {
    let config = |enforce: bool| one(&format!("rate = '10/s', shared = true, enforce = {enforce}"));
    let ledger = Ledger::in_memory(&ManualClock::new(0));
    let [mut one, mut two] = ["one", "two"].map(|name| ledger.throttle(name, &config(false)).unwrap());
    let error = ledger.throttle("three", &config(true)).unwrap_err();
    assert!(
        error.kind() == LedgerErrorKind::Conflict && error.to_string().contains("not enforced"),
        "{error}"
    );
    send(&mut two, ORDER, 4);
    one.controller().unwrap().try_reload(&config(true)).unwrap();
    assert_eq!((drain(&mut two, ORDER), drain(&mut one, ORDER)), (6, 0));
}

#[test]
fn a_refund_reaches_its_count_and_an_outbox_holds_nothing_for_it() {
    let config = one("rate = '2/s', enforce = false");
    let ((mut throttle, _), mut outbox) = (start(&config), Outbox::new(&config));
    send(&mut throttle, ORDER, 2);
    assert!(throttle.refund("a", 2));
    for (number, message) in [ORDER, ORDER, ORDER, ORDER.resent()].into_iter().enumerate() {
        outbox.push(&mut throttle, message, None, number).unwrap();
        assert_eq!(outbox.poll(&mut throttle.batch()), Polled::Released(number));
    }
    assert_eq!((first(&throttle).in_use, first(&throttle).would_refuse), (4, 1));
}

#[test]
fn it_counts_twice_towards_the_most_limits() {
    let text = |count: usize| -> String {
        (0..count)
            .map(|name| format!("[[limit]]\nname = '{name}'\nrate = '1/s'\nenforce = false\n"))
            .collect()
    };
    let mut throttle = start(&parse(&text(16))).0;
    send(&mut throttle, ORDER, 2);
    assert_eq!(first(&throttle).would_refuse, 1);
    assert!(text(17).parse::<Config>().unwrap_err().to_string().contains("not enforced counts twice"));
}

#[test]
fn giving_back_a_message_that_it_would_have_refused_frees_no_other() {
    let config = one("rate = '1/s', shared = true, enforce = false");
    let mut throttle = Ledger::in_memory(&ManualClock::new(0)).throttle("one", &config).unwrap();
    let mut batch = throttle.batch();
    (0..2).for_each(|_| batch.admit(ORDER).unwrap());
    batch.give_back();
    drop(batch);
    send(&mut throttle, ORDER, 1);
    assert_eq!((first(&throttle).in_use, first(&throttle).would_refuse), (2, 1));
}

#[test]
fn it_keeps_its_history_if_it_is_renamed_as_it_is_turned_on() {
    let (mut throttle, clock) = start(&one("rate = '10/s', enforce = false"));
    send(&mut throttle, ORDER, 10);
    clock.set(900 * MS);
    throttle.controller().unwrap().reload(&parse("limit = [{ name = 'b', rate = '10/s' }]"));
    assert_eq!(refused_for(&mut throttle, ORDER), Some(100 * MS));
}

#[test]
fn a_shared_one_shows_no_use_that_has_expired_however_much_its_history_has_lost() {
    let clock = ManualClock::new(0);
    let config = one("rate = '10/s', shared = true, enforce = false");
    let mut throttle = Ledger::in_memory(&clock).throttle("one", &config).unwrap();
    for step in 1..=20_000 {
        clock.set(step * 100_000);
        send(&mut throttle, ORDER, 1);
    }
    let in_use = first(&throttle).in_use;
    assert!((4096..=10_000).contains(&in_use), "{in_use}");
    clock.set(2900 * MS);
    assert_eq!(first(&throttle).in_use, 1000);
}

#[test]
fn a_shared_buckets_use_falls_at_its_rate_from_past_its_size() {
    let clock = ManualClock::new(0);
    let config = one("rate = '10/s', burst = 10, shared = true, enforce = false");
    let mut throttle = Ledger::in_memory(&clock).throttle("one", &config).unwrap();
    send(&mut throttle, ORDER, 18);
    clock.set(500 * MS);
    assert_eq!(first(&throttle).in_use, 13);
}
