//! Limits per key beside governor's keyed limiter, and the other limits that are tables.

use crate::measure::{each, latency, median, to_verdict};
use benches::{BILLION, BUCKET, config, quota};
use fix_throttle::{Key, Message, Outbox, Polled, Throttle};
use std::hint::black_box;

/// Gives `items` in a random order that is too long to learn.
fn at_random<T: Copy>(items: &[T]) -> impl FnMut() -> T + use<T> {
    let (mut rng, items) = (fastrand::Rng::with_seed(1), items.to_vec());
    let order: Vec<_> = (0..1 << 16).map(|_| rng.u16(..items.len() as u16)).collect();
    let mut next = 0;
    move || {
        next = (next + 1) % (1 << 16);
        items[usize::from(order[next])]
    }
}

fn symbols(count: u64) -> Vec<Key> {
    (0..count).map(|number| Key::new(55, format!("SYM{number}/USD"))).collect()
}

/// The time to the verdict, and with the booking.
fn ours(throttle: &mut Throttle, count: u64) -> [f64; 2] {
    let mut key = at_random(&symbols(count));
    let both = each(1, || black_box(&mut *throttle).admit(Message::NEW_ORDER.with_key(key())).is_ok());
    let verdict = latency(|| {
        let key = black_box(key());
        to_verdict!(black_box(&mut *throttle).admit(Message::NEW_ORDER.with_key(key)))
    });
    [verdict, both]
}

/// governor gets the quickest keys that there are: whole numbers.
fn governors(count: u64) -> [f64; 2] {
    let (limiter, mut key) =
        (governor::RateLimiter::keyed(quota(BILLION, BILLION)), at_random(&Vec::from_iter(0..count)));
    let both = each(1, || black_box(&limiter).check_key(&key()).is_ok());
    let verdict = latency(|| {
        let key = black_box(key());
        to_verdict!(black_box(&limiter).check_key(&key))
    });
    [verdict, both]
}

pub fn print() {
    let keyed = |keys: &str| Throttle::new(&config("", &[&format!("{keys}, per = 55")]));
    println!(
        "| ns, keys at random | Verdict | With its booking | governor's verdict | governor, back to back |\n|---|--:|--:|--:|--:|"
    );
    for count in [10, 10_000] {
        let rounds: Vec<_> =
            (0..3).map(|_| [ours(&mut keyed(BUCKET), count), governors(count)].concat()).collect();
        let cells =
            (0..4).map(|cell| format!(" {:.1} |", median(rounds.iter().map(|round| round[cell]).collect())));
        println!("| A bucket for each of {count} |{}", cells.collect::<String>());
    }
    let row = |name: &str, [verdict, both]: [f64; 2]| println!("| {name} | {verdict:.1} | {both:.1} | | |");
    row("A window of 200 for each of 10000", ours(&mut keyed("rate = '200/ms'"), 10_000));
    let day = "rate = '1000000000000/d', reset = '00:00Z'";
    row("A calendar day, with no keys", ours(&mut Throttle::new(&config("", &[day])), 1));
    #[cfg(target_os = "linux")]
    for (name, keys, count) in [
        ("A shared bucket for each of 10000", format!("{BUCKET}, per = 55"), 10_000),
        ("A shared calendar day", day.into(), 1),
    ] {
        let folder = tempfile::tempdir_in("/dev/shm").expect("a directory in memory");
        let config = config("", &[&format!("{keys}, shared = true")]);
        row(
            name,
            ours(&mut fix_throttle::Ledger::open(&folder).unwrap().throttle("one", &config).unwrap(), count),
        );
    }

    let mut throttle = Throttle::new(&config("", &["outstanding = 1024"]));
    let answered = each(1, || {
        let is_sent = black_box(&mut throttle).admit(Message::NEW_ORDER).is_ok();
        throttle.answered(Message::NEW_ORDER);
        is_sent
    });
    let (mut throttle, mut key) = (keyed(BUCKET), at_random(&symbols(10_000)));
    let mut outbox = Outbox::new(throttle.config());
    let queued = each(1, || {
        outbox.push(&mut throttle, Message::NEW_ORDER.with_key(key()), None, ()).is_ok()
            && outbox.poll(&mut throttle.batch()) == Polled::Released(())
    });
    println!(
        "\nAn outstanding unit's verdict, booking and answer take {answered:.1} ns. A keyed message through an outbox takes {queued:.1} ns."
    );
}
