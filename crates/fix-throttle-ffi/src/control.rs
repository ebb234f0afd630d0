//! Retuning a throttle from another thread.

use crate::config::FtConfig;
use crate::edge::{FT_ERROR_ARGUMENT, answer, create, fail, guard, need};
use crate::ledger::ledger_failed;
use crate::throttle::{FtThrottle, noted};
use fix_throttle::Controller;
use std::mem::MaybeUninit;

/// The single writer of a throttle's config. It can also work the kill switch.
pub struct FtController(Controller);

/// Takes the throttle's one controller, for another thread. A second call is an error until
/// `ft_controller_free` has freed the first.
#[unsafe(no_mangle)]
pub extern "C" fn ft_controller_new(
    mut throttle: Option<&mut FtThrottle>,
    out: Option<&mut MaybeUninit<*mut FtController>>,
) -> i32 {
    let status = create(out, || {
        let controller = need(throttle.as_mut(), "throttle")?.inner.controller();
        controller
            .map(FtController)
            .ok_or_else(|| fail(FT_ERROR_ARGUMENT, "the controller has been taken already"))
    });
    noted(status, throttle.as_deref())
}

/// Frees a controller, or does nothing with null. A halt stays in force.
#[unsafe(no_mangle)]
pub extern "C" fn ft_controller_free(controller: Option<Box<FtController>>) {
    drop(controller);
}

/// Hands over a whole config, which the owner applies by its next verdict. A shared limit's numbers change
/// for all sessions at once.
///
/// On a ledger it can fail with `FT_ERROR_LEDGER`, and the running config then stays: the ledger has no
/// space or is damaged, the throttle has been freed, or the config changes more than the numbers of a
/// shared limit that other sessions are using.
#[unsafe(no_mangle)]
pub extern "C" fn ft_reload(controller: Option<&mut FtController>, config: Option<&FtConfig>) -> i32 {
    guard(|| need(controller, "controller")?.0.try_reload(&need(config, "config")?.0).map_err(ledger_failed))
}

/// Sets `*out` to 1 if the owner has applied the latest config, and otherwise to 0, as after a failed reload.
#[unsafe(no_mangle)]
pub extern "C" fn ft_is_applied(
    controller: Option<&FtController>,
    out: Option<&mut MaybeUninit<i32>>,
) -> i32 {
    answer(out, || Ok(need(controller, "controller")?.0.is_applied().into()))
}

/// Turns the kill switch on: only cancels, messages that reduce risk, status requests, admin
/// messages and resends pass.
#[unsafe(no_mangle)]
pub extern "C" fn ft_halt(controller: Option<&mut FtController>) -> i32 {
    guard(|| need(controller, "controller").map(|controller| controller.0.halt()))
}

/// Lifts the kill switch.
#[unsafe(no_mangle)]
pub extern "C" fn ft_resume(controller: Option<&mut FtController>) -> i32 {
    guard(|| need(controller, "controller").map(|controller| controller.0.resume()))
}
