//! A log's events, kept in a few words each so that they can be played many times.

use crate::replay::event::{Listener, News, Offer};
use anyhow::{Context, Result, ensure};
use fix_throttle::{Config, Key, Message};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

/// More than this go to a temporary file, a block at a time.
const BLOCK_EVENTS: usize = 1 << 13;
/// Of types and marks together. A log has a dozen or so.
const MOST_SORTS: usize = 4096;

// An event's first word has one of these in its lowest byte, and its member in the next.
const OFFER: u64 = 0;
const AWAITED_OFFER: u64 = 1;
const ANSWER: u64 = 2;
const FORGOTTEN: u64 = 3;
const DISCONNECT: u64 = 4;

pub struct Tape {
    /// Each message that has come, at a weight of 1.
    sorts: Vec<Message>,
    keys: usize,
    has_order_ids: bool,
    /// The words of each event.
    width: usize,
    file: Option<Mutex<File>>,
    blocks: usize,
    /// The events after those in the file.
    last: Vec<u8>,
}

impl Tape {
    /// Only an outbox needs the IDs of orders.
    pub fn new(config: &Config, has_order_ids: bool) -> Self {
        let (keys, has_answers) =
            (config.key_tags().len(), config.rules().limits.iter().any(|limit| limit.outstanding.is_some()));
        let width = 2 + usize::from(has_answers) + 2 * keys + 2 * usize::from(has_order_ids);
        Self { sorts: Vec::new(), keys, has_order_ids, width, file: None, blocks: 0, last: Vec::new() }
    }

    fn block_bytes(&self) -> usize {
        8 * self.width * BLOCK_EVENTS
    }

    /// Every sort of message on it.
    pub fn sorts(&self) -> &[Message] {
        &self.sorts
    }

    /// Words that are not given are 0.
    #[inline]
    fn push(&mut self, words: &[u64]) -> Result<()> {
        let end = self.last.len() + 8 * self.width;
        words.iter().for_each(|word| self.last.extend(word.to_ne_bytes()));
        self.last.resize(end, 0);
        if end == self.block_bytes() {
            self.store().with_context(|| {
                format!("--suggest needs a temporary file in {}", std::env::temp_dir().display())
            })?;
        }
        Ok(())
    }

    #[cold]
    fn store(&mut self) -> std::io::Result<()> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Mutex::new), Ok)?;
        self.file.insert(file).get_mut().unwrap_or_else(PoisonError::into_inner).write_all(&self.last)?;
        self.blocks += 1;
        self.last.clear();
        Ok(())
    }

    /// Plays the events, but only the offers of the sorts that `is_played`, until the listener `is_done`. Any number
    /// of threads may do so at once.
    pub fn play<L: Listener>(
        &self,
        is_played: &[bool],
        listener: &mut L,
        is_done: impl Fn(&L) -> bool,
    ) -> Result<()> {
        let mut block = Vec::new();
        for number in 0..=self.blocks {
            let bytes = match self.file.as_ref().filter(|_| number < self.blocks) {
                Some(file) => {
                    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                    block.resize(self.block_bytes(), 0);
                    file.seek(SeekFrom::Start((number * block.len()) as u64))?;
                    file.read_exact(&mut block)?;
                    &block
                }
                None => &self.last,
            };
            for event in bytes.as_chunks().0.chunks_exact(self.width) {
                self.play_one(event, is_played, listener)?;
            }
            if is_done(listener) {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn play_one(&self, event: &[[u8; 8]], is_played: &[bool], listener: &mut impl Listener) -> Result<()> {
        let word = |index: usize| u64::from_ne_bytes(event[index]);
        let (kind, member, sort) =
            (word(0) & 0xFF, usize::from((word(0) >> 8) as u8), usize::from((word(0) >> 16) as u16));
        match kind {
            OFFER | AWAITED_OFFER if !is_played[sort] => Ok(()),
            OFFER | AWAITED_OFFER => {
                let pair = |index: usize| [word(2 + 2 * index), word(3 + 2 * index)];
                listener.offer(&Offer {
                    member,
                    message: self.sorts[sort].with_weight((word(0) >> 32) as u32),
                    keys: [0, 1].map(|index| {
                        if index < self.keys { Key::from_words(pair(index)) } else { Key::NONE }
                    }),
                    logged_ns: word(1),
                    order_ids: if self.has_order_ids { pair(self.keys) } else { [0; 2] },
                    ticket: (kind == AWAITED_OFFER).then(|| word(self.width - 1)),
                })
            }
            ANSWER => listener.hear(member, News::Answer { ticket: word(1), latency_ns: word(2) }),
            FORGOTTEN => listener.hear(member, News::Forgotten { ticket: word(1) }),
            _ => listener.hear(member, News::Disconnect { now_ns: word(1) }),
        }
    }
}

impl Listener for Tape {
    fn offer(&mut self, offer: &Offer) -> Result<()> {
        let sort = offer.message.with_weight(1);
        let place = self.sorts.iter().position(|known| *known == sort).unwrap_or_else(|| {
            self.sorts.push(sort);
            self.sorts.len() - 1
        });
        ensure!(place < MOST_SORTS, "--suggest takes at most {MOST_SORTS} types of message");
        let kind = if offer.ticket.is_some() { AWAITED_OFFER } else { OFFER };
        let mut words = [0; 9];
        words[0] = kind
            | (offer.member as u64) << 8
            | (place as u64) << 16
            | u64::from(offer.message.weight()) << 32;
        words[1] = offer.logged_ns;
        // Each part takes the place of what the one before it has no use for.
        words[2..6].copy_from_slice(offer.keys.map(Key::to_words).as_flattened());
        words[2 + 2 * self.keys..][..2].copy_from_slice(&offer.order_ids);
        words[self.width - 1] = offer.ticket.unwrap_or(words[self.width - 1]);
        self.push(&words[..self.width])
    }

    fn hear(&mut self, member: usize, news: News) -> Result<()> {
        let member = (member as u64) << 8;
        match news {
            News::Answer { ticket, latency_ns } => self.push(&[ANSWER | member, ticket, latency_ns]),
            News::Forgotten { ticket } => self.push(&[FORGOTTEN | member, ticket]),
            News::Disconnect { now_ns } => self.push(&[DISCONNECT | member, now_ns]),
        }
    }
}
