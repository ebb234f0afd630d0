// fix-throttle for C++14 and later. The QuickFIX adapter is apart, in <fix_throttle/quickfix.hpp>.
#ifndef FIX_THROTTLE_HPP
#define FIX_THROTTLE_HPP

#include "fix_throttle/config.hpp"
#include "fix_throttle/control.hpp"
#include "fix_throttle/ledger.hpp"
#include "fix_throttle/outbox.hpp"
#include "fix_throttle/retry.hpp"
#include "fix_throttle/throttle.hpp"

#endif
