//! Sessions on a ledger.

#[cfg(target_os = "linux")]
mod access;
mod console;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod format;
mod restarts;
mod retuning;
mod sharing;

use crate::one;
use fix_throttle::{Config, Ledger, ManualClock, Message, Throttle};

const CANCEL: Message = Message::CANCEL;
const KINDS: [&str; 2] = ["rate = '10/s'", "rate = '10/s', burst = 10"];

fn shared(keys: &str) -> Config {
    one(&format!("{keys}, shared = true"))
}

fn pair(config: &Config) -> (Throttle, Throttle, ManualClock) {
    let (ledger, clock) = ledger();
    (open(&ledger, "one", config), open(&ledger, "two", config), clock)
}

/// A ledger in memory, on a clock that reads 0.
fn ledger() -> (Ledger, ManualClock) {
    let clock = ManualClock::new(0);
    (Ledger::in_memory(&clock), clock)
}

#[track_caller]
fn open(ledger: &Ledger, session: &str, config: &Config) -> Throttle {
    ledger.throttle(session, config).unwrap_or_else(|error| panic!("{error}"))
}
