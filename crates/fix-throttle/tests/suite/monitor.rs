use crate::{MS, ORDER, SECOND, drain, one, parse, send, start};
use fix_throttle::{Cause, Ledger, ManualClock, Message, Outbox, OutboxUse, Polled, Throttle};
use std::time::Duration;

#[test]
fn it_counts_bookings_and_refusals_by_cause() {
    let (mut throttle, _) = start(&one("rate = '3/s'"));
    let (monitor, mut controller) = (throttle.monitor(), throttle.controller().unwrap());
    let mut batch = throttle.batch();
    [ORDER, Message::CANCEL].into_iter().for_each(|message| batch.admit(message).unwrap());
    drop(batch);
    assert_eq!(
        (drain(&mut throttle, ORDER), drain(&mut throttle, ORDER), drain(&mut throttle, ORDER)),
        (1, 0, 0)
    );
    throttle.pause(Duration::from_secs(9));
    assert_eq!((drain(&mut throttle, ORDER), drain(&mut throttle, ORDER)), (0, 0));
    controller.halt();
    assert_eq!(drain(&mut throttle, ORDER), 0);
    drop(throttle);
    let reading = monitor.read();
    assert_eq!(
        (reading.admitted, Cause::ALL.map(|cause| reading.refused(cause)), reading.clock_corrections),
        (3, [3, 2, 1], 0)
    );
}

#[test]
fn use_falls_while_the_owner_is_idle() {
    let (mut throttle, clock) =
        start(&parse("limit = [{ name = 'w', rate = '8/s' }, { name = 'b', rate = '2/s', burst = 6 }]"));
    let monitor = throttle.monitor();
    let use_at =
        |ns| (clock.set(ns), monitor.read().limits.iter().map(|limit| limit.in_use).collect::<Vec<_>>()).1;
    assert_eq!(use_at(0), [0, 0]);
    send(&mut throttle, ORDER, 4);
    assert_eq!(use_at(500 * MS), [4, 3]);
    send(&mut throttle, ORDER, 2);
    assert_eq!([SECOND - 1, SECOND, 2 * SECOND, 3 * SECOND].map(use_at), [[6, 5], [2, 4], [0, 2], [0, 0]]);
    send(&mut throttle, Message::HEARTBEAT, 30);
    assert_eq!(use_at(3 * SECOND), [8, 6]);
}

#[test]
fn it_shows_the_config_in_force_and_not_one_that_waits() {
    let (mut throttle, _) = start(&one("rate = '3/s'"));
    let (monitor, mut controller) = (throttle.monitor(), throttle.controller().unwrap());
    let limits = || {
        monitor
            .read()
            .limits
            .into_iter()
            .map(|limit| (limit.name, limit.in_use, limit.size))
            .collect::<Vec<_>>()
    };
    send(&mut throttle, ORDER, 1);
    (4..9).for_each(|size| controller.reload(&one(&format!("rate = '{size}/s'"))));
    assert_eq!(limits(), [("a".into(), 1, 3)]);
    send(&mut throttle, ORDER, 1);
    assert_eq!(limits(), [("a".into(), 2, 8)]);
}

#[test]
fn it_shows_what_is_left_for_orders_and_which_limit_refused_what() {
    let (mut throttle, _) =
        start(&parse("limit = [{ name = 'a', rate = '99/s' }, { name = 'b', rate = '8/s', reserve = 2 }]"));
    let monitor = throttle.monitor();
    let figures = || {
        monitor.read().limits.iter().map(|limit| (limit.left_for_orders, limit.refused)).collect::<Vec<_>>()
    };
    send(&mut throttle, ORDER, 4);
    assert_eq!(figures(), [(95, 0), (2, 0)]);
    assert_eq!(
        [ORDER, ORDER, Message::CANCEL, Message::CANCEL].map(|message| drain(&mut throttle, message)),
        [2, 0, 2, 0]
    );
    assert_eq!((figures(), monitor.read().cancels_refused), (vec![(91, 0), (0, 4)], 2));
    let reload = parse("limit = [{ name = 'b', rate = '9/s', reserve = 2 }]");
    throttle.controller().unwrap().reload(&reload);
    assert_eq!((drain(&mut throttle, ORDER), figures()), (0, vec![(0, 5)]));
}

#[test]
fn it_shows_an_outbox_s_depth_its_oldest_age_and_each_way_to_be_dropped() {
    let config = parse("limit = [{ name = 'a', rate = '1/min' }]\noutbox = { capacity = 4, max_age = '5s' }");
    let ((mut throttle, clock), mut outbox) = (start(&config), Outbox::new(&config));
    let monitor = throttle.monitor();
    let figures = || {
        let OutboxUse { queued, oldest, expired, removed, refused, full, .. } = monitor.read().outbox;
        [queued, oldest.as_secs(), expired, removed, refused, full]
    };
    for second in 0..5 {
        clock.set(second * SECOND);
        assert_eq!(outbox.push(&mut throttle, ORDER, None, second).is_ok(), second < 4);
    }
    assert_eq!(figures(), [4, 4, 0, 0, 0, 1]);
    assert_eq!((outbox.poll(&mut throttle.batch()), figures()), (Polled::Released(0), [3, 3, 0, 0, 0, 1]));
    clock.set(6 * SECOND);
    assert_eq!((outbox.poll(&mut throttle.batch()), figures()), (Polled::Expired(1), [2, 4, 1, 0, 0, 1]));
    outbox.purge(|&second| second == 2);
    throttle.kill_switch().halt();
    while outbox.poll(&mut throttle.batch()) != Polled::Empty {}
    assert_eq!(figures(), [0, 0, 1, 1, 1, 1]);
}

