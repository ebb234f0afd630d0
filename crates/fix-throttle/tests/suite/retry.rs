use crate::{ORDER, parse, start};
use fix_throttle::{Config, RetryBudget};
use std::collections::VecDeque;
use std::time::Duration;

fn config(retry: &str) -> Config {
    parse(&format!("limit = [{{ name = 'a', rate = '2/ms' }}]\nretry = {{ {retry} }}"))
}

fn spend(budget: &mut RetryBudget) -> u64 {
    let available = budget.available();
    assert_eq!((0..1000).take_while(|_| budget.try_retry()).count() as u64, available);
    available
}

#[test]
fn it_starts_full_and_earns_its_exact_ratio_up_to_the_cap() {
    for (retry, first, successes, earned) in [
        ("", 10, 29, 2),
        ("ratio = 0.6", 10, 10, 6),
        ("ratio = 0.6", 10, 9, 5),
        ("ratio = 0.6, cap = 3", 3, 100, 3),
        ("ratio = '1/3'", 10, 3, 1),
        ("ratio = 0.1, cap = 2, cost = 0.4", 5, 12, 3),
        ("ratio = 0", 10, 100, 0),
    ] {
        let mut budget = RetryBudget::new(&config(retry));
        assert_eq!(spend(&mut budget), first);
        (0..successes).for_each(|_| budget.record_success());
        assert_eq!(spend(&mut budget), earned, "{retry}");
    }
}

#[test]
fn an_outage_adds_no_more_retries_than_the_budget_and_it_recovers_after() {
    let config = config("ratio = 0.1, cap = 5");
    let ((mut throttle, clock), mut budget) = (start(&config), RetryBudget::new(&config));
    let mut retries_in = |milliseconds, venue_is_up| {
        let mut retries = 0;
        for _ in 0..milliseconds {
            clock.advance(Duration::from_millis(1));
            let mut accepted = throttle.admit(ORDER).is_ok() && venue_is_up;
            while !accepted && throttle.headroom(ORDER) > 0 && budget.try_retry() {
                retries += 1;
                accepted = throttle.admit(ORDER).is_ok() && venue_is_up;
            }
            if accepted {
                budget.record_success();
            }
        }
        retries
    };
    let phases = [(100, true), (1000, false), (30, true), (1000, false), (100, true), (1000, false)];
    assert_eq!(phases.map(|(length, is_up)| retries_in(length, is_up)), [0, 5, 0, 3, 0, 5]);
}

/// The trace in which `docs/models/RetryBlocking.tla` hangs: with a budget of one token, the first
/// order is rejected, and so is its retry. The model then awaits a token that only it could earn.
#[test]
fn the_blocking_models_counterexample_finishes() {
    let mut budget = RetryBudget::new(&config("ratio = 0.5, cap = 1"));
    let (mut replies, mut log) = (VecDeque::from([false, false, true, true]), Vec::new());
    for order in 1..=3 {
        let outcome = loop {
            if replies.pop_front().unwrap() {
                budget.record_success();
                break "done";
            }
            if !budget.try_retry() {
                break "dropped";
            }
        };
        log.push((order, outcome));
    }
    assert_eq!((log, budget.available()), (vec![(1, "dropped"), (2, "done"), (3, "done")], 1));
}
