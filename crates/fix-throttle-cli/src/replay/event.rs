//! What a log comes to, whatever the size of the limits.

use fix_throttle::{Key, Message};

/// One outbound message.
#[derive(Clone, Copy)]
pub struct Offer {
    /// Its session's place in the account.
    pub member: usize,
    /// With no keys: see [`Offer::keyed`].
    pub message: Message,
    pub keys: [Key; 2],
    pub logged_ns: u64,
    /// Hashes of its ClOrdID and its OrigClOrdID; 0 where absent.
    pub order_ids: [u64; 2],
    /// Only if it awaits an answer. Each session's rise from 0.
    pub ticket: Option<u64>,
}

impl Offer {
    #[inline]
    pub fn keyed(&self) -> Message {
        self.keys.into_iter().fold(self.message, Message::with_key)
    }
}

/// What becomes of a session's messages that await an answer.
#[derive(Clone, Copy)]
pub enum News {
    /// It is answered this long after it is sent.
    Answer { ticket: u64, latency_ns: u64 },
    /// It is taken never to be answered.
    Forgotten { ticket: u64 },
    /// None of those that have been sent will be answered.
    Disconnect { now_ns: u64 },
}

/// Whatever takes a log's events, in the order of their times.
pub trait Listener {
    fn offer(&mut self, offer: &Offer) -> anyhow::Result<()>;
    fn hear(&mut self, member: usize, news: News) -> anyhow::Result<()>;
    /// The message that the next [`News::Answer`] is for.
    fn answered(&mut self, _member: usize, _message: &Message) {}
}
