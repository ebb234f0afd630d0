// The C++ header: each guard books when its scope ends. The argument is a directory for a new ledger.
#undef NDEBUG
#include <cassert>
#include <fix_throttle.hpp>
#include <fstream>
#include <iostream>

namespace ft = fix_throttle;

static void sessions_of_a_ledger(const std::string &directory) {
    const auto config = ft::Config::parse("limit = [{ name = 'account', rate = '2/d', shared = true }]");
    const auto open = [&](const char *session) {
        return ft::Ledger::open(directory).throttle(session, config);
    };
    assert(open("FIX-1").send({'D'}, [] {}));
    ft::Throttle restarted = open("FIX-1");
    assert(open("FIX-2").send({'D'}, [] {}) && !restarted.send({'D'}, [] {}));

    std::int32_t status = FT_OK;
    try {
        open("FIX-1");
    } catch (const ft::Error &error) {
        status = error.status();
    }
    assert(status == FT_ERROR_LEDGER);
}

static void keys_and_answers() {
    ft::Throttle throttle(ft::Config::parse("limit = [{ name = 'a', outstanding = 1, per = 55 }]"));
    const auto order = [](const char *symbol) {
        return ft::Message{'D'}.with_keys(ft::key(1, "account"), ft::key(55, symbol));
    };
    const auto goes = [&](const ft::Message &message) { return throttle.send(message, [] {}); };
    assert(goes(order("A")) && goes(order("B")) && !goes(order("C").with_keys(ft::key(55, "A"))));
    assert(throttle.refusal_wait_ns() == FT_AFTER_ANSWER);
    throttle.answered(order("A"));
    assert(goes(order("A")) && !goes(order("B")));
    throttle.disconnected();
    assert(goes(order("B")));
}

static void the_outbox_hands_each_item_back_once() {
    const ft::ManualClock clock(0);
    ft::Throttle throttle(
        ft::Config::parse("margin = '0s'\noutbox.capacity = 3\nlimit = [{ name = 'a', rate = '1/s' }]"),
        clock);
    using Item = std::unique_ptr<std::string>;
    ft::Outbox<Item> outbox(throttle);
    const auto push = [&](std::uint64_t type, std::uint64_t order, const char *name) {
        return outbox.push({type}, order, std::make_unique<std::string>(name));
    };
    const auto drain = [&] {
        std::string all;
        ft::Batch batch(throttle);
        for (Item item; outbox.poll(batch, item);) {
            all += *item + (outbox.outcome() == FT_POLLED_RELEASED ? "+" : "-");
        }
        return all;
    };
    assert(push('D', 1, "a") && push('D', 2, "b") && push('D', 3, "c") && !push('D', 4, "d") &&
           push('F', 0, "x"));
    outbox.purge([](const Item &item) { return *item == "b"; });
    assert(drain() == "x+b-" && outbox.wait_ns() == 1000000000 && outbox.size() == 2);
    clock.set(outbox.wait_ns());
    assert(drain() == "a+" && clock.now_ns() == 1000000000);
    outbox.clear();
    assert(drain() == "c-" && outbox.wait_ns() == FT_NEVER);
}

static void what_the_venue_says() {
    const ft::ManualClock clock(0);
    const auto config = ft::Config::parse("margin = '0s'\nheartbeat = '0s'\nretry = { ratio = 1, cap = 1 }\n"
                                          "limit = [{ name = 'a', rate = '5/s' }]");
    ft::Throttle throttle(config.with_throttle_group("1611=2\0011612=0\0011613=9\001"), clock);
    throttle.raise("a", 9);
    assert(!throttle.send({'D'}, [] {}) && throttle.refusal_limit() == "a" &&
           throttle.wait_ns({'D'}) == 1000000000);
    throttle.refund("a", 7);
    throttle.pause(5);
    assert(throttle.wait_ns({'D'}) == 5);
    throttle.unpause();
    assert(throttle.headroom({'D'}) == 7);

    ft::RetryBudget budget(config);
    assert(budget.try_retry() && !budget.try_retry());
    budget.record_success();
    assert(budget.try_retry());
}

static void other_threads(const std::string &path) {
    const auto ledger = ft::Ledger::in_memory(ft::ManualClock(0));
    ft::Throttle throttle =
        ledger.throttle("FIX-1", ft::Config::parse("limit = [{ name = 'a', rate = '1/d' }]"));
    ft::Controller controller(throttle);
    ft::Doorbell doorbell(throttle);
    const ft::KillSwitch kill_switch(throttle);
    assert(!doorbell.wait(0));

    std::ofstream(path) << "limit = [{ name = 'a', rate = '4/d' }, { name = 'b', rate = '2/d' }]";
    ft::Watcher watcher(path, 0);
    for (int polls = 0; polls < 2; ++polls) {
        watcher.poll([&](const ft::Config &config) { controller.reload(config); });
    }
    assert(doorbell.wait(0) && !controller.is_applied() && throttle.send({'D'}, [] {}) &&
           controller.is_applied());
    const ft::Reading reading = ft::Monitor(throttle).read();
    assert(reading.counters.admitted == 1 && reading.limits.size() == 2);
    assert(reading.limits[1].name == "b" && reading.limits[1].size == 2 && reading.limits[1].in_use == 1);

    kill_switch.halt();
    ledger.halt("risk", "a test");
    kill_switch.resume();
    assert(throttle.is_halted());
    ledger.resume();
    assert(!kill_switch.is_halted());
}

int main(int argc, char **argv) try {
    assert(argc == 2);
    sessions_of_a_ledger(argv[1]);
    keys_and_answers();
    the_outbox_hands_each_item_back_once();
    what_the_venue_says();
    other_threads(std::string(argv[1]) + ".toml");

    ft::Throttle throttle(ft::Config::parse("limit = [{ name = 'daily', rate = '5/d' }]"));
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
        std::uint64_t count = 1;
        ft::check(ft_headroom(throttle.get(), 'D', 5, 0, &count));
        assert(permit && count == 0 && booked() == 0);
    }

    int writes = 0;
    const auto write = [&] {
        assert(booked() == 1);
        ++writes;
    };
    assert(throttle.send({'D'}, write) && writes == 1 && booked() == 2);
    try {
        throttle.send({'D'}, [] { throw std::range_error("some bytes may have left"); });
    } catch (const std::range_error &) {
        ++writes;
    }
    assert(writes == 2 && booked() == 3);

    {
        ft::Batch batch(throttle);
        assert(batch.admit({'D'}) && batch.admit({'F'}) && !batch.admit({'D'}) && booked() == 3);
    }
    assert(booked() == 5 && !throttle.send({'D'}, write) && writes == 2 && throttle.refusal_wait_ns() > 0);
    {
        const ft::Permit permit(throttle, {'D'});
        assert(!permit && permit.status() == FT_REFUSED_LIMIT);
    }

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
