//! The C ABI. `include/fix_throttle.h` is generated from this crate, and states the rules for pointers
//! that every function here relies on.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all functions")]

mod asking;
mod clock;
mod config;
mod control;
mod doorbell;
mod edge;
mod feedback;
mod hooks;
mod key;
mod kill_switch;
mod ledger;
mod message;
mod monitor;
mod outbox;
mod replay;
mod replies;
mod retry;
mod snapshot;
mod throttle;
mod verdict;
mod watcher;

pub use asking::*;
pub use clock::*;
pub use config::*;
pub use control::*;
pub use doorbell::*;
pub use edge::*;
pub use feedback::*;
pub use hooks::*;
pub use key::*;
pub use kill_switch::*;
pub use ledger::*;
pub use message::*;
pub use monitor::*;
pub use outbox::*;
pub use retry::*;
pub use snapshot::*;
pub use throttle::*;
pub use verdict::*;
pub use watcher::*;
