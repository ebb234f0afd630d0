//! loom's primitives, with a way to weaken one ordering of the library's.
//!
//! `WEAKEN=handoff.rs:44:Release` drops the release half of the ordering used on that line.

pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::Ordering;
pub(crate) use loom::sync::{Arc, Mutex};
pub(crate) use loom::thread::yield_now;

use Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::panic::Location;
use std::sync::LazyLock;

static WEAKEN: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("WEAKEN").ok());

#[track_caller]
fn weakened(ordering: Ordering) -> Ordering {
    let Some(target) = WEAKEN.as_deref().filter(|_| ordering != Relaxed) else { return ordering };
    let caller = Location::caller();
    let drops =
        |half| format!("{}:{}:{half:?}", caller.file().replace('\\', "/"), caller.line()).ends_with(target);
    match ordering {
        AcqRel if drops(Acquire) => Release,
        AcqRel if drops(Release) => Acquire,
        _ if drops(ordering) => Relaxed,
        _ => ordering,
    }
}

#[track_caller]
pub(crate) fn fence(ordering: Ordering) {
    if weakened(ordering) != Relaxed {
        loom::sync::atomic::fence(ordering);
    }
}

pub(crate) struct AtomicU64(loom::sync::atomic::AtomicU64);

impl AtomicU64 {
    pub(crate) fn new(value: u64) -> Self {
        Self(loom::sync::atomic::AtomicU64::new(value))
    }

    #[track_caller]
    pub(crate) fn load(&self, ordering: Ordering) -> u64 {
        self.0.load(weakened(ordering))
    }

    #[track_caller]
    pub(crate) fn store(&self, value: u64, ordering: Ordering) {
        self.0.store(value, weakened(ordering));
    }

    #[track_caller]
    pub(crate) fn swap(&self, value: u64, ordering: Ordering) -> u64 {
        self.0.swap(value, weakened(ordering))
    }
}

/// loom's types are larger than the real ones, so the layout is the library's to check.
macro_rules! assert_layout {
    ($holds:expr) => {};
}
pub(crate) use assert_layout;
