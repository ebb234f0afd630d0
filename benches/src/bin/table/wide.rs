//! Everything else that a session does.

use crate::measure::{each, median, round};
use benches::{BUCKET, WINDOW, config, throttle};
use fix_throttle::{Config, ManualClock, Message, MsgType, Outbox, Polled, Throttle};
use std::hint::black_box;
use std::time::Instant;

const ORDER: Message = Message::NEW_ORDER;

fn row(work: &str, ns: f64) {
    println!("| {work} | {ns:.1} |");
}

/// The verdict with its booking, for `messages` in a seeded random order.
fn flow(work: &str, mut throttle: Throttle, messages: &[Message]) {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mix, mut sent) = ([(); 1024].map(|()| messages[rng.usize(..messages.len())]), 0);
    let mut next = || {
        sent += 1;
        mix[sent % mix.len()]
    };
    row(work, each(1, || black_box(&mut throttle).admit(next()).is_ok()));
}

fn expiry() {
    let clock = ManualClock::new(0);
    let mut full = Throttle::with_clock(&config("margin = 0", &["rate = '1000000/s'"]), &clock);
    let refilled = (1..10).map(|second| {
        while full.admit(ORDER).is_ok() {}
        clock.set(second * 1_000_000_000);
        let start = Instant::now();
        assert!(full.admit(ORDER).is_ok());
        start.elapsed().as_nanos() as f64
    });
    row("First message after a full window of a million has expired", median(refilled.collect()));
}

fn rotation() {
    let config = config("", &["rate = '500/us'"]);
    let (mut all, mut turn): (Vec<_>, _) = ((0..10_000).map(|_| Throttle::new(&config)).collect(), 0);
    let mut next = || {
        turn += 1;
        turn % 10_000
    };
    row("10,000 throttles in rotation", each(1, || all[next()].admit(ORDER).is_ok()));
}

fn reload(work: &str, configs: [Config; 2]) {
    let mut throttle = Throttle::new(&configs[0]);
    let mut controller = throttle.controller().unwrap();
    let applied = configs.iter().cycle().skip(1).take(41).map(|config| {
        assert!((0..100_000).all(|_| throttle.admit(ORDER).is_ok()));
        controller.reload(config);
        let start = Instant::now();
        assert!(throttle.admit(ORDER).is_ok() && controller.is_applied());
        start.elapsed().as_nanos() as f64
    });
    row(work, median(applied.collect()));
}

fn outbox(depth: u64) {
    let config = config(&format!("outbox = {{ capacity = {}, max_age = '1h' }}", depth + 16), &[WINDOW]);
    let (mut throttle, mut outbox, mut id) = (Throttle::new(&config), Outbox::new(&config), depth);
    (0..depth).for_each(|id| assert!(outbox.push(&mut throttle, ORDER, Some(id), id).is_ok()));
    let mut turn = |messages| {
        each(messages, || {
            let pushed = (0..messages).all(|_| {
                id += 1;
                outbox.push(&mut throttle, black_box(ORDER), Some(id), id).is_ok()
            });
            let mut batch = throttle.batch();
            pushed && (0..messages).all(|_| matches!(outbox.poll(&mut batch), Polled::Released(_)))
        })
    };
    row(&format!("Through an outbox that holds {depth}, 16 to a batch"), turn(16));
    row(&format!("Through an outbox that holds {depth}, one at a time"), turn(1));
}

fn classifier(work: &str, msg_type: &str, rest: &str) {
    let body = format!("35={msg_type}|34=1234|49=CLIENT|52=20270104-08:00:00.123456|56=VENUE|{rest}");
    let framed = format!("8=FIX.4.4|9={}|{body}", body.len()).replace('|', "\x01");
    let bytes = format!("{framed}10={:03}\x01", framed.bytes().fold(0u8, u8::wrapping_add)).into_bytes();
    let mut read = || black_box(Message::from_fix(black_box(&bytes))).is_ok();
    row(
        &format!("`Message::from_fix`: {work}, {} bytes", bytes.len()),
        median((0..15).map(|_| round(20_000, &mut read)).collect()),
    );
}

pub fn print() {
    println!("| ns, with the booking | |\n|---|--:|");
    let custom = Message::new(MsgType::new(b"UCA").unwrap());
    flow(
        "Eight limits",
        throttle(&[BUCKET, WINDOW, WINDOW, WINDOW, BUCKET, WINDOW, WINDOW, WINDOW]),
        &[ORDER],
    );
    let by_class = [
        WINDOW,
        &format!("{WINDOW}, messages = 'order, replace'"),
        &format!("{BUCKET}, cost.UCA = 3, reserve = 9"),
    ];
    flow(
        "Three limits, mixed classes",
        throttle(&by_class),
        &[ORDER, ORDER, Message::REPLACE, Message::CANCEL, Message::QUOTE, custom],
    );
    flow(
        "Weights of 1 to 40",
        throttle(&["rate = '100000/10us'"]),
        &[1, 7, 20, 40].map(|weight| Message::QUOTE.with_weight(weight)),
    );
    flow("A window of a million", throttle(&["rate = '1000000/ms'"]), &[ORDER]);
    flow("A window of 3, always nearly spent", throttle(&["rate = '3/ns'"]), &[ORDER]);
    expiry();
    rotation();
    reload(
        "The verdict that applies a reload of three limits",
        ["16384/10us", "20000/10us"].map(|rate| config("", &[BUCKET, WINDOW, &format!("rate = '{rate}'")])),
    );
    reload(
        "The same, resizing a window of a million",
        ["1000000/ms", "1000001/ms"].map(|rate| config("", &[&format!("rate = '{rate}'")])),
    );
    [10, 100_000].into_iter().for_each(outbox);
    let terms =
        "11=ORD0001234|1=ACCT7|21=1|38=100|40=2|44=101.25|54=1|55=ACME|59=0|60=20270104-08:00:00.123456|";
    classifier("an order", "D", terms);
    classifier("a multileg order", "AB", terms);
    classifier("a resent order", "D", &format!("43=Y|{terms}"));
    classifier(
        "a mass quote",
        "i",
        &format!("296=1|302=1|295=100|{}", "299=1|55=ACME|132=1.5|133=1.6|134=10|135=10|".repeat(100)),
    );
}
