use crate::SECOND;
use fastrand::Rng;
use fix_throttle::{Bucket, Rate};
use std::time::Duration;

fn bucket(rate: &str, capacity: u64, initial: u64) -> Bucket {
    Bucket::new(rate.parse().unwrap(), capacity, initial, 0).unwrap()
}

/// Tokens times the period, in 128 bits, with no reduction.
#[derive(Clone, Copy)]
struct Oracle {
    count: u128,
    period: u128,
    capacity: u128,
    level: u128,
    at: u64,
}

impl Oracle {
    fn admit(&mut self, cost: u64, now: u64) -> bool {
        self.level = match now.checked_sub(self.at) {
            Some(elapsed) => {
                self.level.saturating_add(self.count * u128::from(elapsed)).min(self.capacity * self.period)
            }
            None => self.level / self.period * self.period,
        };
        self.at = now;
        let left = self.level.checked_sub(u128::from(cost) * self.period);
        self.level = left.unwrap_or(self.level);
        left.is_some()
    }

    fn fits_after(mut self, cost: u64, now: u64, wait: u64) -> bool {
        self.admit(0, now);
        self.at = 0;
        self.admit(cost, wait)
    }
}

#[test]
fn it_agrees_with_exact_arithmetic_and_each_wait_is_the_shortest() {
    let (mut rng, mut admitted, mut waits) = (Rng::with_seed(7), 0, 0);
    for _ in 0..500 {
        let count = [0, 1, 3, 7, 234, 600_000, 999_999_937, 4 * SECOND + 1, u64::MAX][rng.usize(..9)];
        let period = [1, 333, SECOND, SECOND, 13 * SECOND, 86_400 * SECOND][rng.usize(..6)];
        let capacity = [1, 2, 10, 1000, u64::MAX / period][rng.usize(..5)];
        let (initial, mut now) = (rng.u64(..=capacity), rng.u64(..1000));
        let rate = Rate::new(count, Duration::from_nanos(period)).unwrap();
        let mut bucket = Bucket::new(rate, capacity, initial, now).unwrap();
        let [count, period, wide, initial] = [count, period, capacity, initial].map(u128::from);
        let mut oracle = Oracle { count, period, capacity: wide, level: initial * period, at: now };
        let interval = (period / count.max(1)) as u64 + 1;
        for _ in 0..200 {
            now = match rng.u8(..50) {
                0 => now - rng.u64(..=now.min(interval)),
                1 => rng.u64(..),
                2..15 => now,
                15..25 => now.saturating_add(interval - rng.u64(..2)),
                _ => now.saturating_add(rng.u64(..2 * interval)),
            };
            let cost = [0, 1, 1, 2, rng.u64(..=capacity), capacity.saturating_add(1)][rng.usize(..6)];
            match bucket.delay_at(cost, now) {
                None => assert!(!oracle.fits_after(cost, now, u64::MAX)),
                Some(0) => assert!(oracle.fits_after(cost, now, 0)),
                Some(wait) => {
                    assert!(oracle.fits_after(cost, now, wait) && !oracle.fits_after(cost, now, wait - 1));
                    waits += 1;
                }
            }
            let fits = oracle.admit(cost, now);
            assert_eq!(bucket.admit_at(cost, now), fits, "{rate}, cost {cost} at {now}");
            admitted += u32::from(fits);
        }
    }
    assert!(admitted > 30_000 && waits > 5000, "{admitted} admitted, {waits} waits");
}

#[test]
fn one_second_at_600000_earns_600000_however_often_it_is_polled() {
    for step in [SECOND, 1_000_000, 1250, 500] {
        let mut bucket = bucket("600000/s", 1_000_000, 0);
        let drain = |now| (0..700_000).take_while(|_| bucket.admit_at(1, now)).count();
        let add = |sum: usize, more| Some(sum + more).filter(|&sum| sum <= 600_000);
        assert_eq!((0..=SECOND).step_by(step as usize).map(drain).try_fold(0, add), Some(600_000));
    }
}

#[test]
fn an_earlier_time_keeps_whole_tokens_and_drops_the_fraction() {
    let mut bucket = bucket("1/s", 5, 0);
    assert!(bucket.admit_at(0, 2 * SECOND + SECOND / 2));
    assert_eq!(bucket.delay_at(3, SECOND), Some(SECOND));
    assert!(bucket.admit_at(2, SECOND));
    assert_eq!(bucket.delay_at(1, SECOND + 1), Some(SECOND - 1));
}

#[test]
fn reconfigure_resets_the_credit_or_changes_nothing() {
    let mut bucket = bucket("1/s", 5, 5);
    assert!(bucket.reconfigure("2/s".parse().unwrap(), 3, 4, 0).is_err());
    assert_eq!(bucket.delay_at(5, 0), Some(0));
    bucket.reconfigure("2/s".parse().unwrap(), 3, 1, SECOND).unwrap();
    assert_eq!([1, 2, 4].map(|cost| bucket.delay_at(cost, SECOND)), [Some(0), Some(SECOND / 2), None]);
}

#[test]
fn a_capacity_that_does_not_fit_is_refused_with_the_bound() {
    let rate = "7/s".parse().unwrap();
    assert!(Bucket::new(rate, 18_446_744_073, 0, 0).is_ok());
    let error = Bucket::new(rate, 18_446_744_074, 0, 0).unwrap_err();
    assert_eq!(
        error.to_string(),
        "capacity 18446744074: at 7/s a bucket holds at most 18446744073 tokens exactly"
    );
}

#[test]
fn rates_read_as_people_write_them_and_print_plainly() {
    for (text, printed) in [
        ("100 / s", "100/s"),
        ("100/sec", "100/s"),
        ("100 per second", "100/s"),
        ("1200/MIN", "1200/min"),
        ("10_000/10s", "10000/10s"),
        ("100/1.5s", "100/1500ms"),
        ("5/100µs", "5/100us"),
        ("5/100\u{3bc}s", "5/100us"),
        (" 2.340/s ", "2.34/s"),
        ("0.5/2 h", "0.5/2h"),
        ("7/333ns", "7/333ns"),
        ("0/24h", "0/d"),
    ] {
        assert_eq!(text.parse::<Rate>().unwrap().to_string(), printed);
    }
    for (text, cause) in [
        ("1,000/s", "comma is ambiguous"),
        ("100", "a count and a period"),
        ("100/", "no unit"),
        ("100/5", "no unit"),
        ("100/m", "unknown unit \"m\""),
        ("100/0s", "period is zero"),
        ("-1/s", "negative"),
        ("1e3/s", "expected a number"),
        ("/s", "expected a number"),
        ("1/1.5ns", "whole number of nanoseconds"),
        ("1/300000d", "584 years"),
        ("18446744073709551616/s", "64 bits"),
    ] {
        let error = text.parse::<Rate>().unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(text), "{error}");
    }
    assert!(Rate::new(1, Duration::ZERO).is_err());
}
