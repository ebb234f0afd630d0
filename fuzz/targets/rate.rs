//! A rate that parses prints as itself, and a bucket of it keeps its reported wait.
#![no_main]

use fix_throttle::{Bucket, Rate};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(rate) = text.parse::<Rate>() else { return };
    assert_eq!(rate.to_string().parse(), Ok(rate));
    if let Ok(mut bucket) = Bucket::new(rate, 2, 0, 0)
        && let Some(wait_ns) = bucket.delay_at(1, 0)
    {
        assert!(!bucket.admit_at(1, wait_ns - 1) && bucket.admit_at(1, wait_ns));
    }
});
