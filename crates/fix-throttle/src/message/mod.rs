//! What is being sent: a MsgType, its weight, its marks and its keys.

mod class;
mod key;
mod msg_type;

pub use class::Class;
pub(crate) use class::Role;
pub use key::Key;
pub use msg_type::{MsgType, MsgTypeError};

use crate::units::bounds::MOST_TAGS;

/// The busy MsgTypes that have a lane of their own under any config. A lane for the rest of each class follows.
pub(crate) const OWN_LANES: [MsgType; 5] = [
    MsgType::known(b"D"),
    MsgType::known(b"G"),
    MsgType::known(b"F"),
    MsgType::known(b"S"),
    MsgType::known(b"i"),
];
pub(crate) const STANDARD_LANES: usize = OWN_LANES.len() + Class::ALL.len();

impl Class {
    /// The lane of its messages that have none of their own.
    #[inline]
    pub(crate) const fn lane(self) -> usize {
        OWN_LANES.len() + self as usize
    }
}

/// What the throttle needs to know of one outbound message.
///
/// ```
/// use fix_throttle::{Message, MsgType};
///
/// let mass_quote = Message::new(MsgType::new(b"i")?).with_weight(40);
/// assert_eq!(mass_quote.weight(), 40);
/// assert!(Message::NEW_ORDER.resent().is_resend());
/// # Ok::<(), fix_throttle::MsgTypeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    msg_type: MsgType,
    /// The weight in the high half; the marks and the standard lane in the low half.
    packed: u64,
    /// Those that it has come first.
    keys: Keys,
}

pub(crate) type Keys = [Key; MOST_TAGS];

/// A message without its keys: two words, which travel in registers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Unkeyed(MsgType, u64);

impl Unkeyed {
    #[inline(always)]
    pub(crate) const fn weight(self) -> u32 {
        (self.1 >> 32) as u32
    }

    #[inline(always)]
    pub(crate) const fn with_keys(self, keys: Keys) -> Message {
        Message { msg_type: self.0, packed: self.1, keys }
    }
}

const LANE_BITS: u64 = 0xF;
const REDUCES_RISK: u64 = 1 << 8;
const CANCELS: u64 = 1 << 9;
const CANCELS_ALL: u64 = 1 << 10;

impl Message {
    /// NewOrderSingle, 35=D.
    pub const NEW_ORDER: Self = Self::new(MsgType::known(b"D"));
    /// OrderCancelReplaceRequest, 35=G.
    pub const REPLACE: Self = Self::new(MsgType::known(b"G"));
    /// OrderCancelRequest, 35=F.
    pub const CANCEL: Self = Self::new(MsgType::known(b"F"));
    /// OrderMassCancelRequest, 35=q.
    pub const MASS_CANCEL: Self = Self::new(MsgType::known(b"q"));
    /// OrderMassActionRequest, 35=CA, with MassActionType(1373)=3. Any other CA is of class `other`.
    pub const MASS_ACTION_CANCEL: Self = Self::new(MsgType::MASS_ACTION).in_lane(Class::Cancel.lane());
    /// A QuoteResponse, 35=AJ, that does not trade.
    pub(crate) const QUOTE_RESPONSE_PASS: Self =
        Self::new(MsgType::QUOTE_RESPONSE).in_lane(Class::Other.lane());
    /// Quote, 35=S.
    pub const QUOTE: Self = Self::new(MsgType::known(b"S"));
    /// Heartbeat, 35=0.
    pub const HEARTBEAT: Self = Self::new(MsgType::known(b"0"));

    /// A first send of this MsgType, with weight 1.
    #[inline]
    pub const fn new(msg_type: MsgType) -> Self {
        let mut own = 0;
        while own < OWN_LANES.len() && OWN_LANES[own].packed() != msg_type.packed() {
            own += 1;
        }
        let lane = if own < OWN_LANES.len() { own } else { msg_type.class().lane() };
        Self { msg_type, packed: 1 << 32 | lane as u64, keys: [Key::NONE; MOST_TAGS] }
    }

