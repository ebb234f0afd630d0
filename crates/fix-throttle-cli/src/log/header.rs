//! How a logged message starts: `8=FIX.4.4`, the log's separator, and `9=`.

use super::SOH;
use super::digits::number;
use std::ops::Range;

pub(super) struct Header {
    /// Where the first one is.
    pub(super) separator: Range<usize>,
    /// Where BodyLength says that `10=` is, if the separator is one byte.
    pub(super) trailer: Option<usize>,
}

/// Whether a message starts here, sound or not. Other fields can look alike, such as `128=FIXHUB`.
#[inline]
pub(super) fn is_start(bytes: &[u8]) -> bool {
    bytes.starts_with(b"8=FIX.") || bytes.starts_with(b"8=FIXT.") || Header::of(bytes).is_some()
}

/// What follows `8=` and a version such as `FIX.4.4`, or `IMIX.2.0` for another protocol in the same form.
#[inline]
fn after_version(bytes: &[u8]) -> Option<&[u8]> {
    let version = bytes.strip_prefix(b"8=")?;
    let letters = version.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    if letters < 3 || version.get(letters) != Some(&b'.') {
        return None;
    }
    Some(&version[version.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.')?..])
}

/// Whether the version runs straight into the next tag, as when a tool has removed every SOH.
pub(super) fn lacks_separators(bytes: &[u8]) -> bool {
    after_version(bytes).is_some_and(|rest| rest.starts_with(b"="))
}

impl Header {
    #[inline]
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min(48)];
        // The usual form, for speed.
        if let Some((&[b'.', b'0'..=b'9', b'.', b'0'..=b'9', SOH | b'|', b'9', b'='], value)) =
            bytes.strip_prefix(b"8=FIX").and_then(<[u8]>::split_first_chunk)
        {
            return Some(Self { separator: 9..10, trailer: trailer(bytes, value) });
        }
        let rest = after_version(bytes).filter(|rest| !rest.starts_with(b"="))?;
        let before_equals = &rest[..rest.iter().take(11).position(|&byte| byte == b'=')?];
        // Some logs leave out BodyLength.
        let separator = before_equals.strip_suffix(b"9").or_else(|| before_equals.strip_suffix(b"35"))?;
        // A last digit belongs to a tag such as 59, unless it ends an escape such as `\x01` or `#001`.
        if separator.last()?.is_ascii_digit() && separator[0] != b'\\' && !separator.ends_with(b"01") {
            return None;
        }
        let value = &rest[before_equals.len() + 1..];
        let start = bytes.len() - rest.len();
        let trailer = trailer(bytes, value).filter(|_| matches!(before_equals, [_, b'9']));
        Some(Self { separator: start..start + separator.len(), trailer })
    }
}

/// Where the body ends, if `value` is the end of `bytes` from BodyLength's value on.
#[inline]
fn trailer(bytes: &[u8], value: &[u8]) -> Option<usize> {
    let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (bytes.len() - value.len() + digits + 1).checked_add(number(&value[..digits])?.try_into().ok()?)
}
