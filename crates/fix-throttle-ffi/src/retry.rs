//! The retry budget.

use crate::config::FtConfig;
use crate::edge::{FT_REFUSED_LIMIT, create, guard, need};
use fix_throttle::RetryBudget;
use std::mem::MaybeUninit;

/// Bounds retries to a share of the successes.
pub struct FtRetryBudget(RetryBudget);

/// Creates a full budget, by the config's `[retry]` table.
#[unsafe(no_mangle)]
pub extern "C" fn ft_retry_budget_new(
    config: Option<&FtConfig>,
    out: Option<&mut MaybeUninit<*mut FtRetryBudget>>,
) -> i32 {
    create(out, || Ok(FtRetryBudget(RetryBudget::new(&need(config, "config")?.0))))
}

/// Frees a budget, or does nothing with null.
#[unsafe(no_mangle)]
pub extern "C" fn ft_retry_budget_free(budget: Option<Box<FtRetryBudget>>) {
    drop(budget);
}

/// Deposits for an order that the venue accepted.
#[unsafe(no_mangle)]
pub extern "C" fn ft_record_success(budget: Option<&mut FtRetryBudget>) -> i32 {
    guard(|| need(budget, "budget").map(|budget| budget.0.record_success()))
}

/// Pays for one retry. `FT_REFUSED_LIMIT` means drop it.
#[unsafe(no_mangle)]
pub extern "C" fn ft_try_retry(budget: Option<&mut FtRetryBudget>) -> i32 {
    guard(|| need(budget, "budget")?.0.try_retry().then_some(()).ok_or(FT_REFUSED_LIMIT))
}
