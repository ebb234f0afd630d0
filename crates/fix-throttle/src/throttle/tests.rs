//! Which path a call takes, which no verdict shows.

use super::Throttle;
use crate::clock::ManualClock;
use crate::config::{Config, Limit, Rules};
use crate::message::{Class, Message};
use crate::units::bounds::NEVER;
use std::time::Duration;

const ORDER: Message = Message::NEW_ORDER;

/// Ten orders a millisecond, and forty messages in all.
fn start() -> (Throttle, ManualClock) {
    let orders =
        Limit { messages: vec![Class::Order.into()], ..Limit::new("orders", "10/ms".parse().unwrap()) };
    let quotes = Limit {
        messages: vec![Class::Quote.into()],
        initial: Some(0),
        ..Limit::new("quotes", "1/d".parse().unwrap())
    };
    let limits = vec![orders, quotes, Limit::new("all", "40/ms".parse().unwrap())];
    let rules = Rules { limits, margin: Some(Duration::ZERO), heartbeat: Duration::ZERO, ..Rules::default() };
    let clock = ManualClock::new(0);
    (Throttle::with_clock(&Config::new(rules).unwrap(), &clock), clock)
}

/// Sends `count` messages one by one. Returns how many the allowance admitted, which takes no clock.
fn quick(throttle: &mut Throttle, message: Message, count: usize) -> usize {
    let mut is_quick = || {
        let is_quick = throttle.approve(message).is_ok() && throttle.session.counters.held() == 0;
        throttle.book();
        is_quick
    };
    (0..count).filter(|_| is_quick()).count()
}

#[test]
fn every_message_that_fits_is_admitted_without_a_clock() {
    let (mut throttle, _) = start();
    assert_eq!([quick(&mut throttle, ORDER, 11), quick(&mut throttle, Message::CANCEL, 31)], [10, 30]);
}

#[test]
fn a_booking_renews_when_half_of_its_lane_has_gone() {
    for (message, most_spent) in [(ORDER, 4), (Message::CANCEL, 19)] {
        let (mut throttle, clock) = start();
        let spent = (0..200).map(|_| {
            clock.advance(Duration::from_millis(2));
            assert_eq!(quick(&mut throttle, message, 1), 1);
            throttle.allowance.spent()
        });
        assert_eq!(spent.skip(50).max(), Some(most_spent));
    }
}

#[test]
fn a_mixed_batch_renews_only_for_the_lanes_in_it() {
    let (mut throttle, _) = start();
    for spent in [2, 4, 0] {
        let mut batch = throttle.batch();
        [ORDER, Message::CANCEL].into_iter().for_each(|message| batch.admit(message).unwrap());
        drop(batch);
        assert_eq!(throttle.allowance.spent(), spent);
    }
}

#[test]
fn the_booking_that_spends_a_limit_knows_the_next_messages_wait() {
    let (mut throttle, clock) = start();
    for (count, is_known) in [(9, false), (1, true)] {
        quick(&mut throttle, ORDER, count);
        assert_eq!(throttle.session.known_wait.is_some(), is_known);
    }
    clock.set(999_999);
    assert_eq!(throttle.approve(ORDER).unwrap_err().retry_after(), Some(Duration::from_nanos(1)));
    clock.set(1_000_000);
    let mut batch = throttle.batch();
    assert_eq!((0..20).filter(|_| batch.admit(ORDER).is_ok()).count(), 10);
}

#[test]
fn a_halt_or_a_pause_slows_only_what_it_stops() {
    let (mut throttle, clock) = start();
    throttle.pause(Duration::from_millis(1));
    assert_eq!(quick(&mut throttle, Message::HEARTBEAT, 2), 2);
    clock.advance(Duration::from_millis(1));
    assert_eq!(quick(&mut throttle, ORDER, 3), 2);
    throttle.kill_switch().halt();
    assert_eq!(quick(&mut throttle, Message::CANCEL, 3), 2);
}

/// Five orders in each ten seconds, under a flood. The calendar is stepped at 23 s. Returns the times of the orders.
fn flood_across_a_step(step_ms: i64) -> Vec<i64> {
    let limit = Limit { reset: Some(Duration::ZERO), ..Limit::new("a", "5/10s".parse().unwrap()) };
    let rules = Rules {
        limits: vec![limit],
        margin: Some(Duration::ZERO),
        heartbeat: Duration::ZERO,
        ..Rules::default()
    };
    let clock = ManualClock::new(0);
    let mut throttle = Throttle::with_clock(&Config::new(rules).unwrap(), &clock);
    // Supplied time has no calendar apart from itself, so the step is given by hand.
    throttle.session.calendar_due_ns = NEVER;
    let is_sent = |&now_ms: &i64| {
        clock.set(now_ms.unsigned_abs() * 1_000_000);
        if now_ms == 23_000 {
            let mut now = throttle.session.clock.with_calendar(0);
            now.calendar_offset_ns = now.calendar_offset_ns.wrapping_add_signed(step_ms * 1_000_000);
            throttle.session.limits.note_calendar(now);
        }
        throttle.admit(ORDER).is_ok()
    };
    (0..100_000).step_by(100).filter(is_sent).collect()
}

#[test]
fn a_step_of_the_calendar_mints_nothing_by_the_old_calendar_or_the_new() {
    for step_ms in [0, 300, -300, 2900, -2900, 5000, -5000, 7100, -7100, 10_000, 86_400_000, -86_403_000] {
        let sent = flood_across_a_step(step_ms);
        for (shift_ms, from_ms) in [(0, 0), (step_ms, 23_000)] {
            let periods: Vec<_> = sent
                .iter()
                .filter(|&&ms| ms >= from_ms)
                .map(|ms| (ms + shift_ms).div_euclid(10_000))
                .collect();
            assert!(
                periods.chunk_by(|one, other| one == other).all(|period| period.len() <= 5),
                "{step_ms}: {sent:?}"
            );
        }
        assert_eq!(sent.len(), 50, "{step_ms}: {sent:?}");
    }
}
