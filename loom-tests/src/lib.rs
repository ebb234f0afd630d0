//! The whole library, compiled from its own source against loom's primitives.
#![allow(dead_code, unused_imports, reason = "the models use only part of the library")]

mod sync;

#[path = "../../crates/fix-throttle/src/bits.rs"]
mod bits;
#[path = "../../crates/fix-throttle/src/bucket.rs"]
mod bucket;
#[path = "../../crates/fix-throttle/src/clock/mod.rs"]
mod clock;
#[path = "../../crates/fix-throttle/src/config/mod.rs"]
mod config;
#[path = "../../crates/fix-throttle/src/controller.rs"]
mod controller;
#[path = "../../crates/fix-throttle/src/error.rs"]
mod error;
#[path = "../../crates/fix-throttle/src/fix/mod.rs"]
mod fix;
#[path = "../../crates/fix-throttle/src/fraction.rs"]
mod fraction;
#[path = "../../crates/fix-throttle/src/handoff.rs"]
mod handoff;
#[path = "../../crates/fix-throttle/src/limit/mod.rs"]
mod limit;
#[path = "../../crates/fix-throttle/src/message.rs"]
mod message;
#[path = "../../crates/fix-throttle/src/monitor.rs"]
mod monitor;
#[path = "../../crates/fix-throttle/src/name.rs"]
mod name;
#[path = "../../crates/fix-throttle/src/rate.rs"]
mod rate;
#[path = "../../crates/fix-throttle/src/refill.rs"]
mod refill;
#[path = "../../crates/fix-throttle/src/span.rs"]
mod span;
#[path = "../../crates/fix-throttle/src/throttle/mod.rs"]
mod throttle;

pub use clock::ManualClock;
pub use config::{Config, Limit, Rules};
pub use message::Message;
pub use throttle::{Cause, Throttle};
