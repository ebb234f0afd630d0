// Refusals leave a QuickFIX session's heartbeats as they would be without them. No thread runs the
// session's timer here, and a stall cannot change a result.
#undef NDEBUG
#include "../quickfix/session_throttle.hpp"

#include <quickfix/Application.h>
#include <quickfix/MessageStore.h>
#include <quickfix/Responder.h>

#include <cassert>
#include <iostream>
#include <thread>

namespace {

// Both the application and the wire.
struct Client : FIX::NullApplication, FIX::Responder {
    void toAdmin(FIX::Message &message, const FIX::SessionID & /*session*/) override {
        throttle.toAdmin(message);
    }
    void toApp(FIX::Message &message, const FIX::SessionID &session) throw(FIX::DoNotSend) override {
        throttle.toApp(message, session);
    }
    bool send(const std::string &message) override {
        written += FIX::identifyType(message).getValue();
        return true;
    }
    void disconnect() override {}

    SessionThrottle throttle{
        fix_throttle::Config::parse("limit = [{ name = 'a', rate = '1/d', messages = 'order' }]")};
    std::string written; // the MsgTypes, in order
};

} // namespace

int main() try {
    Client client;
    FIX::MemoryStoreFactory store;
    const FIX::TimeRange always(FIX::UtcTimeOnly(0, 0, 0), FIX::UtcTimeOnly(0, 0, 0));
    FIX::Session session(client, store, {"FIX.4.4", "CLIENT", "VENUE"}, {}, always, 3600, nullptr);
    session.setResponder(&client);
    auto &state = dynamic_cast<FIX::SessionState &>(*session.getLog());
    state.sentLogon(true);
    state.receivedLogon(true);
    const auto order = [&] {
        FIX::Message message;
        message.getHeader().setField(FIX::MsgType("D"));
        return session.send(message);
    };

    assert(order());
    const FIX::UtcTimeStamp afterTheOrder;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    assert(!order() && state.lastSentTime() <= afterTheOrder && client.written == "D");

    state.heartBtInt(FIX::HeartBtInt(0)); // no heartbeats wanted
    assert(!order() && client.written == "D");

    state.heartBtInt(FIX::HeartBtInt(1));
    state.receivedLogon(false);
    assert(!order() && session.getExpectedSenderNum() == 2);

    state.receivedLogon(true);
    assert(!order() && client.written == "D0" && session.getExpectedSenderNum() == 3);

    state.heartBtInt(FIX::HeartBtInt(3600));
    assert(!order() && state.lastSentTime() > afterTheOrder); // the timer now runs from that heartbeat

    std::cout << "QuickFIX heartbeats: ok\n";
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
