//! The targets, beside the peers.

use crate::measure::{cold_latencies, each, latency, to_verdict};
use benches::{BILLION, BUCKET, SETUPS};
use fix_throttle::{Bucket, Message};
use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

const ORDER: Message = Message::NEW_ORDER;

fn ok(admitted: bool) -> Result<(), ()> {
    admitted.then_some(()).ok_or(())
}

fn row(work: &str, ours: &[f64], peers: &[f64]) {
    let cell = |ns: Option<&f64>| ns.map_or(" |".into(), |ns| format!(" {ns:.1} |"));
    let cells: String =
        (0..3).map(|index| cell(ours.get(index))).chain((0..4).map(|index| cell(peers.get(index)))).collect();
    println!("| {work} |{cells}");
}

/// A ratio for each of our figures, and whether all reach the target.
fn target(work: &str, theirs: f64, ours: &[f64], least: f64) -> String {
    // Below a nanosecond a verdict hides in the timer's own fences, so no ratio gets credit for less.
    let ratios: Vec<_> = ours.iter().map(|ns| theirs / ns.max(1.0)).collect();
    let outcome = if ratios.iter().all(|&ratio| ratio >= least) { "met" } else { "missed" };
    format!(
        "| {work} | {least} | {} | {outcome} |",
        ratios.iter().map(|ratio| format!("{ratio:.2}")).collect::<Vec<_>>().join(", ")
    )
}

fn best(peers: &[f64]) -> f64 {
    peers.iter().copied().fold(f64::MAX, f64::min)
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

pub fn print() {
    let mut ours = SETUPS.map(|(_, limits)| benches::throttle(limits));
    let governors = [(); 3].map(|()| benches::governor(BILLION, BILLION));
    let (governor, mut nexus) = (&governors[0], benches::nexus(BILLION, BILLION, Instant::now()));
    let (ratelimit, leaky) = (benches::ratelimit(BILLION, BILLION), benches::leaky(BILLION, BILLION));

    let ([bucket, window, three], word) = (&mut ours, Box::new(1));
    let mut verdicts: [&mut dyn FnMut() -> u64; 9] = [
        &mut || to_verdict!(ok(true)),
        &mut || to_verdict!(ok(*black_box(&*word) == 1)),
        &mut || to_verdict!(black_box(&mut *bucket).admit(ORDER)),
        &mut || to_verdict!(black_box(&mut *window).admit(ORDER)),
        &mut || to_verdict!(black_box(&mut *three).admit(ORDER)),
        &mut || to_verdict!(black_box(governor).check()),
        &mut || to_verdict!(ok(black_box(&mut nexus).try_acquire(1, Instant::now()))),
        &mut || to_verdict!(black_box(&ratelimit).try_wait()),
        &mut || to_verdict!(ok(black_box(&leaky).try_acquire(1))),
    ];
    let warm: Vec<_> = verdicts[2..].iter_mut().map(latency).collect();
    let [_, cold_load, cold @ ..] = cold_latencies(verdicts);
    let (warm, cold) = (warm.split_at(3), cold.split_at(3));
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
    // Sixteen units a call outrun `WINDOW`.
    let wider = "rate = '16384/4us'";
    let at_once = [&[BUCKET][..], &[wider], &[BUCKET, wider, wider]].map(benches::throttle);
    let at_once = at_once
        .map(|mut throttle| each(16, || black_box(&mut throttle).admit(ORDER.with_weight(16)).is_ok()));
    let (timed, refused, clock) = (on_callers_time(), refusals(), quanta::Clock::new());
    let clock_read = each(1, || black_box(clock.raw()) > 0);

    println!(
        "| ns per message | bucket | window | three limits | governor | nexus-rate | ratelimit | leaky-bucket |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    row("Time to the verdict", warm.0, warm.1);
    row("The same with cold caches", cold.0, cold.1);
    row("Verdict and booking", &single, &peers_single);
    row("16 verdicts in a batch", &batched, &[]);
    row("16 all or nothing (a weight; `check_n`)", &at_once, &peers_at_once);
    row("On the caller's time", &[timed.0], &timed.1);
    row("A refusal", &refused.0, &refused.1);
    println!(
        "\nOne clock read takes {clock_read:.1} ns, one cold load {cold_load:.0} ns and three governors {three_governors:.1} ns.\n"
    );
    println!("| Their time over ours | Target | Measured | |\n|---|--:|--:|---|");
    for line in [
        target("Verdict, against governor", warm.1[0], warm.0, 8.0),
        target("Verdict, against the best peer", best(warm.1), warm.0, 2.0),
        target("Cold verdict, against the best peer", best(cold.1), cold.0, 2.0),
        target("Batch of 16, against governor's `check`", peers_single[0], &batched, 4.0),
        target("Caller's time, against the best peer", best(&timed.1), &[timed.0], 2.0),
        target("Verdict and booking, against governor", peers_single[0], &single[..2], 0.87),
        target("Three limits, against three governors", three_governors, &single[2..], 2.0),
        target("A refusal, against one clock read", clock_read, &refused.0, 0.8),
    ] {
        println!("{line}");
    }
}