    /// The same message at `weight` times the cost: a mass quote's entries, or an age-priced cancel.
    #[inline]
    #[must_use]
    pub const fn with_weight(self, weight: u32) -> Self {
        Self { packed: (weight as u64) << 32 | self.packed & 0xFFFF_FFFF, ..self }
    }

    /// The same message with a key, for the limits that count by that key's tag.
    ///
    /// A message has a key for up to two tags. One for a tag that it has takes the place of that, and one for a third
    /// tag takes the place of the second.
    #[inline]
    #[must_use]
    pub const fn with_key(self, key: Key) -> Self {
        let keys = match self.keys {
            keys if key.tag() == 0 => keys,
            [first, second] if first.tag() == 0 || first.tag() == key.tag() => [key, second],
            [first, _] => [first, key],
        };
        Self { keys, ..self }
    }

    /// Its key for a tag, or [`Key::NONE`].
    #[inline]
    pub fn key(&self, tag: u32) -> Key {
        Key::among(&self.keys, Key::short_tag(tag))
    }

    #[inline(always)]
    pub(crate) const fn unkeyed(self) -> Unkeyed {
        Unkeyed(self.msg_type, self.packed)
    }

    #[inline(always)]
    pub(crate) const fn keys(self) -> Keys {
        self.keys
    }

    /// The same message sent again, with PossDupFlag(43)=Y.
    #[inline]
    #[must_use]
    pub const fn resent(self) -> Self {
        self.in_lane(Class::Resend.lane())
    }

    /// The same message, marked as one that reduces risk, such as an order that closes a position.
    ///
    /// It costs the same, but may use a reserve and passes a halt. In an outbox it goes ahead of other
    /// orders and does not expire.
    ///
    /// ```
    /// # use fix_throttle::{Config, Message, Throttle};
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'a', rate = '9/s' }]".parse::<Config>()?);
    /// throttle.kill_switch().halt();
    /// assert!(throttle.send(Message::NEW_ORDER, || ()).is_err());
    /// assert!(throttle.send(Message::NEW_ORDER.reducing_risk(), || ()).is_ok()); // it closes a position
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    #[must_use]
    pub const fn reducing_risk(self) -> Self {
        Self { packed: self.packed | REDUCES_RISK, ..self }
    }

    /// The same message, marked as a cancel of all orders whatever its MsgType, such as NYSE's bulk 35=F.
    ///
    /// It costs the same, may use a reserve and passes a halt. An outbox sends it first, and removes the
    /// orders, replaces and quotes queued before it.
    #[inline]
    #[must_use]
    pub const fn as_mass_cancel(self) -> Self {
        Self { packed: self.packed | CANCELS_ALL, ..self }
    }

    /// The same message, whose body shows that it only cancels.
    #[inline]
    pub(crate) const fn as_cancel(self) -> Self {
        Self { packed: self.packed | CANCELS, ..self }
    }

    /// Its role under a config that gives it `class`.
    #[inline]
    pub(crate) fn role(self, class: Class) -> Role {
        match class {
            Class::Admin | Class::Resend => Role::of(class),
            _ if self.packed & CANCELS_ALL != 0 => Role::MassCancel,
            _ if self.packed & CANCELS != 0 || class == Class::Cancel => Role::Cancel,
            _ if self.packed & REDUCES_RISK != 0 => Role::ReducesRisk,
            Class::Other if matches!(&self.msg_type.short(), b"\0H" | b"AF" | b"AN") => Role::Status,
            _ => Role::Ordinary,
        }
    }

    /// The MsgType.
    #[inline]
    pub const fn msg_type(self) -> MsgType {
        self.msg_type
    }

    /// The factor on its cost.
    #[inline]
    pub const fn weight(self) -> u32 {
        self.unkeyed().weight()
    }

    /// Whether it carries PossDupFlag(43)=Y.
    pub const fn is_resend(self) -> bool {
        self.lane() == Class::Resend.lane()
    }

    /// Its lane under a config that does not name its MsgType; less than `STANDARD_LANES`.
    #[inline]
    pub(crate) const fn lane(self) -> usize {
        (self.packed & LANE_BITS) as usize
    }

    #[inline]
    const fn in_lane(self, lane: usize) -> Self {
        Self { packed: self.packed & !LANE_BITS | lane as u64, ..self }
    }
}
