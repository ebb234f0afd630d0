//! The few fields of a logged message that a replay needs.

use super::SOH;
use super::digits::number;
use super::direction::Direction;
use super::time::{Calendar, Stamp};
use fix_throttle::{Fields, FixError, Message};

const LONGEST_ID: usize = 128;

/// One direction of one session.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SessionId<T> {
    pub version: T,
    pub sender: T,
    pub target: T,
    /// Only where the sender and the target are the same, and so cannot tell it.
    pub direction: Option<Direction>,
}

pub struct Record<'a> {
    pub session: SessionId<&'a [u8]>,
    /// SenderSubID(50) and TargetSubID(57), which may or may not tell sessions apart.
    pub sub_ids: [&'a [u8]; 2],
    pub message: Message,
    pub sent: Stamp,
    /// MsgSeqNum(34) and RefSeqNum(45).
    pub number: Option<u64>,
    pub ref_number: Option<u64>,
    /// ClOrdID(11), OrigClOrdID(41), QuoteID(117) and BusinessRejectRefID(379); empty where absent.
    pub ids: [&'a [u8]; 4],
    /// The first value of each of the scanner's key tags; empty where absent.
    pub keys: [&'a [u8]; 2],
    /// Whether its line ends before its checksum.
    pub is_cut: bool,
    prefix: &'a [u8],
}

impl Record<'_> {
    pub fn is_marked_incoming(&self) -> bool {
        Direction::of(self.prefix) == Some(Direction::In)
    }
}

/// Why a message cannot be replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    CutShort,
    Malformed,
    NoSeparators,
    NoSender,
    NoTime,
}

impl Skip {
    pub fn describe(self) -> &'static str {
        match self {
            Self::CutShort => "cut short",
            Self::Malformed => "malformed",
            Self::NoSeparators => "with the separators between their fields missing",
            Self::NoSender => "without a usable SenderCompID(49) or TargetCompID(56)",
            Self::NoTime => "without a valid SendingTime(52)",
        }
    }
}

/// The fields before the checksum. It steps over what a log does to a message: a separator inside a
/// text, or a masked password that no longer has its stated length.
struct Lenient<'a>(Fields<'a>);

impl<'a> Iterator for Lenient<'a> {
    type Item = Result<(u32, &'a [u8]), FixError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.0.rest();
        while !rest.starts_with(b"10=") {
            if let Some(Ok(field)) = self.0.next() {
                return Some(Ok(field));
            }
            let Some(end) = memchr::memchr(SOH, rest) else { return Some(Err(FixError::Truncated)) };
            rest = &rest[end + 1..];
            self.0 = Fields::new(rest);
        }
        None
    }
}

pub(super) struct Reader {
    calendar: Calendar,
    /// 0 for none.
    key_tags: [u32; 2],
}

impl Reader {
    pub(super) fn new(key_tags: &[u32]) -> Self {
        Self {
            calendar: Calendar::default(),
            key_tags: [0, 1].map(|index| key_tags.get(index).copied().unwrap_or(0)),
        }
    }

    /// Also returns where the checksum starts. A line that `is_cut` has none, and only its whole fields count.
    #[inline]
    pub(super) fn read<'a>(
        &mut self,
        bytes: &'a [u8],
        prefix: &'a [u8],
        is_cut: bool,
    ) -> Result<(Record<'a>, usize), Skip> {
        let (mut values, mut keys, mut lengths) = ([&bytes[..0]; 12], [&bytes[..0]; 2], 0);
        let mut lenient = Lenient(Fields::new(bytes));
        let fields = lenient.by_ref().take_while(|field| field.is_ok() || !is_cut).map(|field| {
            let (tag, value) = field?;
            if self.key_tags[0] != 0
                && let Some(place) = self.key_tags.iter().position(|&own| own == tag)
                && keys[place].is_empty()
            {
                keys[place] = value.trim_ascii();
            }
            let place = match tag {
                // A second BodyLength starts another message.
                9 if std::mem::replace(&mut lengths, 1) == 1 => return Err(FixError::Truncated),
                8 => 0,
                49 => 1,
                56 => 2,
                52 => 3,
                34 => 4,
                45 => 5,
                50 => 6,
                57 => 7,
                11 => 8,
                41 => 9,
                117 => 10,
                379 => 11,
                _ => return Ok((tag, value)),
            };
            if values[place].is_empty() {
                values[place] = value.trim_ascii();
            }
            Ok((tag, value))
        });
        let or_cut = |skip| if is_cut { Skip::CutShort } else { skip };
        let message = Message::from_fields(fields).map_err(|error| match error {
            FixError::Truncated => Skip::CutShort,
            _ => or_cut(Skip::Malformed),
        })?;
        let [version, sender, target, sent, own_number, ref_number, sender_sub, target_sub, ids @ ..] =
            values;
        // These get printed. One with `=` in it has run into other fields, which could be a password.
        if sender.is_empty() || [sender, target].iter().any(|id| id.len() > LONGEST_ID || id.contains(&b'='))
        {
            return Err(or_cut(Skip::NoSender));
        }
        // Either would count it in the wrong place.
        let lacks_a_key = || self.key_tags.iter().zip(keys).any(|(&tag, key)| tag != 0 && key.is_empty());
        if is_cut && (target.is_empty() || lacks_a_key()) {
            return Err(Skip::CutShort);
        }
        let direction = (sender == target).then(|| Direction::of(prefix)).flatten();
        let record = Record {
            session: SessionId { version, sender, target, direction },
            sub_ids: [sender_sub, target_sub],
            message,
            sent: self.calendar.parse(sent).ok_or(or_cut(Skip::NoTime))?,
            number: number(own_number),
            ref_number: number(ref_number),
            ids,
            keys,
            is_cut,
            prefix,
        };
        let end = || memchr::memrchr(SOH, bytes).unwrap_or(0);
        Ok((record, if is_cut { end() } else { bytes.len() - lenient.0.rest().len() }))
    }
}
