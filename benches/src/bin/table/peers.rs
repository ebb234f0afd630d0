//! Calls back to back, and refusals, beside the peers.

use crate::measure::{each, to_verdict, trimmed_ns};
use crate::timer::time;
use benches::{BILLION, SETUPS};
use fix_throttle::{Bucket, Message};
use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

const ORDER: Message = Message::NEW_ORDER;
const REFILL: Duration = Duration::from_millis(1);

fn ok(admitted: bool) -> Result<(), ()> {
    admitted.then_some(()).ok_or(())
}

fn row(work: &str, ours: &[f64], peers: &[f64]) {
    let cell = |ns: Option<&f64>| ns.map_or(" |".into(), |ns| format!(" {ns:.1} |"));
    let cells: String =
        (0..3).map(|index| cell(ours.get(index))).chain((0..4).map(|index| cell(peers.get(index)))).collect();
    println!("| {work} |{cells}");
}

fn on_callers_time() -> (f64, [f64; 2]) {
    let (mut bucket, mut now_ns) =
        (Bucket::new("1000000000/s".parse().unwrap(), BILLION, BILLION, 0).unwrap(), 0);
    let ours = each(1, || {
        now_ns += 3;
        black_box(&mut bucket).admit_at(1, black_box(now_ns))
    });
    let governor = governor::RateLimiter::direct_with_clock(
        benches::quota(BILLION, BILLION),
        governor::clock::FakeRelativeClock::default(),
    );
    let now = Instant::now();
    let mut nexus = benches::nexus(BILLION, BILLION, now);
    (
        ours,
        [
            each(1, || black_box(&governor).check().is_ok()),
            each(1, || black_box(&mut nexus).try_acquire(1, black_box(now))),
        ],
    )
}

fn refusals() -> ([f64; 3], [f64; 4]) {
    let (bucket, window, hour) =
        ("rate = '1/d', burst = 9, initial = 0", "rate = '9/d', initial = 0", Duration::from_hours(1));
    let ours = [&[bucket][..], &[window], &[bucket, window, window]].map(benches::throttle);
    let governor = governor::RateLimiter::direct(governor::Quota::with_period(hour).unwrap());
    let mut nexus = nexus_rate::local::Gcra::builder().rate(1).period(hour).burst(0).build().unwrap();
    let ratelimit =
        ratelimit::Ratelimiter::builder(1).period(hour).max_tokens(1).initial_available(0).build().unwrap();
    let leaky = leaky_bucket::RateLimiter::builder().interval(hour).fair(false).build();
    while governor.check().is_ok() || nexus.try_acquire(1, Instant::now()) {}
    let peers = [
        each(1, || black_box(&governor).check().is_err()),
        each(1, || !black_box(&mut nexus).try_acquire(1, Instant::now())),
        each(1, || black_box(&ratelimit).try_wait().is_err()),
        each(1, || !black_box(&leaky).try_acquire(1)),
    ];
    (
        ours.map(|mut throttle| {
            each(1, || black_box(&mut throttle).admit(ORDER).is_err_and(|no| no.retry_after().is_some()))
        }),
        peers,
    )
}

/// The time to the first refusal after a burst has been admitted, between fenced timer reads.
fn first_refusal(mut is_admitted: impl FnMut() -> bool) -> f64 {
    let (mut timer, mut calls) = (Vec::new(), Vec::new());
    while calls.len() < 500 {
        let start = Instant::now();
        while start.elapsed() < 2 * REFILL {}
        let mut timed = std::iter::repeat_with(|| time(|| black_box(is_admitted())));
        assert!(timed.next().is_some_and(|(_, is_admitted)| is_admitted), "the limit has not rested");
        calls.extend(timed.find(|(_, is_admitted)| !is_admitted).map(|(ticks, _)| ticks));
        timer.push(to_verdict!(ok(true)));
    }
    trimmed_ns(calls, 95) - trimmed_ns(timer, 95)
}

