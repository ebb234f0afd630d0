//! What each limiter admits at 600,000 a second, on the real clock.

use fix_throttle::Message;
use std::time::{Duration, Instant};

const RATE: u64 = 600_000;
/// 10 ms worth, so that a stall of this thread loses no refill.
const BURST: u64 = 6000;
const SECOND: Duration = Duration::from_secs(1);

/// `send` calls its argument for each message that it is allowed to write.
fn row(name: &str, bound: u64, mut send: impl FnMut(&mut dyn FnMut())) {
    let (mut writes, start) = (vec![Duration::MAX; 5 * RATE as usize], Instant::now());
    writes.clear();
    // One message, a quiet spell, and then all that it will take.
    send(&mut || writes.push(start.elapsed()));
    std::thread::sleep(Duration::from_millis(900));
    while start.elapsed() < Duration::from_millis(3500) {
        send(&mut || writes.push(start.elapsed()));
    }
    let in_second_from = |from: Duration| {
        writes.partition_point(|&at| at < from + SECOND) - writes.partition_point(|&at| at < from)
    };
    let mut steady: Vec<_> =
        (1500..2500).step_by(10).map(|ms| in_second_from(Duration::from_millis(ms))).collect();
    steady.sort_unstable();
    let worst = writes.iter().map(|&from| in_second_from(from)).max().unwrap_or(0);
    println!("| {name} | {} | {worst} | {bound} |", steady[steady.len() / 2]);
}

/// For a limiter that books before the write.
fn classic(name: &str, bound: u64, mut admit: impl FnMut() -> bool) {
    row(name, bound, |write| {
        if admit() {
            write();
        }
    });
}

pub fn print() {
    println!(
        "| At 600,000/s | In a steady second | In the worst second | Its rule allows |\n|---|--:|--:|--:|"
    );
    for (name, burst) in [("fix-throttle, window", None), ("fix-throttle, bucket", Some(BURST))] {
        let mut throttle = fix_throttle::Throttle::new(&benches::config(
            "margin = 0\nheartbeat = 0",
            &[&format!(
                "rate = '{RATE}/s'{}",
                burst.map(|burst| format!(", burst = {burst}")).unwrap_or_default()
            )],
        ));
        row(name, RATE + burst.map_or(0, |burst| burst - 1), |write| {
            if let Ok(_permit) = throttle.admit(Message::NEW_ORDER) {
                write();
            }
        });
    }
    let bound = RATE + BURST - 1;
    let governor = benches::governor(RATE, BURST);
    classic("governor", bound, || governor.check().is_ok());
    // Its burst counts the messages beyond the first.
    let mut nexus = benches::nexus(RATE, BURST - 1, Instant::now());
    classic("nexus-rate, GCRA", bound, || nexus.try_acquire(1, Instant::now()));
    let mut window = nexus_rate::local::SlidingWindow::builder()
        .window(SECOND)
        .sub_windows(10)
        .limit(RATE)
        .build()
        .unwrap();
    classic("nexus-rate, window in ten parts", RATE, || window.try_acquire(1, Instant::now()));
    let ratelimit = benches::ratelimit(RATE, BURST);
    classic("ratelimit", bound, || ratelimit.try_wait().is_ok());
    let leaky = benches::leaky(RATE, BURST);
    classic("leaky-bucket", bound, || leaky.try_acquire(1));
}
