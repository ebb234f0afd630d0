// Floods a venue with orders through a throttle: initiator SETTINGS THROTTLE_CONFIG LEDGER
#include <fix_throttle/quickfix.hpp>
#include <quickfix/Application.h>
#include <quickfix/MessageStore.h>
#include <quickfix/Session.h>
#include <quickfix/SocketInitiator.h>

#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>

namespace {

using fix_throttle::SessionThrottle;
using std::chrono::steady_clock;

class Trader : public FIX::NullApplication {
public:
    explicit Trader(SessionThrottle &throttle) : throttle_(throttle) {}

private:
    void toAdmin(FIX::Message &message, const FIX::SessionID & /*session*/) override {
        throttle_.toAdmin(message);
    }
    void toApp(FIX::Message &message,
               const FIX::SessionID &session) FIX_THROTTLE_THROWS_DO_NOT_SEND override {
        throttle_.toApp(message, session);
    }
    void onLogout(const FIX::SessionID & /*session*/) override { throttle_.onLogout(); }
    void fromAdmin(const FIX::Message &message,
                   const FIX::SessionID & /*session*/) FIX_THROTTLE_THROWS_FIELD_NOT_FOUND override {
        throttle_.received(message);
    }
    void fromApp(const FIX::Message &message,
                 const FIX::SessionID & /*session*/) FIX_THROTTLE_THROWS_FIELD_NOT_FOUND override {
        throttle_.received(message);
    }

    SessionThrottle &throttle_;
};

// Every one of QuickFIX's send calls passes through toApp. This takes them in turn, by order number.
bool send(SessionThrottle &throttle, const FIX::SessionID &session, const char *type, int number) {
    FIX::Message message;
    message.getHeader().setField(FIX::MsgType(type));
    message.setField(FIX::ClOrdID(std::to_string(number)));
    message.setField(FIX::Symbol("ACME"));
    message.setField(FIX::Side(FIX::Side_BUY));

    const SessionThrottle::Sending sending(throttle);
    switch (number % 3) {
    case 0:
        return FIX::Session::sendToTarget(message, session);
    case 1:
        message.setSessionID(session);
        return FIX::Session::sendToTarget(message);
    default:
        return FIX::Session::lookupSession(session)->send(message);
    }
}

void flood(SessionThrottle &throttle, const FIX::SessionID &session) {
    int sent = 0;
    int refused = 0;
    int number = 0;
    const auto end = steady_clock::now() + std::chrono::seconds(8);
    while (steady_clock::now() < end) {
        if (send(throttle, session, "D", ++number)) {
            ++sent;
            continue;
        }
        // The limit has just run out for orders. The reserve still takes cancels, so spend it too.
        if (++refused == 1) {
            while (send(throttle, session, "F", ++number)) {
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::cout << sent << " orders sent, " << refused << " refused\n";
}

// Tries orders that must never reach the venue, now or as resends.
void tryInVain(SessionThrottle &throttle, const FIX::SessionID &session) {
    for (int number = 1000000; number < 1000020; ++number) {
        send(throttle, session, "D", number);
    }
}

// The venue answers the status request by asking for everything again.
void haltWithRoomInTheLimit(SessionThrottle &throttle, const FIX::SessionID &session) {
    throttle.with([](fix_throttle::Throttle &own) { fix_throttle::KillSwitch(own).halt(); });
    std::this_thread::sleep_for(std::chrono::seconds(3));
    tryInVain(throttle, session);
    send(throttle, session, "H", 0);
    std::this_thread::sleep_for(std::chrono::seconds(1));
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 4) {
        throw std::invalid_argument("usage: initiator SETTINGS THROTTLE_CONFIG LEDGER");
    }
    const FIX::SessionSettings settings(argv[1]);
    if (settings.size() != 1) {
        throw std::invalid_argument("the settings must have one session");
    }
    const FIX::SessionID session = *settings.getSessions().begin();
    const auto config = fix_throttle::Config::load(argv[2]);
    std::atomic<int> withheld{0};
    SessionThrottle throttle(fix_throttle::Ledger::open(argv[3]), session.toString(), config,
                             [&](const FIX::Message &) { ++withheld; });
    Trader trader(throttle);
    FIX::MemoryStoreFactory store;
    FIX::SocketInitiator initiator(trader, store, settings);
    const std::unique_ptr<FIX::Initiator, void (*)(FIX::Initiator *)> running(
        &initiator, [](FIX::Initiator *own) { own->stop(); });

    tryInVain(throttle, session);
    initiator.start();
    for (int waited = 0; !FIX::Session::lookupSession(session)->isLoggedOn(); ++waited) {
        if (waited == 1000) {
            throw std::runtime_error("no logon within 10 s");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    flood(throttle, session);
    haltWithRoomInTheLimit(throttle, session);
    std::cout << withheld << " resends withheld by the halt\n";
    return 0;
} catch (const std::exception &error) {
    std::cerr << "initiator: " << error.what() << '\n';
    return 1;
}
