//! Splitting a message into fields.

use super::FixError;

pub(super) const SOH: u8 = 1;

/// The `(tag, value)` pairs of SOH-separated bytes. It ends after the first error.
///
/// The standard's data fields may hold any byte, so they are measured by their length field.
///
/// ```
/// use fix_throttle::Fields;
///
/// let fields: Result<Vec<_>, _> = Fields::new(b"95=3\x0196=a\x01b\x01").collect();
/// assert_eq!(fields?, [(95, &b"3"[..]), (96, b"a\x01b")]);
/// # Ok::<(), fix_throttle::FixError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    rest: &'a [u8],
    /// The tag and length of a data field that has been announced.
    data: Option<(u32, usize)>,
}

impl<'a> Fields<'a> {
    /// The fields of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, data: None }
    }

    /// The bytes that have not been read yet.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline(always)]
    fn field(&mut self, bytes: &'a [u8]) -> Result<(u32, &'a [u8]), FixError> {
        let digit = |byte: u8| u32::from(byte - b'0');
        let (tag, rest) = match *bytes {
            // Nearly every tag has two digits or three, and these need no loop.
            [a @ b'0'..=b'9', b @ b'0'..=b'9', b'=', ref rest @ ..] => (digit(a) * 10 + digit(b), rest),
            [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', b'=', ref rest @ ..] => {
                (digit(a) * 100 + digit(b) * 10 + digit(c), rest)
            }
            _ => match leading_number(bytes) {
                (Some(tag), [b'=', rest @ ..]) => (tag, rest),
                (_, []) => return Err(FixError::Truncated),
                _ => return Err(FixError::BadField),
            },
        };
        let length = match self.data {
            Some((data_tag, length)) if data_tag == tag => {
                self.data = None;
                length
            }
            _ => find_soh(rest).ok_or(FixError::Truncated)?,
        };
        let (value, rest) = match rest.split_at_checked(length) {
            Some((value, [SOH, rest @ ..])) => (value, rest),
            Some((_, [_, ..])) => return Err(FixError::BadValue(tag)),
            _ => return Err(FixError::Truncated),
        };
        if let Some(data_tag) = data_tag(tag) {
            self.data = Some((data_tag, number(tag, value)? as usize));
        }
        self.rest = rest;
        Ok((tag, value))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u32, &'a [u8]), FixError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let bytes = std::mem::take(&mut self.rest);
        (!bytes.is_empty()).then(|| self.field(bytes))
    }
}

/// Searches a word at a time: most values are shorter than a vector search takes to start.
#[inline]
pub(super) fn find_soh(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let zeroed = u64::from_le_bytes(*word) ^ ONES;
        let hits = zeroed.wrapping_sub(ONES) & !zeroed & ONES << 7;
        if hits != 0 {
            return Some(index * 8 + hits.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|&byte| byte == SOH).map(|index| words.len() * 8 + index)
}

/// The number that `bytes` start with, if there is one that fits, and what follows its digits.
#[inline]
pub(super) fn leading_number(bytes: &[u8]) -> (Option<u32>, &[u8]) {
    let (mut number, mut rest) = (0u64, bytes);
    while let [digit @ b'0'..=b'9', more @ ..] = rest {
        number = (number * 10 + u64::from(digit - b'0')).min(1 << 32);
        rest = more;
    }
    (u32::try_from(number).ok().filter(|_| rest.len() < bytes.len()), rest)
}

/// The value of `tag` as a number.
#[inline]
pub(super) fn number(tag: u32, value: &[u8]) -> Result<u32, FixError> {
    match leading_number(value) {
        (Some(number), []) => Ok(number),
        _ => Err(FixError::BadValue(tag)),
    }
}

/// The data field whose length this tag gives, in FIX 4.0 to FIX Latest (EP300).
#[inline]
fn data_tag(length_tag: u32) -> Option<u32> {
    Some(match length_tag {
        ..90 => return None,
        93 => 89,
        1525 => 1527,
        1678 => 1697,
        43109 => 42684,
        43110 => 42486,
        43111 => 42982,
        2372 | 2494 | 2522 | 2802 | 2809 | 2815 => length_tag - 1,
        90 | 95 | 212 | 348 | 350 | 352 | 354 | 356 | 358 | 360 | 362 | 364 | 445 | 618 | 621 | 1184
        | 1277 | 1280 | 1282 | 1397 | 1401 | 1403 | 1468 | 1578 | 1620 | 1664 | 1733 | 1871 | 1874 | 2072
        | 2074 | 2111 | 2179 | 2287 | 2351 | 2481 | 2637 | 2651 | 2665 | 2715 | 2718 | 2721 | 2797 | 2971
        | 3108 | 40004 | 40008 | 40978 | 40980 | 40982 | 40984 | 40986 | 40988 | 41083 | 41101 | 41107
        | 41256 | 41320 | 41324 | 41458 | 41476 | 41482 | 41653 | 41710 | 41806 | 41811 | 41873 | 41969
        | 42025 | 42171 | 42451 | 42652 | 42947 => length_tag + 1,
        _ => return None,
    })
}
