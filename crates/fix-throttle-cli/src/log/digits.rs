//! Decimal numbers in a log.

/// `None` if `digits` is empty, holds anything but digits, or has more than the 19 that always fit.
#[inline]
pub(super) fn number(digits: &[u8]) -> Option<u64> {
    let push =
        |number: u64, digit: &u8| digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0'));
    if (1..20).contains(&digits.len()) { digits.iter().try_fold(0, push) } else { None }
}
