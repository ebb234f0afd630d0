// The retry budget.
#ifndef FIX_THROTTLE_RETRY_HPP
#define FIX_THROTTLE_RETRY_HPP

#include "config.hpp"

namespace fix_throttle {

// Bounds retries to a share of the successes, by the config's [retry] table.
class RetryBudget : public detail::Owner<FtRetryBudget, ft_retry_budget_free> {
public:
    explicit RetryBudget(const Config &config)
        : Owner(detail::ask<FtRetryBudget *>(ft_retry_budget_new, config.get())) {}
    void record_success() { check(ft_record_success(get())); }
    // Pays for one retry. False means drop it.
    bool try_retry() { return check(ft_try_retry(get())) == FT_OK; }
};

} // namespace fix_throttle

#endif
