//! Reading a message's keys from its fields.

use super::{Fields, FixError};
use crate::config::Config;
use crate::message::{Key, Message};
use crate::throttle::Throttle;

impl Config {
    /// `message` with a key for each tag that this config's limits count by, from the message's fields.
    ///
    /// Where a tag is repeated, as in a list of orders, the first value counts.
    ///
    /// # Errors
    /// The first error among the fields, up to the last key.
    #[inline]
    #[doc(hidden)]
    pub fn add_keys<'a>(
        &self,
        mut message: Message,
        fields: impl IntoIterator<Item = Result<(u32, &'a [u8]), FixError>>,
    ) -> Result<Message, FixError> {
        let (mut fields, mut missing) = (fields.into_iter(), (1u8 << self.key_tags().len()) - 1);
        while missing != 0
            && let Some((tag, value)) = fields.next().transpose()?
        {
            let index = self.key_tags().iter().position(|&own| own == tag);
            if let Some(index) = index.filter(|index| missing >> index & 1 != 0) {
                (message, missing) = (message.with_key(Key::new(tag, value)), missing ^ 1 << index);
            }
        }
        Ok(message)
    }
}

impl Throttle {
    /// [`Message::from_fix`], with the keys that the config in force counts by. It allocates nothing.
    ///
    /// ```
    /// use fix_throttle::{Config, Key, Message, Throttle};
    ///
    /// let mut throttle = Throttle::new(&"limit = [{ name = 'pair', rate = '5/s', per = 55 }]".parse::<Config>()?);
    /// let order = throttle.read_fix(b"8=FIX.4.4\x019=16\x0135=D\x0155=BTC/USD\x0110=133\x01")?;
    /// assert_eq!(order, Message::NEW_ORDER.with_key(Key::new(55, "BTC/USD")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Message::from_fix`], or a field before a key is malformed.
    #[inline]
    pub fn read_fix(&mut self, bytes: &[u8]) -> Result<Message, FixError> {
        self.config().add_keys(Message::from_fix(bytes)?, Fields::new(bytes))
    }
}
