//! Reading any number of logs as one, in the order of their SendingTimes.

use super::input::{self, can_be_read_again};
use super::line::Line;
use super::sessions::Sessions;
use crate::log::Scanner;
use crate::replay::options::Args;
use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::Path;

/// Files whose times overlap are open together.
const MOST_OPEN: usize = 512;

/// What the logs hold that could not be used whole.
#[derive(Default)]
pub struct Omissions {
    /// By their cause.
    pub skipped: BTreeMap<&'static str, u64>,
    /// Messages that were used although their lines were cut.
    pub cut: u64,
    /// Text files with no FIX in them, beside others that have some.
    pub files_without_fix: Vec<String>,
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
            line: None,
            found: 0,
            is_usable: false,
        })
    }

    /// The time and number of a file's first message.
    fn start(path: &Path) -> Result<(u64, u64)> {
        let mut scanner = Source::open(path, &[], &ProgressBar::hidden())?.scanner;
        loop {
            let first = scanner.next(|record| (record.sent.ns, record.number.unwrap_or(0)));
            if let Ok(start) = first.with_context(|| path.display().to_string())?.unwrap_or(Ok((0, 0))) {
                return Ok(start);
            }
        }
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
        match self.found {
            _ if self.is_usable => {}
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

/// The logs with the times at which they start, latest first.
fn by_start(args: &Args) -> Result<Vec<((u64, u64), &Path)>> {
    let (mut logs, mut seen) = (Vec::new(), HashSet::new());
    for path in &args.logs {
        ensure!(
            seen.insert(path.canonicalize().unwrap_or(path.clone())),
            "{} is given twice",
            path.display()
        );
        let start =
            if args.logs.len() > 1 && can_be_read_again(path) { Source::start(path)? } else { (0, 0) };
        logs.push((start, path.as_path()));
    }
    logs.sort_by(|one, other| other.cmp(one));
    Ok(logs)
}

/// Passes each line to `take`. A file is opened only when its time comes, so a year of rotated logs takes no
/// more memory than one.
pub(super) fn merge(args: &Args, sessions: &mut Sessions, mut take: impl FnMut(&Line)) -> Result<Omissions> {
    let (mut unopened, progress, mut omissions) =
        (by_start(args)?, input::progress_bar(&args.logs), Omissions::default());
    // By the time of their next line, and then by the order in which they started.
    let mut open = BTreeMap::<(u64, usize), Box<Source>>::new();
    loop {
        let first_open_ns = open.first_key_value().map_or(u64::MAX, |(key, _)| key.0);
        let (rank, mut source) = match unopened.pop_if(|(start, _)| start.0 <= first_open_ns) {
            Some((_, path)) => {
                ensure!(open.len() < MOST_OPEN, "more than {MOST_OPEN} of the logs cover the same time");
                let mut source = Box::new(Source::open(path, sessions.key_tags(), &progress)?);
                source.advance(sessions, &mut omissions)?;
                (args.logs.len() - unopened.len(), source)
            }
            None => match open.pop_first() {
                Some(((_, rank), source)) => (rank, source),
                None => return Ok(omissions),
            },
        };
        let next_open = open.first_key_value().map_or((u64::MAX, 0), |(key, _)| *key);
        let turn_ends =
            next_open.min(unopened.last().map_or((u64::MAX, 0), |(start, _)| (start.0, usize::MAX)));
        while let Some(own) = source.line.as_ref().filter(|line| (line.sent.ns, rank) < turn_ends) {
            take(own);
            source.advance(sessions, &mut omissions)?;
        }
        match source.line {
            Some(line) => drop(open.insert((line.sent.ns, rank), source)),
            None => source.close(args.logs.len() == 1, &mut omissions)?,
        }
    }
}
