use super::{Faulty, Hardware};
use crate::clock::Clock;
use crate::units::bounds::EPOCH_NS;
use crate::{Config, Limit, ManualClock, Message, Rules, Throttle};
use fastrand::Rng;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const MS: u64 = 1_000_000;

struct Outcome {
    /// The furthest that the clock was from the truth.
    worst_error_ns: u64,
    corrections: u64,
    /// The share of the last 10 ms's readings that asked the operating system, in percent.
    late_os_share: u64,
}

/// Polls a clock and a 100/ms window every 250 ns for 50 ms, and calls `fault` with the time before each.
fn run(ticks_per_us: u64, mut fault: impl FnMut(u64, &mut Hardware)) -> Outcome {
    let machine = Faulty::new(ticks_per_us);
    let limits = vec![Limit::new("window", "100/ms".parse().unwrap())];
    let rules = Rules { limits, margin: Some(Duration::ZERO), heartbeat: Duration::ZERO, ..Rules::default() };
    let readings = ManualClock::new(0);
    let mut throttle = Throttle::with_clock(&Config::new(rules).unwrap(), &readings);
    let (mut clock, mut last_ns, mut worst_error_ns, mut late_reads) = (machine.clock(), 0, 0, 0);
    let mut writes = Vec::new();
    for step in 0..200_000 {
        machine.get().advance(250);
        fault(step * 250, &mut machine.get());
        let reads = machine.get().os_reads;
        let now_ns = clock.now_ns() - EPOCH_NS;
        let true_ns = machine.get().true_ns;
        late_reads += u64::from(step >= 160_000 && machine.get().os_reads > reads);
        assert!(now_ns >= last_ns, "time went back at {true_ns}");
        (last_ns, worst_error_ns) = (now_ns, worst_error_ns.max(now_ns.abs_diff(true_ns)));
        readings.set(now_ns);
        if let Ok(_permit) = throttle.admit(Message::NEW_ORDER) {
            writes.push(machine.get().true_ns);
        }
    }
    let tightest_ns = writes.windows(101).map(|span| span[100] - span[0]).min().unwrap();
    assert!(tightest_ns + 2 * worst_error_ns >= MS, "minted credit: 101 writes in {tightest_ns} ns");
    assert!(writes.len() >= 4900, "froze: only {} writes", writes.len());
    Outcome { worst_error_ns, corrections: clock.corrections.load(Relaxed), late_os_share: late_reads / 400 }
}

/// The outcome of a fault that strikes once, between two checks, when the counter is in use.
fn struck_once(fault: impl Fn(&mut Hardware)) -> Outcome {
    run(Faulty::TICKS_PER_US, |now_ns, hardware| {
        if now_ns == 20 * MS + 5000 {
            fault(hardware);
        }
    })
}

#[track_caller]
fn assert_recovers(outcome: Outcome, worst_error_ns: u64, corrections: u64) {
    assert!(outcome.worst_error_ns <= worst_error_ns, "off by {} ns", outcome.worst_error_ns);
    assert_eq!(outcome.corrections, corrections);
    assert_eq!(outcome.late_os_share, 1, "the counter should be in use, and checked every 20 µs");
}

#[test]
fn a_sound_counter_is_used_and_never_corrected() {
    assert_recovers(run(Faulty::TICKS_PER_US, |_, _| {}), 1, 0);
}

#[test]
fn the_counter_may_stray_by_a_thousandth_and_two_brackets_between_checks() {
    for (stray_ns, corrections) in [(10_700, 0), (10_900, 1)] {
        let machine = Faulty::sound();
        let mut clock = machine.clock();
        let mut poll = |count| (0..count).map(|_| (machine.advance(1000), clock.now_ns())).count();
        poll(3000);
        machine.advance(10 * MS);
        machine.get().jump(stray_ns);
        poll(2);
        assert_eq!(clock.corrections.load(Relaxed), corrections);
    }
}

