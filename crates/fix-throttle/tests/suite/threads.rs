use crate::{ORDER, SECOND, drain, one, parse, refused_for, send, start};
use std::thread;

#[test]
fn moving_to_another_thread_keeps_the_credit_exactly() {
    let (mut throttle, clock) = start(&one("rate = '3/s', burst = 9"));
    send(&mut throttle, ORDER, 4);
    clock.set(1);
    let moved = thread::spawn(move || (drain(&mut throttle, ORDER), refused_for(&mut throttle, ORDER)));
    assert_eq!(moved.join().unwrap(), (5, Some(SECOND / 3)));
}

/// Every config has a window `w` of 40 to 50 units in 1,000 ns, so no such span may hold more than 50.
#[test]
fn a_hundred_thousand_reloads_under_load_never_break_the_bound() {
    let configs = [
        "{ name = 'w', rate = '50/us' }",
        "{ name = 'w', rate = '40/us' }, { name = 'b', rate = '90/us', burst = 70 }",
        "{ name = 'c', rate = '60/us' }, { name = 'w', rate = '45/us' }",
        "{ name = 'c', rate = '80/us', burst = 80 }, { name = 'w', rate = '45/us' }",
    ]
    .map(|limits| parse(&format!("limit = [{limits}]")));
    let (mut throttle, clock) = start(&configs[0]);
    let (mut controller, monitor) = (throttle.controller().unwrap(), throttle.monitor());
    thread::scope(|scope| {
        let reloads = scope.spawn(|| {
            for (count, config) in configs.iter().cycle().take(100_000).enumerate() {
                controller.reload(config);
                let reading = monitor.read();
                assert!(
                    reading.limits.iter().any(|limit| limit.name == "w" && (40..=50).contains(&limit.size))
                );
                let patience = std::time::Instant::now();
                while count % 1000 == 0 && !controller.is_applied() {
                    assert!(patience.elapsed().as_secs() < 30, "the owner has stopped");
                    thread::yield_now();
                }
            }
        });
        let (mut last_writes, mut sent, mut now_ns) = ([0; 50], 0, 1000);
        while !reloads.is_finished() || now_ns < 100_000 {
            now_ns += 10;
            clock.set(now_ns);
            if let Ok(_permit) = throttle.admit(ORDER) {
                assert!(
                    now_ns - std::mem::replace(&mut last_writes[sent % 50], now_ns) >= 1000,
                    "51 in one span"
                );
                sent += 1;
            }
        }
        assert!(sent as u64 > now_ns / 100, "starved: {sent} in {now_ns} ns");
        assert_eq!(monitor.read().admitted, sent as u64);
    });
}
