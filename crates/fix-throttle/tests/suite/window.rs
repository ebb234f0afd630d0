use crate::{MS, ORDER, SECOND, drain, one, refused_for, send, start};
use fastrand::Rng;
use fix_throttle::Message;

#[test]
fn it_agrees_with_a_plain_count_and_each_wait_is_the_shortest() {
    let (mut rng, mut admitted, mut waits) = (Rng::with_seed(11), 0, 0);
    for case in 0..400 {
        let size = if case == 0 { 10_000_000 } else { [1, 2, 7, 50, 1000, 70_000][rng.usize(..6)] };
        let period = [1, 333, SECOND, 13 * SECOND, 3660 * 86_400 * SECOND][rng.usize(..5)];
        let (mut throttle, clock) = start(&one(&format!("rate = '{size}/{period}ns'")));
        let (mut sent, mut now) = (Vec::<(u64, u64)>::new(), 0);
        for _ in 0..200 {
            let stamp = match rng.u8(..50) {
                0 => rng.u64(..=now),
                1 => now + (1 << 56),
                2..20 => now,
                20..25 => {
                    sent.iter().map(|&(at, _)| at + period).find(|&due| due > now).unwrap_or(now + 1)
                        - rng.u64(..2)
                }
                _ => now + rng.u64(..period / 16 + 2),
            };
            clock.set(stamp);
            now = now.max(stamp);
            let cost = [0, 1, 1, rng.u64(..=size / 4), rng.u64(..=size), size + 1][rng.usize(..6)];
            let fits = |at| {
                sent.iter().filter(|sent| at < sent.0 + period).map(|sent| sent.1).sum::<u64>() + cost <= size
            };
            match throttle.admit(ORDER.with_weight(cost as u32)).map_err(|refusal| refusal.retry_after()) {
                Ok(_permit) => {
                    assert!(fits(now));
                    sent.push((now, cost));
                    admitted += 1;
                }
                Err(None) => assert!(cost > size),
                Err(Some(wait)) => {
                    let ready = now + wait.as_nanos() as u64;
                    assert!(ready > now && fits(ready) && !fits(ready - 1));
                    waits += 1;
                }
            }
        }
    }
    assert!(admitted > 20_000 && waits > 10_000, "{admitted} admitted, {waits} waits");
}

#[test]
fn a_unit_is_free_again_after_exactly_the_period_and_the_margin() {
    let (mut throttle, clock) =
        start(&crate::parse("margin = '2ms'\nlimit = [{ name = 'a', rate = '3/100ms' }]"));
    send(&mut throttle, ORDER, 1);
    clock.set(10 * MS);
    assert_eq!(drain(&mut throttle, ORDER), 2);
    clock.set(102 * MS - 1);
    assert_eq!(refused_for(&mut throttle, ORDER), Some(1));
    clock.set(102 * MS);
    assert_eq!(drain(&mut throttle, ORDER), 1);
}

#[test]
fn a_flood_of_admin_messages_keeps_it_shut_until_the_newest_leave_room() {
    let (mut throttle, clock) = start(&one("rate = '3/s'"));
    for step in 0..10 {
        clock.set(step * MS);
        send(&mut throttle, Message::HEARTBEAT, 1);
    }
    assert_eq!(refused_for(&mut throttle, ORDER), Some(SECOND - 2 * MS));
}

#[test]
fn time_stops_at_the_end_of_the_supplied_range_and_mints_nothing() {
    let (mut throttle, clock) = start(&one("rate = '3/s'"));
    clock.set(u64::MAX);
    assert_eq!(drain(&mut throttle, ORDER), 3);
    assert_eq!(clock.now_ns(), i64::MAX as u64);
}
