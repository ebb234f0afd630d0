//! Admitted messages under criterion, to compare two commits.
#![allow(missing_docs, reason = "criterion's macros")]

use benches::{BILLION, SETUPS};
use criterion::{Criterion, criterion_group, criterion_main};
use fix_throttle::Message;
use std::hint::black_box;
use std::time::Instant;

fn admit(criterion: &mut Criterion) {
    benches::pin();
    for (name, limits) in SETUPS {
        let mut throttle = benches::throttle(limits);
        criterion.bench_function(&format!("{name}/one message"), |timer| {
            timer.iter(|| assert!(black_box(&mut throttle).admit(Message::NEW_ORDER).is_ok()));
        });
        criterion.bench_function(&format!("{name}/batch of 16"), |timer| {
            timer.iter(|| {
                let mut batch = throttle.batch();
                (0..16).for_each(|_| assert!(black_box(&mut batch).admit(Message::NEW_ORDER).is_ok()));
            });
        });
    }
    let (governor, mut nexus) =
        (benches::governor(BILLION, BILLION), benches::nexus(BILLION, BILLION, Instant::now()));
    criterion.bench_function("governor/one message", |timer| {
        timer.iter(|| assert!(black_box(&governor).check().is_ok()))
    });
    criterion.bench_function("nexus-rate/one message", |timer| {
        timer.iter(|| assert!(black_box(&mut nexus).try_acquire(1, Instant::now())));
    });
}

criterion_group!(all, admit);
criterion_main!(all);
