//! Several sessions spend one limit.

use super::{CANCEL, KINDS, ledger, open, pair, shared};
use crate::{MS, ORDER, SECOND, drain, parse, refused_for, send, start, with_defaults};
use fix_throttle::{Config, Message, Outbox, Polled, Throttle};
use std::time::Duration;

#[test]
fn any_mix_of_sessions_gets_the_verdicts_and_waits_of_a_single_one() {
    for (seed, margin, keys) in [
        (1, 0, "rate = '40/ms', reserve = 5, cost.replace = 3"),
        (2, 70, "rate = '9/ms'"),
        (3, 0, "rate = '25/ms', burst = 30, reserve = 4, cost.replace = 2"),
    ] {
        let config =
            parse(&format!("margin = '{margin}us'\nlimit = [{{ name = 'a', shared = true, {keys} }}]"));
        let ((ledger, clock), mut rng) = (ledger(), fastrand::Rng::with_seed(seed));
        let mut alone = Throttle::with_clock(&config, &clock);
        let mut sessions: Vec<_> = (0..5).map(|name| open(&ledger, &name.to_string(), &config)).collect();
        let mut refused = 0;
        for step in 0..20_000 {
            clock.advance(Duration::from_nanos(rng.u64(..[10_000, 10_000, 200_000][step / 300 % 3])));
            let (name, message) = (
                rng.usize(..5),
                [ORDER, Message::REPLACE, CANCEL][rng.usize(..3)].with_weight(rng.u32(1..4)),
            );
            match rng.u8(..100) {
                0 => {
                    drop(sessions.remove(name));
                    sessions.insert(name, open(&ledger, &name.to_string(), &config));
                }
                1..5 => {
                    assert!(sessions[name].refund("a", step as u64 % 7) && alone.refund("a", step as u64 % 7))
                }
                5..10 => assert_eq!(sessions[name].headroom(message), alone.headroom(message)),
                10..15 => drop(sessions[name].admit(message).map(|permit| permit.give_back())),
                _ => {
                    let verdict = sessions[name].send(message, || ());
                    assert_eq!(verdict, alone.send(message, || ()), "{keys}, step {step}");
                    refused += u32::from(verdict.is_err());
                }
            }
        }
        assert!((3000..15_000).contains(&refused), "{refused} refused");
    }
}

#[test]
fn sixty_four_sessions_share_a_limit_and_one_more_is_an_error() {
    for keys in ["rate = '100/s'", "rate = '1/s', burst = 100"] {
        let ((ledger, _), config) = (ledger(), shared(keys));
        let mut sessions: Vec<_> = (0..64).map(|name| open(&ledger, &name.to_string(), &config)).collect();
        let error = ledger.throttle("64", &config).unwrap_err();
        assert_eq!(error.to_string(), "shared limit \"a\": 64 sessions are sharing it, which is the most");
        sessions.iter_mut().for_each(|session| send(session, ORDER, 1));
        sessions.remove(7);
        assert_eq!(drain(&mut open(&ledger, "64", &config), ORDER), 36);
    }
}

#[test]
fn a_stopped_session_strands_only_what_it_holds_and_a_gone_one_nothing() {
    for (keys, wait_ns) in KINDS.into_iter().zip([SECOND, 100 * MS]) {
        let (mut one, mut two, clock) = pair(&shared(keys));
        one.begin_batch();
        (0..3).for_each(|_| one.approve(ORDER).unwrap());
        clock.set(60 * SECOND);
        assert_eq!((drain(&mut two, ORDER), refused_for(&mut two, ORDER)), (7, Some(wait_ns)));
        clock.set(120 * SECOND);
        drop(one);
        assert_eq!(two.headroom(ORDER), 7);
        clock.set(121 * SECOND);
        assert_eq!(drain(&mut two, ORDER), 10);
    }
}

#[test]
fn a_message_is_charged_to_its_own_limits_and_all_shared_ones_or_to_none() {
    let (mut one, mut two, _) = pair(&parse(
        "limit = [{ name = 'all', rate = '20/s', shared = true }, { name = 'own', rate = '4/s', messages = 'order' },
                  { name = 'orders', rate = '1/s', burst = 6, messages = 'order', shared = true }]",
    ));
    assert_eq!([drain(&mut one, ORDER), drain(&mut two, ORDER)], [4, 2]);
    assert_eq!(two.admit(ORDER).unwrap_err().limit(), Some("orders"));
    assert_eq!(drain(&mut one, CANCEL), 14);
    assert_eq!(two.monitor().read().limits.iter().map(|limit| limit.in_use).collect::<Vec<_>>(), [20, 2, 6]);
}

