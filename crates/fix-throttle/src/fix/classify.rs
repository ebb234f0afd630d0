//! From FIX fields to a [`Message`].

use super::FixError;
use super::fields::{Fields, SOH, find_soh, leading_number, number};
use super::marks::Evidence;
use super::scan::{may_be_resend, may_be_resend_or_empty};
use crate::message::{Class, Message, MsgType};

/// `10=nnn` and its SOH.
const TRAILER_LEN: usize = 7;

impl Message {
    /// Reads one whole encoded message, without allocating.
    ///
    /// The weight is the count of entries: tag 73 on E, 2428 on DJ, and the sum of 295 on i and Z.
    ///
    /// A message whose body shows that it adds no risk keeps its price, but may use a reserve and passes
    /// a halt:
    ///
    /// - DJ whose entries all delete, and S or i whose entries all state both sizes as zero, are cancels.
    /// - CA that suspends orders, and DH that suspends or halts a party, [reduce risk](Self::reducing_risk).
    ///
    /// AJ is an order, unless its QuoteRespType(694) is from 3 to 10, which do not trade.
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
        let checksum = summed.iter().fold(0, |sum: u8, &byte| sum.wrapping_add(byte));
        if trailer[3..6] != [checksum / 100, checksum / 10 % 10, checksum % 10].map(|digit| b'0' + digit) {
            return Err(FixError::BadValue(10));
        }
        let msg_type = match *body.strip_prefix(b"35=").ok_or(FixError::Missing(35))? {
            [b'D', SOH, ..] if !may_be_resend(summed) => return Ok(Self::NEW_ORDER),
            [b'G', SOH, ..] if !may_be_resend(summed) => return Ok(Self::REPLACE),
            [b'F', SOH, ..] if !may_be_resend(summed) => return Ok(Self::CANCEL),
            [b'S', SOH, ..] if !may_be_resend_or_empty(body) => return Ok(Self::QUOTE),
            [only, SOH, ..] => MsgType::new(&[only])?,
            [first, last, SOH, ..] => MsgType::new(&[first, last])?,
            _ => return Self::from_fields(Fields::new(body)),
        };
        // Most messages have no other field that could change their price. Those that would pass
        // unchecked have every field read.
        let is_plain = entry_count_tag(msg_type).is_none()
            && !Evidence::matters_to(msg_type)
            && msg_type.class() != Class::Admin;
        if is_plain && !may_be_resend(summed) {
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
    /// malformed, or missing from DJ, i or an E that is not exactly one order.
    #[inline]
    pub fn from_fields<'a>(
        fields: impl IntoIterator<Item = Result<(u32, &'a [u8]), FixError>>,
    ) -> Result<Self, FixError> {
        let (mut msg_type, mut resend, mut count_tag, mut entries) = (None, false, None, None::<u32>);
        let (mut evidence, mut is_judged, mut order_ids) = (Evidence::default(), false, 0u64);
        for field in fields {
            match (field?, msg_type) {
                ((35, _), Some(_)) => return Err(FixError::BadValue(35)),
                ((35, value), None) => {
                    msg_type = Some(MsgType::new(value)?);
                    count_tag = msg_type.and_then(entry_count_tag);
                    is_judged = msg_type.is_some_and(Evidence::matters_to);
                }
                ((43, value), _) => resend = value == b"Y",
                ((11, _), _) => order_ids += 1,
                ((tag, value), _) if Some(tag) == count_tag => {
                    let sum = entries.unwrap_or(0).checked_add(number(tag, value)?);
                    entries = Some(sum.ok_or(FixError::BadValue(tag))?);
                }
                ((tag, value), Some(msg_type)) if is_judged => evidence.read(msg_type, tag, value),
                _ => {}
            }
        }
        let msg_type = msg_type.ok_or(FixError::Missing(35))?;
        let weight = match (entries, count_tag, &msg_type.short()) {
            (Some(entries), ..) => entries.max(1),
            // A QuoteCancel for all quotes has no entries to count.
            (None, None, _) | (None, _, b"\0Z") => 1,
            // FIX 4.0 and 4.1 send each order of a list in a message of its own.
            (None, _, b"\0E") if order_ids == 1 => 1,
            (None, Some(tag), _) => return Err(FixError::Missing(tag)),
        };
        let message = if resend { Self::new(msg_type).resent() } else { evidence.judge(msg_type, weight) };
        Ok(message.with_weight(weight))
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
