//! From FIX fields to a [`Message`].

use super::FixError;
use super::fields::{Fields, SOH, find_soh, leading_number, number};
use crate::message::{Class, Message, MsgType};

/// `10=nnn` and its SOH.
const TRAILER_LEN: usize = 7;

impl Message {
    /// Reads one whole encoded message, without allocating.
    ///
    /// The weight is the count of entries: tag 73 on E, 2428 on DJ, and the sum of 295 on i and Z.
    ///
    /// ```
    /// use fix_throttle::Message;
    ///
    /// let order = b"8=FIX.4.4\x019=10\x0135=D\x0111=1\x0110=180\x01";
    /// assert_eq!(Message::from_fix(order), Ok(Message::NEW_ORDER));
    /// assert!(Message::from_fix(&order[..20]).is_err());
    /// ```
    ///
    /// # Errors
    /// The bytes are not exactly one message that starts with tags 8, 9 and 35 and has the right
    /// BodyLength and CheckSum, or a field that decides its class or weight is malformed.
    pub fn from_fix(bytes: &[u8]) -> Result<Self, FixError> {
        let body = body(bytes)?;
        let (summed, trailer) = bytes.split_at(bytes.len() - TRAILER_LEN);
        let (checksum, may_be_resend) = scan(summed);
        if trailer[3..6] != [checksum / 100, checksum / 10 % 10, checksum % 10].map(|digit| b'0' + digit) {
            return Err(FixError::BadValue(10));
        }
        let msg_type = match *body.strip_prefix(b"35=").ok_or(FixError::Missing(35))? {
            [b'D', SOH, ..] if !may_be_resend => return Ok(Self::NEW_ORDER),
            [only, SOH, ..] => MsgType::new(&[only])?,
            [first, last, SOH, ..] => MsgType::new(&[first, last])?,
            _ => return Self::from_fields(Fields::new(body)),
        };
        // Most messages have no other field that could change their price. Those that would pass
        // unchecked have every field read.
        let is_plain = entry_count_tag(msg_type).is_none()
            && msg_type != MsgType::MASS_ACTION
            && msg_type.class() != Class::Admin;
        if is_plain && !may_be_resend {
            Ok(Self::new(msg_type))
        } else {
            Self::from_fields(Fields::new(body))
        }
    }

    /// Reads a message from its fields, for one that has no BodyLength and CheckSum yet or whose
    /// framing cannot be trusted, as in a log. Tag 35 must come before the body's fields.
    ///
    /// # Errors
    /// The first error among the fields; or tag 35 is missing or repeated; or an entry count is
    /// malformed, or missing from E, DJ or i.
    #[inline]
    pub fn from_fields<'a>(
        fields: impl IntoIterator<Item = Result<(u32, &'a [u8]), FixError>>,
    ) -> Result<Self, FixError> {
        let (mut message, mut resend, mut count_tag, mut entries) = (None::<Self>, false, None, None::<u32>);
        for field in fields {
            match field? {
                (35, _) if message.is_some() => return Err(FixError::BadValue(35)),
                (35, value) => {
                    let msg_type = MsgType::new(value)?;
                    message = Some(Self::new(msg_type));
                    count_tag = entry_count_tag(msg_type);
                }
                (43, value) => resend = value == b"Y",
                (1373, b"3") if message.is_some_and(|message| message.msg_type() == MsgType::MASS_ACTION) => {
                    message = Some(Self::MASS_ACTION_CANCEL);
                }
                (tag, value) if Some(tag) == count_tag => {
                    let sum = entries.unwrap_or(0).checked_add(number(tag, value)?);
                    entries = Some(sum.ok_or(FixError::BadValue(tag))?);
                }
                _ => {}
            }
        }
        let message = message.ok_or(FixError::Missing(35))?;
        // A QuoteCancel for all quotes has no entries to count.
        if let (Some(tag), None) = (count_tag, entries)
            && message.msg_type().short() != *b"\0Z"
        {
            return Err(FixError::Missing(tag));
        }
        let message = message.with_weight(entries.unwrap_or(1).max(1));
        Ok(if resend { message.resent() } else { message })
    }
}

fn entry_count_tag(msg_type: MsgType) -> Option<u32> {
    match &msg_type.short() {
        b"\0E" => Some(73),
        b"DJ" => Some(2428),
        b"\0i" | b"\0Z" => Some(295),
        _ => None,
    }
}

/// The bytes that BodyLength(9) counts, once the framing around them has been checked.
#[inline]
fn body(bytes: &[u8]) -> Result<&[u8], FixError> {
    let rest = bytes.strip_prefix(b"8=FIX").ok_or(FixError::Missing(8))?;
    let rest = &rest[find_soh(rest).ok_or(FixError::Truncated)?..];
    let (length, rest) = match leading_number(rest.strip_prefix(b"\x019=").ok_or(FixError::Missing(9))?) {
        (Some(length), [SOH, rest @ ..]) => (length as usize, rest),
        (_, []) => return Err(FixError::Truncated),
        _ => return Err(FixError::BadValue(9)),
    };
    match rest.split_at_checked(length) {
        Some((body @ [.., SOH], [b'1', b'0', b'=', _, _, _, SOH])) => Ok(body),
        Some((_, trailer)) if trailer.len() >= TRAILER_LEN => Err(FixError::BadValue(9)),
        _ => Err(FixError::Truncated),
    }
}

/// The sum of the bytes, and whether `43=Y` occurs among them.
#[inline]
fn scan(bytes: &[u8]) -> (u8, bool) {
    (
        bytes.iter().fold(0, |sum: u8, &byte| sum.wrapping_add(byte)),
        memchr::memchr_iter(b'Y', bytes).any(|at| bytes[..at].ends_with(b"43=")),
    )
}