#[test]
fn a_flood_leaves_every_session_its_heartbeats_and_any_session_the_reserve() {
    for (keys, orders) in [("rate = '100/s'", 93), ("rate = '5/s', burst = 100", 92)] {
        let config =
            with_defaults(&format!("limit = [{{ name = 'a', {keys}, reserve = 3, shared = true }}]"));
        let (mut one, mut two, _) = pair(&config);
        assert_eq!([drain(&mut one, ORDER), drain(&mut two, ORDER)], [orders, 0]);
        send(&mut one, Message::HEARTBEAT, 2);
        send(&mut two, CANCEL, 1);
        send(&mut two, Message::HEARTBEAT, 1);
        assert_eq!([drain(&mut one, CANCEL), drain(&mut two, CANCEL)], [2, 0]);
        assert_eq!(two.wait_for(Message::HEARTBEAT), Some(Duration::ZERO));
    }
}

#[test]
fn a_bucket_gives_up_one_margins_refill_of_its_burst_and_none_of_its_rate() {
    let config =
        parse("margin = '2ms'\nlimit = [{ name = 'a', rate = '1000/s', burst = 10, shared = true }]");
    let (mut one, mut two, clock) = pair(&config);
    assert_eq!((config.sizing().next().unwrap().given_up, drain(&mut one, ORDER)), (2, 8));
    assert_eq!((1..=1000).map(|ms| (clock.set(ms * MS), drain(&mut two, ORDER)).1).sum::<usize>(), 1000);
    assert_eq!(drain(&mut start(&config).0, ORDER), 10, "with no ledger it is an ordinary limit");
}

#[test]
fn an_outbox_waits_for_what_other_sessions_sent() {
    let config = shared("rate = '2/s'");
    let ((mut one, mut two, clock), mut outbox) = (pair(&config), Outbox::new(&config));
    send(&mut two, ORDER, 1);
    clock.set(300 * MS);
    (1..=2).for_each(|id| assert!(outbox.push(&mut one, ORDER, None, id).is_ok()));
    let mut poll = || outbox.poll(&mut one.batch());
    assert_eq!([poll(), poll()], [Polled::Released(1), Polled::Wait(Duration::from_millis(700))]);
    clock.set(SECOND);
    assert_eq!(poll(), Polled::Released(2));
}

#[test]
fn a_snapshot_has_the_use_of_all_sessions() {
    for keys in KINDS {
        let (mut one, mut two, clock) = pair(&shared(keys));
        send(&mut two, ORDER, 7);
        assert_eq!(
            drain(&mut Throttle::restore_with_clock(&shared(keys), &one.snapshot(), &clock).unwrap(), ORDER),
            3
        );
    }
}

#[test]
fn a_limit_that_cannot_be_shared_is_a_config_error() {
    for (keys, words) in [
        ("rate = '0/s', burst = 5", "within 366d"),
        ("rate = '5/367d'", "within 366d"),
        ("rate = '1/ns', burst = 1000000001", "at most 1000000000 units"),
        ("rate = '1000/s', burst = 10", "without the 50 tokens that it earns in one margin"),
    ] {
        let text = format!("margin = '50ms'\nlimit = [{{ name = 'a', {keys}, shared = true }}]");
        assert!(text.parse::<Config>().unwrap_err().to_string().contains(words), "{keys}");
    }
}

#[test]
fn threads_flat_out_get_exactly_the_limit() {
    for keys in ["rate = '50000/d'", "rate = '1000/d', burst = 50000"] {
        let ((ledger, _), config) = (ledger(), shared(keys));
        let sessions: Vec<_> = (0..4).map(|name| open(&ledger, &name.to_string(), &config)).collect();
        let threads: Vec<_> = sessions
            .into_iter()
            .map(|mut session| std::thread::spawn(move || drain(&mut session, ORDER)))
            .collect();
        assert_eq!(threads.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>(), 50_000);
    }
}

#[test]
fn a_cold_start_leaves_the_reserve_free_and_no_opening_slips_in_before_it() {
    for keys in ["rate = '100/s'", "rate = '5/s', burst = 20", "rate = '100/s', burst = 100"] {
        let config = with_defaults(&format!(
            "limit = [{{ name = 'a', {keys}, initial = 0, reserve = 4, shared = true }}]"
        ));
        let (ledger, _) = ledger();
        let mut sessions = std::thread::scope(|scope| {
            let (ledger, config) = (&ledger, &config);
            ["1", "2", "3", "4", "5"]
                .map(|name| scope.spawn(move || open(ledger, name, config)))
                .map(|thread| thread.join().unwrap())
        });
        assert_eq!([ORDER, CANCEL].map(|message| drain(&mut sessions[0], message)), [0, 4], "{keys}");
    }
}

