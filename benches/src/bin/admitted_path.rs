//! Verdicts in functions of their own, for `.ci/admitted-path` to disassemble.

use fix_throttle::{Batch, Message, Throttle};
use std::hint::black_box;

#[inline(never)]
fn verdict_alone(throttle: &mut Throttle) -> bool {
    throttle.admit(Message::NEW_ORDER).map(std::mem::forget).is_ok()
}

#[inline(never)]
fn verdict_in_a_batch(batch: &mut Batch<'_>) -> bool {
    batch.admit(Message::CANCEL).is_ok()
}

fn main() {
    let mut throttle = benches::throttle(benches::SETUPS[2].1);
    assert!(black_box(verdict_alone as fn(&mut Throttle) -> bool)(&mut throttle));
    assert!(black_box(verdict_in_a_batch as fn(&mut Batch<'_>) -> bool)(&mut throttle.batch()));
}