#[test]
fn a_wrong_calibration_is_never_used() {
    assert_recovers(run(Faulty::TICKS_PER_US * 1015 / 1000, |_, _| {}), 1, 1);
    assert_recovers(run(Faulty::TICKS_PER_US * 985 / 1000, |_, _| {}), 1, 1);
}

#[test]
fn a_counter_that_starts_to_run_fast_is_off_by_its_share_of_one_horizon() {
    let outcome = struck_once(|hardware| hardware.ticks_per_us = Faulty::TICKS_PER_US * 1015 / 1000);
    assert!(outcome.worst_error_ns <= 301 && outcome.corrections > 0 && outcome.late_os_share == 1);
}

#[test]
fn a_daemon_that_runs_the_clock_a_twelfth_fast_shortens_no_window() {
    for step_ns in [240, 60_000, 6_000_000] {
        let machine = Faulty::sound();
        let (mut clock, mut last_ns) = (machine.clock(), 0);
        for step in 0..120_000_000 / step_ns {
            machine.advance(step_ns);
            machine.get().slewed_ns += if step * step_ns >= 12 * MS { step_ns / 12 } else { 0 };
            let (now_ns, true_ns) = (clock.now_ns() - EPOCH_NS, machine.get().true_ns);
            assert!(
                now_ns >= last_ns && (true_ns - 1..true_ns + 500_000).contains(&now_ns),
                "{now_ns} at {true_ns}"
            );
            last_ns = now_ns;
        }
        assert_eq!(machine.get().slewed_ns, 9 * MS);
    }
}

#[test]
fn time_spent_suspended_counts() {
    let machine = Faulty::sound();
    let mut clock = machine.clock();
    machine.advance(8 * MS);
    machine.get().true_ns += 1000 * MS;
    machine.get().suspended_ns += 1000 * MS;
    assert_eq!(clock.now_ns() - EPOCH_NS, 1007 * MS, "an eighth of the time awake could have been a slew");
}

#[test]
fn a_core_that_is_far_off_changes_nothing() {
    assert_recovers(struck_once(|hardware| hardware.jump(1_600_000_000)), 1, 1);
    assert_recovers(struck_once(|hardware| hardware.jump(-1_600_000_000)), 1, 1);
}

#[test]
fn hopping_between_skewed_cores_changes_nothing() {
    let outcome = run(Faulty::TICKS_PER_US, |now_ns, hardware| match now_ns % (6 * MS) {
        0 => hardware.jump(1_600_000_000),
        250_000 => hardware.jump(-1_600_000_000),
        _ => {}
    });
    assert!(outcome.worst_error_ns <= 1 && outcome.corrections > 4);
}

#[test]
fn regular_jumps_do_not_pass_for_a_faster_counter() {
    let outcome = run(Faulty::TICKS_PER_US, |now_ns, hardware| {
        if now_ns % (2 * MS) == MS && now_ns < 20 * MS {
            hardware.jump(1_600_000_000);
        }
    });
    assert!(
        outcome.worst_error_ns <= 1 && outcome.late_os_share == 1,
        "off by {} ns",
        outcome.worst_error_ns
    );
}

#[test]
fn a_skew_inside_the_horizon_is_off_by_no_more_than_itself() {
    assert_recovers(struck_once(|hardware| hardware.jump(3000)), 3000, 1);
}

#[test]
fn a_counter_that_resets_changes_nothing() {
    assert_recovers(struck_once(|hardware| hardware.counter = 0), 1, 1);
}

#[test]
fn a_counter_that_stops_is_left_unused() {
    let outcome = struck_once(|hardware| hardware.ticks_per_us = 0);
    assert!(outcome.worst_error_ns <= 1 && outcome.late_os_share == 100);
}

#[test]
fn readings_that_jitter_backwards_do_not_add_up() {
    let mut rng = Rng::with_seed(1);
    let outcome = run(Faulty::TICKS_PER_US, |_, hardware| {
        hardware.lag_ticks = if rng.u8(..100) < 3 { rng.u64(..1300) } else { 0 };
    });
    assert!(outcome.worst_error_ns <= 510, "off by {} ns", outcome.worst_error_ns);
}

