//! Reading any number of logs as one, in the order of their SendingTimes.

use super::input;
use super::line::Line;
use super::sessions::Sessions;
use super::start::by_start;
use crate::log::Scanner;
use crate::replay::options::Args;
use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// Files whose times overlap are open together.
const MOST_OPEN: usize = 512;
/// After the turn of any file.
const LAST: ((u64, bool), usize) = ((u64::MAX, true), usize::MAX);

/// What the logs hold that could not be used whole.
#[derive(Default)]
pub struct Omissions {
    /// By their cause.
    pub skipped: BTreeMap<&'static str, u64>,
    /// Messages that were used although their lines were cut.
    pub cut: u64,
    /// Text files with no FIX in them, beside others that have some.
    pub files_without_fix: Vec<String>,
    /// Whether a file has only the venue's lines, which then have to go by its clock.
    pub is_by_the_venues_clock: bool,
}

impl Omissions {
    pub fn list_skipped(&self) -> String {
        self.skipped.iter().map(|(cause, count)| format!("{count} {cause}")).collect::<Vec<_>>().join(", ")
    }
}

struct Source<'a> {
    path: &'a Path,
    scanner: Scanner<Box<dyn Read>>,
    is_text: bool,
    /// Whether it is known to have lines of a session that sends orders, and of the other side.
    has_own_lines: bool,
    has_venue_lines: bool,
    /// The one whose turn is next; `None` at the end. It is large, so it is written in place.
    line: Option<Line>,
    /// How many messages have been found in it, and whether any could be used.
    found: u64,
    is_usable: bool,
}

impl<'a> Source<'a> {
    fn open(path: &'a Path, key_tags: &[u32], progress: &ProgressBar) -> Result<Self> {
        let input = input::open(path, progress).with_context(|| path.display().to_string())?;
        Ok(Self {
            path,
            scanner: Scanner::new(input.bytes, key_tags),
            is_text: input.is_text,
            has_own_lines: false,
            has_venue_lines: false,
            line: None,
            found: 0,
            is_usable: false,
        })
    }

    /// When its next line's turn is, and whether that line goes after the others of its time.
    ///
    /// The venue's clock may be off. So in a file that has both directions, its lines keep their place.
    #[inline]
    fn turn(&self) -> Option<(u64, bool)> {
        let line = self.line.as_ref()?;
        Some(if line.standing.follows && self.has_own_lines {
            (0, false)
        } else {
            (line.sent.ns, line.standing.follows)
        })
    }

    /// Moves `line` on to the next one that can be used.
    #[inline]
    fn advance(&mut self, sessions: &mut Sessions, omissions: &mut Omissions) -> Result<()> {
        self.line = None;
        while self.line.is_none() {
            let read = self.scanner.next(|record| {
                omissions.cut += u64::from(record.is_cut);
                sessions.read(record, &mut self.line)
            });
            let Some(read) = read.map_err(|error| anyhow!("{}: {error}", self.path.display()))? else {
                break;
            };
            (self.found, self.is_usable) = (self.found + 1, self.is_usable || read.is_ok());
            read.unwrap_or_else(|skip| {
                *omissions.skipped.entry(skip.describe()).or_insert(0) += 1;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A file that may hold messages in a form that cannot be read must not pass for a quiet one.
    fn close(self, is_alone: bool, omissions: &mut Omissions) -> Result<()> {
        let path = self.path.display();
        omissions.is_by_the_venues_clock |= self.has_venue_lines && !self.has_own_lines;
        match self.found {
            _ if self.is_usable => {}
            // A file can be begun just before a crash.
            1 if !is_alone => {}
            0 if self.is_text && !is_alone => omissions.files_without_fix.push(path.to_string()),
            0 if self.scanner.bytes_read() == 0 => bail!("{path}: the log is empty"),
            0 if self.is_text => bail!("{path}: no FIX message found"),
            0 => bail!(
                "{path}: no FIX message found; it is not text, gzip or zstd, so convert it to UTF-8 text first"
            ),
            _ => bail!("{path}: no usable FIX message found: {}", omissions.list_skipped()),
        }
        Ok(())
    }
}

/// Passes each line to `take`. A file is opened only when its time comes, so a year of rotated logs takes no
/// more memory than one.
pub(super) fn merge(args: &Args, sessions: &mut Sessions, mut take: impl FnMut(&Line)) -> Result<Omissions> {
    let (mut unopened, progress, mut omissions) =
        (by_start(args, sessions.config)?, input::progress_bar(&args.logs), Omissions::default());
    // By their next line's turn, and then by the order in which they started.
    let mut open = BTreeMap::<((u64, bool), usize), Box<Source>>::new();
    loop {
        let first_open = open.first_key_value().map_or(LAST, |(key, _)| *key);
        let (rank, mut source) =
            match unopened.pop_if(|(start, _)| ((start.ns, false), usize::MAX) <= first_open) {
                Some((start, path)) => {
                    ensure!(open.len() < MOST_OPEN, "more than {MOST_OPEN} of the logs cover the same time");
                    let mut source = Box::new(Source::open(path, sessions.config.key_tags(), &progress)?);
                    source.has_own_lines = start.has_orders;
                    source.advance(sessions, &mut omissions)?;
                    (args.logs.len() - unopened.len(), source)
                }
                None => match open.pop_first() {
                    Some(((_, rank), source)) => (rank, source),
                    None => return Ok(omissions),
                },
            };
        let next_open = open.first_key_value().map_or(LAST, |(key, _)| *key);
        let turn_ends =
            next_open.min(unopened.last().map_or(LAST, |(start, _)| ((start.ns, false), usize::MAX)));
        while source.turn().is_some_and(|turn| (turn, rank) < turn_ends)
            && let Some(line) = &mut source.line
        {
            line.file = rank;
            source.has_own_lines |= line.standing.leads;
            source.has_venue_lines |= line.standing.follows;
            take(line);
            source.advance(sessions, &mut omissions)?;
        }
        match source.turn() {
            Some(turn) => drop(open.insert((turn, rank), source)),
            None => source.close(args.logs.len() == 1, &mut omissions)?,
        }
    }
}
