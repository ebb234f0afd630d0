//! `replay`: what a config would have done to a log.
//!
//! A message goes through these modules in turn:
//!
//! | Module | Job |
//! |---|---|
//! | `read` | Merges the files, and tells their sessions apart |
//! | `stream` | Drops repeats, puts the lines in order, and pairs replies with their messages |
//! | `account` | Runs the real throttles, on the log's time |
//! | `figures` | Measures the demand on each limit |
//! | `suggest` | Runs the same events again under other sizes |
//! | `report` | Prints it all |
//!
//! `run` joins the middle three for one choice of sessions, and `pass` keeps a run for each likely choice.

mod account;
mod event;
mod figures;
mod options;
mod pass;
mod read;
mod report;
mod run;
mod stream;
mod suggest;

pub use options::Args;

use crate::config::{load, on_one_host};
use anyhow::{Context, Result, bail};
use std::io::Write;

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let config = on_one_host(&load(&args.config)?)?;
    if let Some(plot) = args.plot.as_ref().and_then(|plot| plot.canonicalize().ok())
        && args
            .logs
            .iter()
            .chain([&args.config])
            .any(|input| input.canonicalize().is_ok_and(|input| input == plot))
    {
        bail!("--plot {}: that would overwrite an input", plot.display());
    }
    let report = pass::replay(args, &config)?;
    if let Some(path) = &args.plot {
        std::fs::write(path, report.plot()?).with_context(|| path.display().to_string())?;
    }
    if args.json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        write!(out, "{report}")?;
    }
    Ok(())
}
