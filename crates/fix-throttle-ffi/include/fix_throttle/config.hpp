// Configs, the file watcher and supplied time.
#ifndef FIX_THROTTLE_CONFIG_HPP
#define FIX_THROTTLE_CONFIG_HPP

#include "handle.hpp"

#include <string>
#include <utility>

namespace fix_throttle {

class Config : public detail::Owner<FtConfig, ft_config_free> {
public:
    static Config load(const std::string &path) { return read(ft_config_load, path); }
    static Config parse(const std::string &toml) { return read(ft_config_parse, toml); }
    static Config preset(const std::string &name) { return read(ft_config_preset, name); }

    // A copy with the limits that a venue announced in tags 1610 to 1619. See ft_config_with_throttle_group.
    Config with_throttle_group(const std::string &fields, std::uint64_t unit_ns = 0) const {
        const auto *bytes = reinterpret_cast<const std::uint8_t *>(fields.data());
        return Config(
            detail::ask<FtConfig *>(ft_config_with_throttle_group, get(), bytes, fields.size(), unit_ns));
    }

private:
    friend class Watcher;
    explicit Config(FtConfig *config) noexcept : Owner(config) {}
    static Config read(std::int32_t (*call)(const char *, FtConfig **), const std::string &source) {
        return Config(detail::ask<FtConfig *>(call, source.c_str()));
    }
};

// Time supplied by the caller, for tests and backtests.
class ManualClock : public detail::Owner<FtClock, ft_clock_free> {
public:
    explicit ManualClock(std::uint64_t now_ns) : Owner(detail::ask<FtClock *>(ft_clock_new, now_ns)) {}
    // An earlier time changes nothing.
    void set(std::uint64_t now_ns) const { check(ft_clock_set(get(), now_ns)); }
    std::uint64_t now_ns() const { return detail::ask<std::uint64_t>(ft_clock_now_ns, get()); }
};

// Reports a config file's contents once they have stayed the same for quiet_ns.
class Watcher : public detail::Owner<FtWatcher, ft_watcher_free> {
public:
    Watcher(const std::string &path, std::uint64_t quiet_ns)
        : Owner(detail::ask<FtWatcher *>(ft_watcher_new, path.c_str(), quiet_ns, nullptr)) {}

    // Reads the file. For each change that has settled, it once calls saved(config), or throws why there is
    // none.
    template <typename Saved> void poll(Saved &&saved) {
        if (auto *config = detail::ask<FtConfig *>(ft_watcher_poll, get())) {
            std::forward<Saved>(saved)(Config(config));
        }
    }
};

} // namespace fix_throttle

#endif
