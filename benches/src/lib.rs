//! The limiters under test, each set up in its fastest fair way.

use fix_throttle::{Config, Throttle};
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

/// A rate and a burst that no benchmark can use up.
pub const BILLION: u64 = 1_000_000_000;
/// A bucket that always has room.
pub const BUCKET: &str = "rate = '1000000000/s', burst = 1000000000";
/// A window that always has room.
pub const WINDOW: &str = "rate = '16384/10us'";
/// The three set-ups that stand beside the peers.
pub const SETUPS: [(&str, &[&str]); 3] =
    [("bucket", &[BUCKET]), ("window", &[WINDOW]), ("three limits", &[BUCKET, WINDOW, WINDOW])];

/// Pins this thread to the last core, and returns another core if there is one.
pub fn pin() -> Option<core_affinity::CoreId> {
    let mut cores = core_affinity::get_core_ids().expect("a list of cores");
    assert!(core_affinity::set_for_current(cores.pop().expect("a core")), "cannot pin");
    cores.pop()
}

/// A config of `settings` and one limit for each set of keys.
pub fn config(settings: &str, limits: &[&str]) -> Config {
    let limits: String =
        limits.iter().enumerate().map(|(index, keys)| format!("{{ name = '{index}', {keys} }},")).collect();
    format!("{settings}\nlimit = [{limits}]").parse().expect("a valid config")
}

/// A throttle with one limit for each set of keys, and every default.
pub fn throttle(limits: &[&str]) -> Throttle {
    Throttle::new(&config("", limits))
}

/// A quota for governor.
pub fn quota(per_second: u64, burst: u64) -> governor::Quota {
    let number = |number: u64| NonZeroU32::new(number.try_into().expect("32 bits")).expect("not zero");
    governor::Quota::per_second(number(per_second)).allow_burst(number(burst))
}

/// governor on its default clock, which is quanta's.
pub fn governor(per_second: u64, burst: u64) -> governor::DefaultDirectRateLimiter {
    governor::RateLimiter::direct(quota(per_second, burst))
}

/// nexus-rate's single-threaded GCRA.
pub fn nexus(per_second: u64, burst: u64, now: Instant) -> nexus_rate::local::Gcra {
    let builder = nexus_rate::local::Gcra::builder().rate(per_second).period(Duration::from_secs(1));
    builder.burst(burst).now(now).build().expect("valid numbers")
}

/// ratelimit, full.
pub fn ratelimit(per_second: u64, burst: u64) -> ratelimit::Ratelimiter {
    ratelimit::Ratelimiter::builder(per_second)
        .max_tokens(burst)
        .initial_available(burst)
        .build()
        .expect("valid numbers")
}

/// leaky-bucket, full, and refilled at its finest step. With fairness off it reads no clock while it has
/// tokens.
pub fn leaky(per_second: u64, burst: u64) -> leaky_bucket::RateLimiter {
    let mut builder = leaky_bucket::RateLimiter::builder();
    builder
        .max(burst as usize)
        .initial(burst as usize)
        .refill(per_second as usize / 1000)
        .interval(Duration::from_millis(1))
        .fair(false)
        .build()
}

/// The Rust examples in the README and the manual are compiled here, in a package that is not published.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/start.md")]
#[doc = include_str!("../../docs/rust.md")]
#[doc = include_str!("../../docs/refusals.md")]
#[doc = include_str!("../../docs/live-changes.md")]
#[doc = include_str!("../../docs/kinds.md")]
#[doc = include_str!("../../docs/ledger.md")]
struct Manual;
