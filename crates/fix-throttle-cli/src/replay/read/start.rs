//! Putting the logs in the order in which they begin.

use super::input::{self, can_be_read_again};
use super::sessions::is_order_flow;
use crate::log::Scanner;
use crate::replay::options::Args;
use anyhow::{Context, Result, ensure};
use fix_throttle::Config;
use indicatif::ProgressBar;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

/// How far into a file it looks for an order.
const START_LINES: usize = 200;

/// How a file begins.
#[derive(Default)]
pub(super) struct Start {
    /// Of the first message from whoever sends the first order, or else of the first of all.
    pub(super) ns: u64,
    number: u64,
    pub(super) has_orders: bool,
}

impl Start {
    fn of(path: &Path, config: &Config) -> Result<Self> {
        let input = input::open(path, &ProgressBar::hidden()).with_context(|| path.display().to_string())?;
        let (mut scanner, mut first) = (Scanner::new(input.bytes, &[]), Vec::new());
        while first.len() < START_LINES {
            let read = scanner.next(|record| {
                let has_orders = is_order_flow(config.class(record.message));
                (
                    record.session.sender.to_vec(),
                    Self { ns: record.sent.ns, number: record.number.unwrap_or(0), has_orders },
                )
            });
            let Some(read) = read.with_context(|| path.display().to_string())? else { break };
            first.extend(read);
        }
        let trader = first.iter().find(|(_, start)| start.has_orders).map(|(sender, _)| sender.clone());
        let own = first.into_iter().find(|(sender, _)| trader.as_ref().is_none_or(|trader| trader == sender));
        Ok(own.map_or_else(Self::default, |(_, start)| Self { has_orders: trader.is_some(), ..start }))
    }
}

/// The logs with their starts, latest first.
pub(super) fn by_start<'a>(args: &'a Args, config: &Config) -> Result<Vec<(Start, &'a Path)>> {
    let (mut logs, mut seen) = (Vec::new(), HashSet::new());
    for path in &args.logs {
        ensure!(
            seen.insert(path.canonicalize().unwrap_or(path.clone())),
            "{} is given twice",
            path.display()
        );
        let is_merged = args.logs.len() > 1 && can_be_read_again(path);
        logs.push((if is_merged { Start::of(path, config)? } else { Start::default() }, path.as_path()));
    }
    logs.sort_by_key(|(start, path)| Reverse((start.ns, !start.has_orders, start.number, *path)));
    Ok(logs)
}
