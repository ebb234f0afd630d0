//! Noticing that a config file has been saved.

use crate::clock::FtClock;
use crate::config::FtConfig;
use crate::edge::{FT_ERROR_CONFIG, create, fail, guard, need, text};
use fix_throttle::ConfigWatcher;
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

/// Reports a config file's contents once they have stopped changing.
pub struct FtWatcher(ConfigWatcher);

/// Watches a file, whose contents count as saved once they have stayed the same for `quiet_ns`. The first
/// contents are reported too. `clock` may be null, for the machine's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_watcher_new(
    path: *const c_char,
    quiet_ns: u64,
    clock: Option<&FtClock>,
    out: Option<&mut MaybeUninit<*mut FtWatcher>>,
) -> i32 {
    create(out, || {
        // SAFETY: the header's contract.
        let (path, quiet) = (unsafe { text(path, "path") }?, Duration::from_nanos(quiet_ns));
        Ok(FtWatcher(match clock {
            Some(clock) => ConfigWatcher::with_clock(path, quiet, &clock.0),
            None => ConfigWatcher::new(path, quiet),
        }))
    })
}

/// Frees a watcher, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_watcher_free(watcher: Option<Box<FtWatcher>>) {
    drop(watcher);
}

/// Reads the file. For each change that has settled, it once sets `*out` to a new config, or fails with
/// `FT_ERROR_CONFIG`. At all other times it sets `*out` to null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_watcher_poll(
    watcher: Option<&mut FtWatcher>,
    out: Option<&mut MaybeUninit<*mut FtConfig>>,
) -> i32 {
    guard(|| {
        let out = need(out, "out")?.write(std::ptr::null_mut());
        if let Some(saved) = need(watcher, "watcher")?.0.poll() {
            *out = Box::into_raw(Box::new(FtConfig(saved.map_err(|error| fail(FT_ERROR_CONFIG, error))?)));
        }
        Ok(())
    })
}