/// Bursts of any size, with a reading only now and then, against the use after every single message.
#[test]
fn the_recent_peak_is_never_too_high_and_at_most_a_little_low() {
    let mut worst = [0; 2];
    for seed in 0..48 {
        let (mut rng, clock) = (fastrand::Rng::with_seed(seed), ManualClock::new(0));
        let (size, is_shared) = ([20, 500, 2000][seed as usize % 3], seed & 4 != 0);
        let burst = if seed & 8 != 0 { format!(", burst = {size}") } else { String::new() };
        let config = |shared: bool| one(&format!("rate = '{size}/s'{burst}, shared = {shared}"));
        let mut throttle = Ledger::in_memory(&clock).throttle("one", &config(is_shared)).unwrap();
        let (mut twin, mut uses) = (Throttle::with_clock(&config(false), &clock), Vec::new());
        for round in 1..=60 {
            clock.advance(Duration::from_millis(rng.u64(..4000)));
            let most = [size / 10, size / 3, size][rng.usize(..3)];
            for _ in 0..rng.u64(..=most) {
                clock.advance(Duration::from_nanos(rng.u64(..20_000)));
                if throttle.admit(ORDER).is_ok() {
                    send(&mut twin, ORDER, 1);
                    uses.push((clock.now_ns(), size - twin.headroom(ORDER)));
                }
            }
            if round % 4 == 0 {
                let now_ns = clock.now_ns();
                let within = |seconds| uses.iter().filter(move |at| at.0 + seconds * SECOND > now_ns);
                let [least, most] = [60, 72].map(|seconds| within(seconds).map(|at| at.1).max().unwrap_or(0));
                let peak = throttle.monitor().read().limits[0].peak;
                assert!(peak <= most, "seed {seed}: {peak} for {most}");
                let worst = &mut worst[usize::from(is_shared)];
                *worst = (100 * least.saturating_sub(peak) / size).max(*worst);
            }
        }
        clock.advance(Duration::from_secs(73));
        assert_eq!(throttle.monitor().read().limits[0].peak, 0);
    }
    assert!(worst[0] <= 4 && worst[1] <= 25, "{worst:?} percent of the size too low");
}

#[test]
fn a_shared_limits_peak_is_exact_after_a_small_burst_and_counts_no_refunded_unit_twice() {
    for (keys, refunded) in [("rate = '1000/s'", 0), ("rate = '1/s', burst = 1000", 64)] {
        let (clock, config) = (ManualClock::new(0), one(&format!("{keys}, shared = true")));
        let mut throttle = Ledger::in_memory(&clock).throttle("one", &config).unwrap();
        send(&mut throttle, ORDER, refunded);
        assert!(throttle.refund("a", refunded));
        for step in 1..=100 {
            clock.set(step);
            send(&mut throttle, ORDER, 1);
        }
        clock.set(30 * SECOND);
        assert_eq!(throttle.monitor().read().limits[0].peak, 100, "{keys}");
    }
}

#[cfg(feature = "metrics")]
fn exported(export: impl FnOnce()) -> Vec<String> {
    use metrics_util::debugging::{DebugValue, DebuggingRecorder};
    let recorder = DebuggingRecorder::new();
    metrics::with_local_recorder(&recorder, export);
    let series = recorder.snapshotter().snapshot().into_vec().into_iter();
    let line = |(key, _, help, value): (metrics_util::CompositeKey, _, Option<_>, _)| {
        assert!(help.is_some(), "{key:?}");
        let labels: Vec<_> = key.key().labels().map(|label| label.value()).collect();
        let value = match value {
            DebugValue::Counter(count) => count.to_string(),
            DebugValue::Gauge(level) => level.to_string(),
            DebugValue::Histogram(_) => unreachable!(),
        };
        format!("{} {} {value}", key.key().name(), labels.join(","))
    };
    series.map(line).collect()
}

#[cfg(feature = "metrics")]
#[test]
fn exported_counters_go_on_past_a_rebuilt_throttle_and_a_removed_limits_gauges_fall() {
    let (mut throttle, _) = start(&one("rate = '5/s', reserve = 2"));
    assert_eq!(drain(&mut throttle, ORDER), 3);
    let (mut rebuilt, _) = start(&parse("limit = [{ name = 'b', rate = '2/s' }]"));
    send(&mut rebuilt, ORDER, 1);
    let lines =
        exported(|| [&throttle, &throttle, &rebuilt].iter().for_each(|own| own.monitor().export("nyse")));
    for expected in [
        "fix_throttle_admitted_total nyse 4",
        "fix_throttle_clock_corrections_total nyse 0",
        "fix_throttle_limit_in_use nyse,a 0",
        "fix_throttle_limit_in_use nyse,b 1",
        "fix_throttle_limit_refused_total nyse,a 1",
        "fix_throttle_limit_size nyse,a 0",
        "fix_throttle_limit_size nyse,b 2",
        "fix_throttle_refused_total nyse,halted 0",
        "fix_throttle_refused_total nyse,limit 1",
        "fix_throttle_refused_total nyse,paused 0",
        "fix_throttle_session_alive nyse 1",
    ] {
        assert!(lines.iter().any(|line| line == expected), "no {expected} in {lines:#?}");
    }
}

#[cfg(feature = "metrics")]
#[test]
fn a_session_that_is_reopened_from_a_ledger_is_not_exported_twice() {
    let ledger = Ledger::in_memory(&ManualClock::new(0));
    let reopen = |_| {
        let mut throttle = ledger.throttle("one", &one("rate = '9/s'")).unwrap();
        send(&mut throttle, ORDER, 2);
        throttle.monitor().export("reopened");
    };
    assert!(exported(|| (0..3).for_each(reopen)).contains(&"fix_throttle_admitted_total reopened 6".into()));
}
