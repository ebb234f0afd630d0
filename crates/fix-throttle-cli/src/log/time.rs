//! SendingTime(52).

use super::digits::number;
use jiff::civil::Date;

pub const SECOND_NS: u64 = 1_000_000_000;

/// The step of the last decimal, by how many there are.
const STEPS_NS: [u64; 10] =
    [SECOND_NS, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

#[derive(Clone, Copy)]
pub struct Stamp {
    /// Since 1970. A leap second reads the same as the second after it.
    pub ns: u64,
    /// The step of its last digit.
    pub resolution_ns: u32,
    pub in_leap_second: bool,
}

/// Remembers the last date, since a log has few.
#[derive(Default)]
pub(super) struct Calendar(Option<([u8; 8], u64)>);

impl Calendar {
    /// Reads `YYYYMMDD-HH:MM:SS` with up to 12 decimals, from 1970 to 2200.
    #[inline]
    pub(super) fn parse(&mut self, text: &[u8]) -> Option<Stamp> {
        let (date, [b'-', h1, h2, b':', m1, m2, b':', s1, s2, fraction @ ..]) = text.split_first_chunk()?
        else {
            return None;
        };
        let (hour, minute, second) = (number(&[*h1, *h2])?, number(&[*m1, *m2])?, number(&[*s1, *s2])?);
        let (fraction, resolution_ns) = match fraction {
            [] => (0, SECOND_NS),
            [b'.', digits @ ..] if digits.len() <= 12 && digits.iter().all(u8::is_ascii_digit) => {
                let digits = &digits[..digits.len().min(9)];
                (number(digits)?, STEPS_NS[digits.len()])
            }
            _ => return None,
        };
        let seconds = self.midnight(date)? + hour * 3600 + minute * 60 + second;
        let stamp = Stamp {
            ns: seconds * SECOND_NS + fraction * resolution_ns,
            resolution_ns: resolution_ns as u32,
            in_leap_second: second == 60,
        };
        (hour < 24 && minute < 60 && second <= 60).then_some(stamp)
    }

    fn midnight(&mut self, text: &[u8; 8]) -> Option<u64> {
        if self.0.is_none_or(|(known, _)| known != *text) {
            let digits = number(text).filter(|digits| (1970..=2200).contains(&(digits / 10_000)))?;
            let date =
                Date::new((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8).ok()?;
            self.0 =
                Some((*text, date.duration_since(Date::constant(1970, 1, 1)).as_secs().try_into().ok()?));
        }
        self.0.map(|(_, seconds)| seconds)
    }
}
