//! Opening a log, whether it is text, gzip or zstd.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

/// Logs shorter than this are over before a progress bar could be read.
const LONG_LOGS: u64 = 64 << 20;

pub(super) struct Input {
    pub(super) bytes: Box<dyn Read>,
    /// Whether its start is that of a text in ASCII or UTF-8.
    pub(super) is_text: bool,
}

/// Standard input and pipes cannot.
pub fn can_be_read_again(path: &Path) -> bool {
    path.as_os_str() != "-" && path.is_file()
}

/// The first bytes of `source`, and all of it again.
fn with_start(mut source: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    source.by_ref().take(512).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(source))))
}

/// It goes by the bytes and not by the name, which a rotated file or a pipe may lack.
pub(super) fn open(path: &Path, progress: &ProgressBar) -> io::Result<Input> {
    let source: Box<dyn Read> =
        if path.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (start, source) = with_start(Box::new(progress.wrap_read(source)))?;
    let (start, bytes) = match start[..] {
        [0x1F, 0x8B, ..] => with_start(Box::new(flate2::read::MultiGzDecoder::new(source)))?,
        // The second is a frame to be skipped, which pzstd starts with.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            with_start(Box::new(zstd::Decoder::new(source)?))?
        }
        _ => (start, source),
    };
    let is_text = start.iter().all(|byte| !byte.is_ascii_control() || b"\x01\t\n\r\x1b".contains(byte));
    Ok(Input { bytes, is_text })
}

/// Draws on standard error, and only if that is a terminal.
pub(super) fn progress_bar(paths: &[PathBuf]) -> ProgressBar {
    let length = |path: &PathBuf| Some(path.metadata().ok().filter(|_| can_be_read_again(path))?.len());
    let total: Option<u64> = paths.iter().map(length).sum();
    let template =
        if total.is_some() { "{wide_bar} {bytes} of {total_bytes}, {eta} left" } else { "{spinner} {bytes}" };
    let is_short = total.is_some_and(|total| total < LONG_LOGS);
    ProgressBar::with_draw_target(
        total,
        if is_short { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() },
    )
    .with_style(ProgressStyle::with_template(template).expect("a valid template"))
    .with_finish(ProgressFinish::AndClear)
}
