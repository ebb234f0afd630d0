//! Finding the smallest number that passes a costly test, from a good guess.

use anyhow::Result;

/// The smallest number from 1 to `most` that passes, where all above one that passes do too. It takes two
/// tests if the guess is right, and two more for each doubling of the guess's error.
pub fn smallest(guess: u64, most: u64, passes: impl Fn(u64) -> Result<bool>) -> Result<Option<u64>> {
    // All below `low` fail.
    let (mut low, mut high, mut step) = (1, guess.clamp(1, most), 1);
    while !passes(high)? {
        if high == most {
            return Ok(None);
        }
        (low, high, step) = (high + 1, high.saturating_add(step).min(most), step.saturating_mul(2));
    }
    step = if low == 1 { 1 } else { u64::MAX };
    while low < high {
        let tried = high.saturating_sub(step).max(low.midpoint(high));
        (low, high) = if passes(tried)? { (low, tried) } else { (tried + 1, high) };
        step = step.saturating_mul(2);
    }
    Ok(Some(high))
}

#[test]
fn it_finds_the_first_from_any_guess_and_tries_a_right_one_twice() {
    for (first, guess) in (0..40).flat_map(|first| (0..40).map(move |guess| (first, guess))) {
        let tests = std::cell::Cell::new(0);
        let found = smallest(guess, 30, |number| {
            tests.set(tests.get() + 1);
            Ok(number >= first)
        });
        assert_eq!(found.unwrap(), (first <= 30).then_some(first.max(1)));
        assert!(tests.get() <= if guess == first { 2 } else { 11 });
    }
}
