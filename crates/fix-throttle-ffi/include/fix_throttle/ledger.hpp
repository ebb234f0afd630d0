// Ledgers, and the throttles of their sessions.
#ifndef FIX_THROTTLE_LEDGER_HPP
#define FIX_THROTTLE_LEDGER_HPP

#include "throttle.hpp"

namespace fix_throttle {

// One account's state on one host, in a directory of mapped files. Linux only.
//
//     auto throttle = fix_throttle::Ledger::open("/dev/shm/deribit-main").throttle("FIX-1", config);
class Ledger : public detail::Owner<FtLedger, ft_ledger_free> {
public:
    // Creates the directory and the ledger if need be.
    static Ledger open(const std::string &directory) {
        return Ledger(detail::ask<FtLedger *>(ft_ledger_open, directory.c_str()));
    }

    // A ledger with no files, for tests and backtests.
    static Ledger in_memory(const ManualClock &clock) {
        return Ledger(detail::ask<FtLedger *>(ft_ledger_in_memory, clock.get()));
    }

    // Goes on where the session of this name stopped, and spends the shared limits together with the
    // ledger's other sessions. It may outlive this handle.
    Throttle throttle(const std::string &session, const Config &config) const {
        return Throttle(detail::ask<FtThrottle *>(ft_ledger_throttle, get(), session.c_str(), config.get()));
    }

    // Halts the whole account as an operator does: in every process, and through restarts.
    void halt(const std::string &user, const std::string &reason) const {
        check(ft_ledger_halt(get(), nullptr, user.c_str(), reason.c_str()));
    }
    void resume() const { check(ft_ledger_resume(get(), nullptr)); }

private:
    explicit Ledger(FtLedger *ledger) noexcept : Owner(ledger) {}
};

} // namespace fix_throttle

#endif