/// Of limits that hold 20 units, and earn them back in `REFILL`. Ours are timed twice: with orders alone, and with
/// orders and replaces in turn.
fn first_refusals() -> ([[f64; 3]; 2], [f64; 4]) {
    let (bucket, window) = ("rate = '20000/s', burst = 20", "rate = '20/ms'");
    let ours = [ORDER, Message::REPLACE].map(|second| {
        [&[bucket][..], &[window], &[bucket, window, window]].map(|limits| {
            let (mut throttle, mut messages) = (benches::throttle(limits), [ORDER, second]);
            first_refusal(|| {
                messages.reverse();
                throttle.admit(messages[0]).is_ok()
            })
        })
    });
    let (governor, mut nexus) = (benches::governor(20_000, 20), benches::nexus(20_000, 20, Instant::now()));
    let ratelimit = benches::ratelimit(20_000, 20);
    let leaky = benches::leaky(20_000, 20);
    let peers = [
        first_refusal(|| governor.check().is_ok()),
        first_refusal(|| nexus.try_acquire(1, Instant::now())),
        first_refusal(|| ratelimit.try_wait().is_ok()),
        first_refusal(|| leaky.try_acquire(1)),
    ];
    (ours, peers)
}

pub fn print() {
    let mut ours = SETUPS.map(|(_, limits)| benches::throttle(limits));
    let governors = [(); 3].map(|()| benches::governor(BILLION, BILLION));
    let (governor, mut nexus) = (&governors[0], benches::nexus(BILLION, BILLION, Instant::now()));
    let (ratelimit, leaky) = (benches::ratelimit(BILLION, BILLION), benches::leaky(BILLION, BILLION));
    let single = ours.each_mut().map(|throttle| each(1, || black_box(&mut *throttle).admit(ORDER).is_ok()));
    let peers_single = [
        each(1, || black_box(governor).check().is_ok()),
        each(1, || black_box(&mut nexus).try_acquire(1, Instant::now())),
        each(1, || black_box(&ratelimit).try_wait().is_ok()),
        each(1, || black_box(&leaky).try_acquire(1)),
    ];
    let three_governors = each(1, || black_box(&governors).iter().all(|governor| governor.check().is_ok()));
    let batched = ours.each_mut().map(|throttle| {
        each(16, || {
            let mut batch = throttle.batch();
            (0..16).all(|_| black_box(&mut batch).admit(ORDER).is_ok())
        })
    });
    let peers_at_once = [
        each(16, || {
            black_box(governor).check_n(NonZeroU32::new(16).unwrap()).is_ok_and(|verdict| verdict.is_ok())
        }),
        each(16, || black_box(&mut nexus).try_acquire(16, Instant::now())),
        each(16, || black_box(&ratelimit).try_wait_n(16).is_ok()),
        each(16, || black_box(&leaky).try_acquire(16)),
    ];
    let at_once = ours
        .each_mut()
        .map(|throttle| each(16, || black_box(&mut *throttle).admit(ORDER.with_weight(16)).is_ok()));
    let first = first_refusals();
    let (timed, refused, clock) = (on_callers_time(), refusals(), quanta::Clock::new());
    let clock_read = each(1, || black_box(clock.raw()) > 0);

    println!(
        "| ns per message | bucket | window | three limits | governor | nexus-rate | ratelimit | leaky-bucket |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    row("Verdict and booking", &single, &peers_single);
    row("16 verdicts in a batch", &batched, &[]);
    row("16 all or nothing (a weight; `check_n`)", &at_once, &peers_at_once);
    row("On the caller's time", &[timed.0], &timed.1);
    row("The first refusal after a burst", &first.0[0], &first.1);
    row("The same, if it differs from the last message sent", &first.0[1], &[]);
    row("The same refusal again", &refused.0, &refused.1);
    println!("\nOne clock read takes {clock_read:.1} ns, and three governors {three_governors:.1} ns.");
}
