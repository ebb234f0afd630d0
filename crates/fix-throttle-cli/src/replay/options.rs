//! The command's arguments.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML config, or the name of a preset
    pub(super) config: PathBuf,
    /// FIX logs in any order, as text, gzip or zstd; - is standard input
    #[arg(required = true, value_name = "LOG")]
    pub(super) logs: Vec<PathBuf>,
    /// Replay this SenderCompID; repeat it for an account's sessions [default: the one that sends orders]
    #[arg(long, value_name = "COMPID")]
    pub(super) sender: Vec<String>,
    /// Replay this session, named as the list of choices names it; it can be repeated
    #[arg(long, value_name = "NAME")]
    pub(super) session: Vec<String>,
    /// Keep only messages with this SenderSubID or TargetSubID; if it is repeated, each is a session
    #[arg(long, value_name = "ID")]
    pub(super) sub_id: Vec<String>,
    /// Replay all the sessions that send orders, as one account
    #[arg(long)]
    pub(super) all: bool,
    /// Hold refused messages in the config's outbox, and report their delays
    #[arg(long)]
    pub(super) queue: bool,
    /// Find the smallest size of each limit that would refuse nothing
    #[arg(long)]
    pub(super) suggest: bool,
    /// Draw the use of each limit over time
    #[arg(long, value_name = "FILE.svg")]
    pub(super) plot: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    pub(super) json: bool,
}

impl Args {
    /// A `--sender` may also be a list with commas.
    pub(super) fn senders(&self) -> impl Iterator<Item = &str> {
        self.sender.iter().flat_map(|list| list.split(',')).map(str::trim)
    }

    /// Whether the user has asked for more than one session.
    pub(super) fn names_several(&self) -> bool {
        self.senders().count() > 1 || self.session.len() > 1 || self.sub_id.len() > 1
    }
}
