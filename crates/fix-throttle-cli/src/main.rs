//! The `fix-throttle` command.

mod bench;
mod check;
mod config;
mod log;
#[cfg(target_os = "linux")]
mod operate;
mod printable;
mod replay;

use anyhow::Result;
use clap::{Parser, Subcommand};
use fix_throttle::{Config, PRESETS};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Tune and operate an outbound FIX throttle.
#[derive(Parser)]
#[command(name = "fix-throttle", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Validate a config and explain it in plain words
    Check {
        /// A TOML config, or the name of a preset
        config: PathBuf,
    },
    /// Show what a config would have done to FIX logs, and what size of limit they need
    Replay(replay::Args),
    /// Measure a config on a pinned core of this machine
    Bench(bench::Args),
    /// List the built-in venue configs, or print one to start from
    Presets {
        /// The preset to print
        name: Option<String>,
    },
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    Operate(operate::Command),
}

fn presets(name: Option<&str>, out: &mut impl Write) -> Result<()> {
    if let Some(name) = name {
        Config::preset(name)?;
    }
    for (own_name, text) in PRESETS {
        match name {
            None => writeln!(
                out,
                "{own_name:24}{}",
                text.lines().next().unwrap_or_default().trim_start_matches("# ")
            )?,
            Some(name) if own_name.eq_ignore_ascii_case(name.trim()) => out.write_all(text.as_bytes())?,
            Some(_) => {}
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let out = &mut io::stdout().lock();
    let outcome = match Cli::parse().command {
        Command::Check { config } => check::run(&config, out),
        Command::Replay(args) => replay::run(&args, out),
        Command::Bench(args) => bench::run(&args, out),
        Command::Presets { name } => presets(name.as_deref(), out),
        #[cfg(target_os = "linux")]
        Command::Operate(command) => operate::run(&command, out),
    };
    match outcome {
        Err(error)
            if error.downcast_ref::<io::Error>().is_none_or(|io| io.kind() != io::ErrorKind::BrokenPipe) =>
        {
            // A path or an argument can hold anything; only our own line breaks get through.
            let message = format!("{error:#}").replace(|c: char| c.is_control() && c != '\n', "?");
            writeln!(io::stderr(), "fix-throttle: {message}").ok();
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}
