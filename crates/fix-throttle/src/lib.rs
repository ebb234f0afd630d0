//! A lock-free, exact outbound throttle for FIX engines.
//!
//! Ask a [`Throttle`] before each message. If it says yes, write the message, and the throttle then *books* it:
//! it reads the clock and records the message as sent. So a yes needs no clock, and a thread that stalls before
//! its write cannot exceed a limit.
//!
//! ```
//! use fix_throttle::{Config, Ledger, Message};
//! # fn write_order() {}
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path();
//!
//! let config: Config = r#"
//!     [[limit]]
//!     name = "session"
//!     rate = "500/100ms"
//! "#
//! .parse()?;
//! let ledger = Ledger::open(path)?; // such as "/dev/shm/my-account"
//! let mut throttle = ledger.throttle("FIX-1", &config)?;
//!
//! if let Err(refusal) = throttle.send(Message::NEW_ORDER, || write_order()) {
//!     println!("{refusal}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Promises
//!
//! 1. **Never over, as the venue counts.** That is at arrival, heartbeats included, over all of a
//!    [`Ledger`]'s sessions and across restarts. Only resends that are not paced can pass a spent limit.
//! 2. **Never under.** A message is refused only when a limit has no room, and the wait reported is
//!    the shortest that works.
//! 3. **Never in the way.** A verdict or a booking takes no lock, allocation, system call or sleep, and does
//!    not panic. Only a shared limit, a reload or a correction of the clock costs an atomic read-modify-write.
//! 4. **A refusal changes nothing.**
//! 5. **A cancel gets out.** Nothing queued or sent earlier holds it while its reserve has room.
//!
//! One throttle serves one session, from one thread at a time.
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | State a venue's rules | [`Config`], from TOML, a preset, [`Rules`] or a [`ThrottleGroup`] |
//! | Say what is being sent | [`Message`], from a [`MsgType`] or from encoded FIX; its [`Key`], for a limit per symbol |
//! | Send | [`Throttle::send`]; [`Throttle::approve`] with [`Throttle::book`]; a [`Batch`] |
//! | Have the verdict in cache when it is wanted | [`Throttle::prefetch`] |
//! | Pass on what the venue says | [`Throttle::answered`], [`Throttle::refund`], [`Throttle::raise`], [`Throttle::pause`] |
//! | Hold what was refused | [`Outbox`] |
//! | Bound retries | [`RetryBudget`] |
//! | Retune, halt and watch | [`Controller`], [`KillSwitch`], [`Monitor`] |
//! | Wake a sleeping loop | [`Doorbell`] |
//! | See and halt a ledger from outside | [`Console`] |
//! | Survive a crash, and share a limit | [`Ledger`] |
//! | Do without files | [`Throttle::new`], [`Throttle::snapshot`] |
//! | Test on your own time | [`ManualClock`], [`Bucket`] |
//!
//! # Features
//!
//! - `toml` (default): config files, presets and the file watcher.
//! - `serde` (default): `Config` as a field of your own config.
//! - `metrics`: counters through the `metrics` facade.

// Each module uses only those above it; `.ci/layers` checks that.
mod sync;

mod memory;

mod units;

mod message;

mod meter;

mod config;

mod clock;

mod limits;

mod link;

mod ledger;

mod throttle;

mod console;
mod fix;
mod outbox;
mod retry;
#[cfg(feature = "toml")]
mod watch;

pub use clock::ManualClock;
#[cfg(feature = "toml")]
pub use config::file::PRESETS;
pub use config::{Config, Limit, OutboxRules, RetryRules, Rules, Selector, Sizing};
pub use console::{Console, SessionStatus, Status};
pub use fix::{Fields, FixError, ThrottleGroup};
pub use ledger::{Ledger, LedgerError, LedgerErrorKind};
pub use limits::{Cause, Refusal, Retry};
pub use link::Halt;
pub use message::{Class, Key, Message, MsgType, MsgTypeError};
pub use meter::{Bucket, StoreHealth};
pub use outbox::{Outbox, Polled, Pushed, Removal};
pub use retry::RetryBudget;
pub use throttle::{
    Batch, Controller, Doorbell, KeyUse, KillSwitch, LimitUse, LoanUse, Monitor, OutboxUse, Permit, Reading,
    SnapshotError, Throttle,
};
pub use units::error::ConfigError;
pub use units::fraction::Fraction;
pub use units::rate::Rate;
#[cfg(feature = "toml")]
pub use watch::ConfigWatcher;

// What is hidden from the docs serves this project's other crates, and can change in any release.
#[doc(hidden)]
pub use {
    ledger::{Balance, Purse},
    meter::Terms,
};

// These tests see the inside of the clock.
#[cfg(test)]
#[path = "../tests/inside/mod.rs"]
mod inside;