#[test]
fn a_reading_is_no_anchor_if_the_thread_stalled_around_it() {
    let outcome = run(Faulty::TICKS_PER_US, |now_ns, hardware| {
        hardware.os_read_ns = if now_ns < 10 * MS { 401 } else { 0 }
    });
    assert_recovers(outcome, 1, 0);
}

#[test]
fn calls_far_apart_take_one_reading_of_the_operating_systems_clock() {
    let machine = Faulty::new(Faulty::TICKS_PER_US);
    let mut clock = machine.clock();
    for _ in 0..1000 {
        machine.get().advance(20_000);
        assert_eq!(clock.now_ns() - EPOCH_NS, machine.get().true_ns);
    }
    assert_eq!(machine.get().os_reads, 1000 + 5, "and one each 5 ms to look for a slew");
}

/// Reads a clock 1,000 times, a millisecond apart. Returns how many of the last half asked the operating system, and
/// the worst error.
fn at_a_venues_pace(margin_ns: u64, mut fault: impl FnMut(u64, &mut Hardware)) -> (u64, u64) {
    let machine = Faulty::sound();
    fault(0, &mut machine.get());
    let (mut clock, mut asked, mut worst_error_ns) = (machine.clock(), 0, 0);
    clock.set_margin(margin_ns);
    for step in 1..=1000 {
        machine.advance(MS);
        fault(step, &mut machine.get());
        let reads = machine.get().os_reads;
        let now_ns = clock.now_ns() - EPOCH_NS;
        asked += u64::from(step > 500 && machine.get().os_reads > reads);
        worst_error_ns = worst_error_ns.max(now_ns.abs_diff(machine.get().true_ns));
    }
    (asked, worst_error_ns)
}

#[test]
fn at_a_venues_pace_the_counter_runs_for_ten_margins_and_at_most_100_ms() {
    let asked = [0, 2 * MS, 50 * MS].map(|margin_ns| at_a_venues_pace(margin_ns, |_, _| {}));
    assert_eq!(
        asked.map(|(asked, worst_error_ns)| (asked, worst_error_ns <= 1)),
        [(500, true), (25, true), (5, true)]
    );
}

#[test]
fn a_counter_that_the_system_does_not_use_or_that_has_jumped_gets_no_long_horizon() {
    assert_eq!(at_a_venues_pace(50 * MS, |_, hardware| hardware.is_os_on_the_counter = false), (500, 0));
    let (asked, worst_error_ns) = at_a_venues_pace(50 * MS, |step, hardware| {
        hardware.jump(if step == 250 { -1_600_000_000 } else { 0 });
    });
    assert!(asked == 500 && worst_error_ns <= 1, "{asked} asked, off by {worst_error_ns} ns");
}

#[test]
fn a_counter_that_drifts_unnoticed_is_off_by_a_hundredth_of_the_margin() {
    for ticks_per_us in [Faulty::TICKS_PER_US - 2, Faulty::TICKS_PER_US + 2] {
        let (asked, worst_error_ns) = at_a_venues_pace(2 * MS, |step, hardware| {
            hardware.ticks_per_us = if step < 250 { Faulty::TICKS_PER_US } else { ticks_per_us };
        });
        assert!(asked < 30 && (9000..20_000).contains(&worst_error_ns), "{asked}, {worst_error_ns} ns");
    }
}

#[test]
fn a_daemon_that_hurries_the_clock_under_a_long_horizon_shortens_no_window() {
    let hurry = |step, hardware: &mut Hardware| hardware.slewed_ns += if step > 250 { MS / 12 } else { 0 };
    assert!(at_a_venues_pace(50 * MS, hurry).1 < 500_000);
}

#[test]
fn a_reading_that_lags_or_leads_is_dated_by_as_much() {
    let clock = Clock::Manual(ManualClock::new(9000));
    assert_eq!([8500, 9000, 9200].map(|ns| clock.calendar_at(EPOCH_NS + ns)), [8500, 9000, 9200]);
}
