//! The value of the tag that a keyed limit counts by.

use std::fmt;

/// The bytes of a value that a key holds as they are.
const LONGEST_WHOLE: usize = 14;
/// A longer value is this many of its bytes, then `CUT`, and then a hash of all of them.
const KEPT: usize = 7;
const CUT: u8 = 0xFF;

/// One value of one tag, such as a symbol, for a limit with `per`. It goes on a [`Message`](crate::Message).
///
/// Make it once and keep it. It is plain data, so it is good for any throttle in any process, for ever.
///
/// ```
/// use fix_throttle::{Config, Key, Message, Throttle};
///
/// let config: Config = "limit = [{ name = 'pair', rate = '1/min', per = 55 }]".parse()?;
/// let mut throttle = Throttle::new(&config);
/// let [bitcoin, ether] = ["BTC/USD", "ETH/USD"].map(|symbol| Key::new(55, symbol));
///
/// assert!(throttle.send(Message::NEW_ORDER.with_key(bitcoin), || ()).is_ok());
/// assert!(throttle.send(Message::NEW_ORDER.with_key(bitcoin), || ()).is_err());
/// assert!(throttle.send(Message::NEW_ORDER.with_key(ether), || ()).is_ok());
/// # Ok::<(), fix_throttle::ConfigError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key(
    /// Two bytes for the tag and fourteen for the value, lowest first. Ledgers and snapshots store this.
    u64,
    u64,
);

impl Key {
    /// What a message without the tag has. All such messages share one count.
    pub const NONE: Self = Self(0, 0);

    /// The key for this value of this tag, letter case included. An empty value gives [`Key::NONE`].
    ///
    /// Of a value over 14 bytes it keeps the first 7 and a hash. Should two ever agree, they share one count.
    #[inline]
    pub fn new(tag: u32, value: impl AsRef<[u8]>) -> Self {
        let (value, mut bytes) = (value.as_ref(), [0; 16]);
        let (head, text) = bytes.split_at_mut(2);
        head.copy_from_slice(&Self::short_tag(tag).to_le_bytes());
        match value {
            [] => return Self::NONE,
            [.., last] if *last != 0 && value.len() <= LONGEST_WHOLE => {
                text[..value.len()].copy_from_slice(value)
            }
            _ => {
                // FNV-1a, whose high bytes are the well mixed ones.
                let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
                let hash = value.iter().fold(0xCBF2_9CE4_8422_2325, step);
                text.iter_mut().zip(value).take(KEPT).for_each(|(to, from)| *to = *from);
                text[KEPT] = CUT;
                text[KEPT + 1..].copy_from_slice(&(hash ^ hash >> 32).to_le_bytes()[..6]);
            }
        }
        let bits = u128::from_le_bytes(bytes);
        Self(bits as u64, (bits >> 64) as u64)
    }

    /// Its two words, to pass through another language.
    #[inline]
    #[doc(hidden)]
    pub const fn to_words(self) -> [u64; 2] {
        [self.0, self.1]
    }

    /// The key that gave these words. Any others make a key that no value gives.
    #[inline]
    #[doc(hidden)]
    pub const fn from_words([low, high]: [u64; 2]) -> Self {
        Self(low, high)
    }

    /// How a key holds a tag. It is never 0.
    #[inline]
    pub(crate) const fn short_tag(tag: u32) -> u16 {
        (tag % 0xFFFF) as u16 + 1
    }

    #[inline]
    pub(crate) const fn tag(self) -> u16 {
        self.0 as u16
    }

    /// The one of `keys` that is for this tag, or `NONE`.
    #[inline(always)]
    pub(crate) fn among(keys: &[Self], short_tag: u16) -> Self {
        keys.iter().find(|key| key.tag() == short_tag).map_or(Self::NONE, |key| Self(key.0, key.1))
    }

    /// 64 well mixed bits.
    #[inline]
    pub(crate) fn hash(self) -> u64 {
        let fold = |one: u64, other: u64| {
            let product = u128::from(one) * u128::from(other);
            product as u64 ^ (product >> 64) as u64
        };
        fold(self.0 ^ 0x243F_6A88_85A3_08D3, self.1 ^ 0x9E37_79B9_7F4A_7C15)
    }
}

/// The value, with `...` for the end of a long one.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = (u128::from(self.1) << 64 | u128::from(self.0)).to_le_bytes();
        let (text, end) =
            if bytes[2 + KEPT] == CUT { (&bytes[2..2 + KEPT], "...") } else { (&bytes[2..], "") };
        write!(f, "{}{end}", String::from_utf8_lossy(text).trim_end_matches('\0'))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({:?})", self.to_string())
    }
}
