//! Finding the FIX messages in a log, whatever is written around them.

mod digits;
mod direction;
mod header;
mod record;
mod time;

pub use direction::Direction;
pub use record::{Record, SessionId, Skip};
pub use time::{SECOND_NS, Stamp};

use header::Header;
use memchr::memmem::Finder;
use std::io::{self, Read};
use std::ops::Range;

const LONGEST_MESSAGE: usize = 1 << 20;
/// Nearly every message ends within this. Reading little further ahead keeps the bytes in the processor's cache.
const USUAL_MESSAGE: usize = 16 << 10;
/// How much of the text before a message is searched for a direction.
const LONGEST_PREFIX: usize = 256;
const SOH: u8 = 1;

pub struct Scanner<R> {
    input: R,
    buffer: Vec<u8>,
    /// In `buffer`: the end of the last message, and where the search goes on.
    last_end: usize,
    at: usize,
    /// Bytes read and dropped from the front of `buffer`.
    dropped: u64,
    at_end: bool,
    begin: Finder<'static>,
    /// The message with SOH for its separators.
    plain: Vec<u8>,
    reader: record::Reader,
}

impl<R: Read> Scanner<R> {
    /// Each record will have the values of `key_tags`, of which there are at most two.
    pub fn new(input: R, key_tags: &[u32]) -> Self {
        let (buffer, plain) = Default::default();
        let (begin, reader) = (Finder::new("8="), record::Reader::new(key_tags));
        Self { input, buffer, last_end: 0, at: 0, dropped: 0, at_end: false, begin, plain, reader }
    }

    pub fn bytes_read(&self) -> u64 {
        self.dropped + self.buffer.len() as u64
    }

    /// Makes sure that this many bytes from `at` on are in the buffer, if the input has them.
    #[inline]
    fn look_ahead(&mut self, length: usize) -> io::Result<()> {
        if self.at_end || self.buffer.len() - self.at >= length { Ok(()) } else { self.refill(length) }
    }

    fn refill(&mut self, length: usize) -> io::Result<()> {
        let done = self.at.saturating_sub(LONGEST_PREFIX);
        self.buffer.drain(..done);
        (self.at, self.last_end, self.dropped) =
            (self.at - done, self.last_end.saturating_sub(done), self.dropped + done as u64);
        let wanted = 8 * USUAL_MESSAGE + 2 * length;
        self.buffer.reserve(wanted);
        self.at_end = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
        Ok(())
    }

    /// Moves `at` to the next message, and returns whether there is one.
    fn seek(&mut self) -> io::Result<bool> {
        loop {
            match self.begin.find(&self.buffer[self.at..]) {
                Some(offset) => {
                    self.at += offset;
                    self.look_ahead(USUAL_MESSAGE)?;
                    if header::is_start(&self.buffer[self.at..]) {
                        return Ok(true);
                    }
                    self.at += 1;
                }
                None if self.at_end => return Ok(false),
                None => self.at = self.at.max(self.buffer.len().saturating_sub(1)),
            }
            self.look_ahead(USUAL_MESSAGE)?;
        }
    }

    /// For the message at `at`: where its first separator is, and how far it can reach. `None` if it has no header.
    fn measure(&mut self) -> io::Result<Option<(Range<usize>, usize)>> {
        loop {
            let rest = &self.buffer[self.at..self.buffer.len().min(self.at + LONGEST_MESSAGE)];
            let Some(Header { separator, trailer }) = Header::of(rest) else { return Ok(None) };
            // BodyLength is often wrong in a log. Where it is right, the message can even hold another.
            let is_trailer = |at: &usize| matches!(rest.get(at - 1..), Some([last, b'1', b'0', b'=', ..]) if *last == rest[separator.start]);
            let next_header =
                || self.begin.find_iter(rest).skip(1).find(|&at| Header::of(&rest[at..]).is_some());
            let is_all_here = self.at_end || rest.len() == LONGEST_MESSAGE;
            let is_trailer_ahead = !is_all_here && trailer.is_some_and(|at| at > rest.len() - 3);
            let length = trailer.filter(is_trailer).map(|at| at + 3);
            match length.or_else(|| next_header().filter(|_| !is_trailer_ahead)) {
                Some(length) => return Ok(Some((separator, length))),
                None if is_all_here => return Ok(Some((separator, rest.len()))),
                None => self.look_ahead(LONGEST_MESSAGE)?,
            }
        }
    }

    /// Passes the next message to `take`, or says why it cannot be used.
    #[inline]
    pub fn next<T>(&mut self, take: impl FnOnce(&Record<'_>) -> T) -> io::Result<Option<Result<T, Skip>>> {
        if !self.seek()? {
            return Ok(None);
        }
        let (measured, start) = (self.measure()?, self.at);
        self.at += 1;
        let Some((separator, length)) = measured else {
            let is_stripped =
                header::lacks_separators(&self.buffer[start..self.buffer.len().min(start + 48)]);
            return Ok(Some(Err(if is_stripped { Skip::NoSeparators } else { Skip::Malformed })));
        };
        let written = &self.buffer[start..start + length];
        let separator = &written[separator];
        let bytes = if separator == [SOH] { written } else { with_soh(written, separator, &mut self.plain) };
        let prefix = &self.buffer[self.last_end.max(start.saturating_sub(LONGEST_PREFIX))..start];
        let mut read = self.reader.read(bytes, prefix, false);
        if matches!(read, Err(Skip::CutShort)) {
            read = match memchr::memchr2(b'\n', 0, bytes).map(|end| bytes.split_at(end)) {
                // A logger may cut long lines. After a crash there are NULs instead, or nothing.
                Some((line, [b'\n', ..])) if !is_too_long(written) => self.reader.read(line, prefix, true),
                Some((_, [0, ..])) => Err(Skip::CutShort),
                _ if length == LONGEST_MESSAGE => {
                    let offset = self.dropped + start as u64;
                    let why = format!("the message at byte {offset} is longer than the limit of 1 MiB");
                    return Err(io::Error::other(why));
                }
                _ => Err(Skip::CutShort),
            };
        }
        let (record, plain_length) = match &read {
            Ok((record, plain_length)) => (record, *plain_length),
            Err(skip) => return Ok(Some(Err(*skip))),
        };
        let extra = separator.len() - 1;
        let separators =
            if extra == 0 { 0 } else { memchr::memchr_iter(SOH, &bytes[..plain_length]).count() };
        self.at = start + length.min(plain_length + extra * separators);
        self.last_end = self.at;
        Ok(Some(Ok(take(record))))
    }
}

/// Whether the message fills the longest that is read, and its BodyLength says that it goes on.
fn is_too_long(written: &[u8]) -> bool {
    written.len() == LONGEST_MESSAGE
        && Header::of(written).and_then(|header| header.trailer) > Some(written.len())
}

fn with_soh<'a>(written: &[u8], separator: &[u8], plain: &'a mut Vec<u8>) -> &'a [u8] {
    plain.clear();
    if let &[separator] = separator {
        plain.extend(written.iter().map(|&byte| if byte == separator { SOH } else { byte }));
        return plain;
    }
    let mut copied = 0;
    for at in memchr::memchr_iter(separator[0], written) {
        if at >= copied
            && written.len() - at >= separator.len()
            && separator.iter().zip(&written[at..]).all(|(a, b)| a == b)
        {
            plain.extend_from_slice(&written[copied..at]);
            plain.push(SOH);
            copied = at + separator.len();
        }
    }
    plain.extend_from_slice(&written[copied..]);
    plain
}
