// Sends orders as one session of an account until its limit is spent, and prints how many: spend CONFIG
// LEDGER NAME
#include <fix_throttle.hpp>

#include <chrono>
#include <iostream>
#include <thread>

int main(int argc, char **argv) try {
    if (argc != 4) {
        throw std::invalid_argument("usage: spend CONFIG LEDGER NAME");
    }
    auto throttle =
        fix_throttle::Ledger::open(argv[2]).throttle(argv[3], fix_throttle::Config::load(argv[1]));
    int sent = 0;
    for (;;) {
        // A halt names no limit, and is waited out.
        if (!throttle.send({'D'}, [&] { ++sent; }) && !throttle.refusal_limit().empty()) {
            break;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::cout << sent << '\n';
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 2;
}
