// The C++ header: each guard books when its scope ends.
#undef NDEBUG
#include <cassert>
#include <fix_throttle.hpp>
#include <iostream>

namespace ft = fix_throttle;

int main() try {
    ft::Throttle throttle(ft::Config::parse("limit = [{ name = 'daily', rate = '3/d' }]"));
    FtMonitor *raw = nullptr;
    ft::check(ft_monitor_new(throttle.get(), &raw));
    const ft::Handle<FtMonitor> monitor(raw, ft_monitor_free);
    const auto booked = [&] {
        FtCounters counters{};
        ft::check(ft_counters(monitor.get(), &counters));
        return counters.admitted;
    };

    ft::Permit(throttle, {'D', 3}).give_back();
    {
        const ft::Permit permit(throttle, {'D'});
        assert(permit && booked() == 0);
    }
    {
        ft::Batch batch(throttle);
        assert(batch.admit({'D'}) && batch.admit({'F'}) && !batch.admit({'D'}) && booked() == 1);
    }
    assert(booked() == 3 && ft::Permit(throttle, {'D'}).status() == FT_REFUSED_LIMIT &&
           throttle.refusal_wait_ns() > 0);

    try {
        ft::Config::preset("nasdaq");
    } catch (const ft::Error &error) {
        assert(error.status() == FT_ERROR_CONFIG);
        std::cout << "C++ header: ok\n";
        return 0;
    }
    return 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
