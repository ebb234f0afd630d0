//! Ways to time a call. Each takes the call's word that it took the intended path, and insists on it.

use crate::timer;
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Instant;

static NS_PER_TICK: LazyLock<f64> = LazyLock::new(timer::ns_per_tick);

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Nanoseconds per call, back to back.
#[inline(never)]
pub fn round(calls: u32, call: &mut impl FnMut() -> bool) -> f64 {
    let start = Instant::now();
    let on_path = (0..calls).filter(|_| call()).count();
    let elapsed = start.elapsed();
    assert_eq!(on_path, calls as usize, "a call took another path than the one being timed");
    elapsed.as_nanos() as f64 / f64::from(calls)
}

/// Nanoseconds per message in the median of 15 rounds of a million messages.
pub fn each(messages_per_call: u32, mut call: impl FnMut() -> bool) -> f64 {
    median((0..15).map(|_| round(1_000_000 / messages_per_call, &mut call)).collect())
        / f64::from(messages_per_call)
}

/// Times `$call` up to its verdict, and drops the verdict afterwards.
macro_rules! to_verdict {
    ($call:expr) => {{
        let (ticks, (admitted, _verdict)) = $crate::timer::time(|| {
            let verdict = $call;
            (std::hint::black_box(verdict.is_ok()), verdict)
        });
        assert!(admitted, "a call took another path than the one being timed");
        ticks
    }};
}
pub(crate) use to_verdict;

/// A call's time less the timer's own, taken turn about.
#[inline(never)]
fn net_ns(count: usize, kept: usize, mut before: impl FnMut(), mut call: impl FnMut() -> u64) -> f64 {
    let (mut timer, mut calls) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for _ in 0..count {
        before();
        // The first reading brings the timer's own code back into the cache.
        black_box(to_verdict!(Ok::<(), ()>(())));
        let empty = to_verdict!(Ok::<(), ()>(()));
        let full = call();
        timer.push(empty);
        calls.push(full);
    }
    trimmed_ns(calls, kept) - trimmed_ns(timer, kept)
}

/// The mean of the fastest `kept` hundredths.
pub fn trimmed_ns(mut ticks: Vec<u64>, kept: usize) -> f64 {
    ticks.sort_unstable();
    ticks.truncate(ticks.len() * kept / 100);
    ticks.iter().sum::<u64>() as f64 / ticks.len() as f64 * *NS_PER_TICK
}

/// Nanoseconds for a single call between fenced timer reads.
pub fn latency(call: impl FnMut() -> u64) -> f64 {
    net_ns(1_000_000, 99, || (), call)
}

/// The time to a verdict for messages that come a `gap` apart, for a quarter of a second.
#[cfg(target_os = "linux")]
pub fn paced_latency(gap: std::time::Duration, call: impl FnMut() -> u64) -> f64 {
    let wait = || {
        let start = Instant::now();
        while start.elapsed() < gap {}
    };
    net_ns((250_000 / gap.as_micros()) as usize, 95, wait, call)
}