#[test]
fn a_newcomer_a_give_back_and_a_larger_limit_take_nothing_from_the_reserve() {
    let config = |size| {
        with_defaults(&format!("limit = [{{ name = 'a', rate = '{size}/10s', reserve = 4, shared = true }}]"))
    };
    let (ledger, _) = ledger();
    let mut first = open(&ledger, "one", &config(100));
    assert_eq!(drain(&mut first, ORDER), 92);
    let mut second = open(&ledger, "two", &config(100));
    assert_eq!(second.headroom(CANCEL), 4);
    send(&mut first, Message::HEARTBEAT, 4);
    (0..9).for_each(|_| first.admit(CANCEL).unwrap().give_back());
    first.controller().unwrap().reload(&config(101));
    assert_eq!(drain(&mut second, CANCEL), 4);
}

#[test]
fn a_buckets_debt_stops_at_one_burst() {
    let (mut one, mut two, _) = pair(&shared("rate = '5/s', burst = 20"));
    send(&mut one, ORDER.resent(), 5000);
    assert_eq!(refused_for(&mut two, CANCEL), Some(4200 * MS));
}

#[test]
fn supplied_time_may_jump_from_0_to_a_unix_timestamp() {
    for keys in KINDS {
        let (mut one, mut two, clock) = pair(&shared(keys));
        send(&mut one, ORDER, 1);
        clock.set(1_798_900_000 * SECOND);
        assert_eq!(drain(&mut two, ORDER), 10);
        clock.advance(Duration::from_secs(1));
        assert_eq!(drain(&mut one, ORDER), 10);
    }
}

#[test]
fn heartbeats_take_back_what_another_session_has_claimed() {
    for keys in KINDS {
        for heartbeats in 1..=10 {
            let (mut one, mut two, _) = pair(&shared(keys));
            send(&mut one, Message::HEARTBEAT.with_weight(heartbeats), 1);
            assert_eq!(drain(&mut two, ORDER), 10 - heartbeats as usize, "{keys}");
        }
    }
}

#[test]
fn a_cancel_is_told_the_true_wait_once_the_reserve_is_spent() {
    let config = with_defaults("limit = [{ name = 'a', rate = '100/s', reserve = 3, shared = true }]");
    let (mut one, mut two, _) = pair(&config);
    drain(&mut one, ORDER);
    send(&mut one, Message::HEARTBEAT, 1);
    assert_eq!(drain(&mut two, CANCEL), 3);
    assert_eq!((two.headroom(CANCEL), refused_for(&mut two, CANCEL)), (0, Some(1050 * MS)));
}

#[test]
fn an_outbox_lets_others_pass_only_as_far_as_a_shared_limit_has_room_for_the_one_ahead() {
    for keys in ["rate = '3/s'", "rate = '1/s', burst = 3"] {
        let config = parse(&format!(
            "limit = [{{ name = 'a', {keys}, shared = true }},
                      {{ name = 'b', rate = '1/100ms', initial = 0, messages = 'order' }}]"
        ));
        let ((mut one, _, _), mut outbox) = (pair(&config), Outbox::new(&config));
        for (id, message) in [ORDER, Message::QUOTE, Message::QUOTE, Message::QUOTE].into_iter().enumerate() {
            outbox.push(&mut one, message, None, id).unwrap();
        }
        assert_eq!(
            [(); 3].map(|()| outbox.poll(&mut one.batch())),
            [Polled::Released(1), Polled::Released(2), Polled::Wait(Duration::from_millis(100))]
        );
    }
}

#[test]
fn an_idle_session_strands_nothing_of_a_fast_bucket_with_a_small_burst() {
    let (mut one, mut two, clock) = pair(&shared("rate = '10000000/s', burst = 100"));
    send(&mut one, ORDER, 5);
    clock.set(SECOND);
    assert_eq!(drain(&mut two, ORDER), 100);
}

#[test]
fn the_slowest_bucket_that_can_be_shared_keeps_a_whole_debt() {
    let (mut one, mut two, _) = pair(&shared("rate = '6/366d', burst = 6"));
    send(&mut one, ORDER.resent(), 99);
    assert_eq!(refused_for(&mut two, ORDER), Some(7 * 61 * 86_400 * SECOND));
}

#[test]
fn a_queued_cancel_soon_finds_the_room_that_another_session_makes() {
    use fix_throttle::{Key, Outbox, Polled};
    for (per, key) in [("", Key::NONE), (", per = 55", Key::new(55, "BTC"))] {
        let config = shared(&format!("rate = '1/min'{per}"));
        let ((mut first, mut second, clock), mut outbox) = (pair(&config), Outbox::new(&config));
        send(&mut first, ORDER.with_key(key), 1);
        outbox.push(&mut first, CANCEL.with_key(key), Some(1), ()).unwrap();
        assert_eq!(outbox.poll(&mut first.batch()), Polled::Wait(std::time::Duration::from_millis(100)));
        assert!(second.refund_key("a", key, 1));
        clock.set(100 * crate::MS);
        assert_eq!(outbox.poll(&mut first.batch()), Polled::Released(()));
    }
}
