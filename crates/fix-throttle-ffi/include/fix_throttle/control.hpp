// Handles for other threads. Make them on the throttle's thread. Each may outlive the throttle.
#ifndef FIX_THROTTLE_CONTROL_HPP
#define FIX_THROTTLE_CONTROL_HPP

#include "throttle.hpp"

#include <vector>

namespace fix_throttle {

// The single writer of a throttle's config, for one thread at a time.
class Controller : public detail::Owner<FtController, ft_controller_free> {
public:
    explicit Controller(Throttle &throttle)
        : Owner(detail::ask<FtController *>(ft_controller_new, throttle.get())) {}
    // The throttle applies it by its next verdict. If this throws, the running config stays.
    void reload(const Config &config) { check(ft_reload(get(), config.get())); }
    bool is_applied() const { return detail::ask<std::int32_t>(ft_is_applied, get()) != 0; }
};

// Any threads may use one at once.
class KillSwitch : public detail::Owner<FtKillSwitch, ft_kill_switch_free> {
public:
    explicit KillSwitch(const Throttle &throttle)
        : Owner(detail::ask<FtKillSwitch *>(ft_kill_switch_new, throttle.get())) {}
    // Every later verdict refuses whatever may add risk.
    void halt() const { check(ft_kill_switch_halt(get())); }
    void resume() const { check(ft_kill_switch_resume(get())); }
    bool is_halted() const { return detail::ask<std::int32_t>(ft_kill_switch_is_halted, get()) != 0; }
};

// Tells of each halt, resume and reload, for one thread at a time.
class Doorbell : public detail::Owner<FtDoorbell, ft_doorbell_free> {
public:
    explicit Doorbell(const Throttle &throttle)
        : Owner(detail::ask<FtDoorbell *>(ft_doorbell_new, throttle.get())) {}
    // Sleeps for most_ns, or until it rings. Returns whether it has rung since the last call.
    bool wait(std::uint64_t most_ns) {
        return detail::ask<std::int32_t>(ft_doorbell_wait, get(), most_ns) != 0;
    }
};

struct LimitUse : FtLimitUse {
    std::string name;
};

struct Reading {
    FtCounters counters;
    std::vector<LimitUse> limits;
};

// Any threads may use one at once, and the throttle's owner never waits for it.
class Monitor : public detail::Owner<FtMonitor, ft_monitor_free> {
public:
    explicit Monitor(const Throttle &throttle)
        : Owner(detail::ask<FtMonitor *>(ft_monitor_new, throttle.get())) {}

    Reading read() const {
        const Handle<FtReading> taken(detail::ask<FtReading *>(ft_reading_new, get()), ft_reading_free);
        Reading reading{};
        check(ft_reading_counters(taken.get(), &reading.counters, sizeof(FtCounters)));
        reading.limits.resize(reading.counters.limits);
        for (std::size_t index = 0; index < reading.limits.size(); ++index) {
            char name[FT_NAME_CAPACITY];
            check(ft_reading_limit(taken.get(), index, name, &reading.limits[index], sizeof(FtLimitUse)));
            reading.limits[index].name = name;
        }
        return reading;
    }
};

} // namespace fix_throttle

#endif
