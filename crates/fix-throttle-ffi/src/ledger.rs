//! Ledgers, and the throttles of their sessions.

use crate::clock::FtClock;
use crate::config::FtConfig;
use crate::edge::{FT_ERROR_LEDGER, Outcome, create, fail, guard, need, optional_text, text};
use crate::throttle::FtThrottle;
use fix_throttle::{Ledger, LedgerError};
use std::ffi::c_char;
use std::mem::MaybeUninit;

/// One account's state on one host, in a directory of mapped files.
pub struct FtLedger(Ledger);

pub(crate) fn ledger_failed(error: LedgerError) -> i32 {
    fail(FT_ERROR_LEDGER, error)
}

#[cfg(target_os = "linux")]
fn open(directory: &str, clock: Option<&FtClock>) -> Outcome<Ledger> {
    match clock {
        Some(clock) => Ledger::open_with_clock(directory, &clock.0).map_err(ledger_failed),
        None => Ledger::open(directory).map_err(ledger_failed),
    }
}

#[cfg(not(target_os = "linux"))]
fn open(directory: &str, _: Option<&FtClock>) -> Outcome<Ledger> {
    Err(fail(FT_ERROR_LEDGER, format_args!("{directory}: a ledger needs Linux")))
}

/// Opens the ledger in a directory, and creates both if need be. It fails on any system but Linux.
///
/// A directory in memory, such as one under `/dev/shm`, survives any crash of a process. One on a disk
/// also survives a reboot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_ledger_open(
    directory: *const c_char,
    out: Option<&mut MaybeUninit<*mut FtLedger>>,
) -> i32 {
    // SAFETY: the header's contract.
    unsafe { ft_ledger_open_with_clock(directory, None, out) }
}

/// `ft_ledger_open` on supplied time, or with a null `clock` on the machine's. Supplied time must have the same
/// origin whenever the ledger is opened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_ledger_open_with_clock(
    directory: *const c_char,
    clock: Option<&FtClock>,
    out: Option<&mut MaybeUninit<*mut FtLedger>>,
) -> i32 {
    // SAFETY: the header's contract.
    create(out, || open(unsafe { text(directory, "directory") }?, clock).map(FtLedger))
}

/// Creates a ledger with no files, on supplied time, for tests and backtests.
#[unsafe(no_mangle)]
pub extern "C" fn ft_ledger_in_memory(
    clock: Option<&FtClock>,
    out: Option<&mut MaybeUninit<*mut FtLedger>>,
) -> i32 {
    create(out, || Ok(FtLedger(Ledger::in_memory(&need(clock, "clock")?.0))))
}

/// Creates the throttle of a session, which goes on where the last one of that name stopped, however
/// that stopped. It spends the limits marked `shared` together with the ledger's other sessions.
///
/// A name has one throttle at a time, until that is freed or its process ends. Open it after any
/// `fork`: a child must not use or free its parent's, and if the parent dies, the name stays taken
/// until the child execs or ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_ledger_throttle(
    ledger: Option<&FtLedger>,
    session: *const c_char,
    config: Option<&FtConfig>,
    out: Option<&mut MaybeUninit<*mut FtThrottle>>,
) -> i32 {
    create(out, || {
        // SAFETY: the header's contract.
        let session = unsafe { text(session, "session") }?;
        let opened = need(ledger, "ledger")?.0.throttle(session, &need(config, "config")?.0);
        opened.map(FtThrottle::new).map_err(ledger_failed)
    })
}

/// Halts one session as an operator does, or with a null `session` the whole account, in every process and
/// through restarts. `fix-throttle status` shows the user and the reason. No kill switch can lift it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_ledger_halt(
    ledger: Option<&FtLedger>,
    session: *const c_char,
    user: *const c_char,
    reason: *const c_char,
) -> i32 {
    guard(|| {
        // SAFETY: the header's contract.
        let (session, user, reason) =
            unsafe { (optional_text(session, "session")?, text(user, "user")?, text(reason, "reason")?) };
        need(ledger, "ledger")?.0.console().halt(session, user, reason).map_err(ledger_failed)
    })
}

/// Lifts an operator's halt of one session, and its kill switch. With a null `session`, lifts that of the account.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ft_ledger_resume(ledger: Option<&FtLedger>, session: *const c_char) -> i32 {
    guard(|| {
        // SAFETY: the header's contract.
        let session = unsafe { optional_text(session, "session") }?;
        need(ledger, "ledger")?.0.console().resume(session).map_err(ledger_failed)
    })
}

/// Frees a ledger's handle, or does nothing with null. Its throttles stay valid, and its files stay.
#[unsafe(no_mangle)]
pub extern "C" fn ft_ledger_free(ledger: Option<Box<FtLedger>>) {
    drop(ledger);
}
