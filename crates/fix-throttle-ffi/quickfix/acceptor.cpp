// A venue that logs one session, and tests it while its throttle is spent and in a halt: acceptor SETTINGS
#include <fix_throttle/quickfix.hpp>
#include <quickfix/Application.h>
#include <quickfix/FileLog.h>
#include <quickfix/MessageStore.h>
#include <quickfix/Session.h>
#include <quickfix/SocketAcceptor.h>

#include <chrono>
#include <iostream>
#include <thread>

namespace {

using std::chrono::milliseconds;

bool waitUntilLoggedOnIs(bool wanted, FIX::Session &session) {
    for (int waited = 0; waited < 2000 && session.isLoggedOn() != wanted; ++waited) {
        std::this_thread::sleep_for(milliseconds(10));
    }
    return session.isLoggedOn() == wanted;
}

void askForEverything(FIX::Session &session) {
    FIX::Message resendRequest;
    resendRequest.getHeader().setField(FIX::MsgType(FIX::MsgType_ResendRequest));
    resendRequest.setField(FIX::BeginSeqNo(1));
    resendRequest.setField(FIX::EndSeqNo(0));
    session.send(resendRequest);
}

// The client's one application message in its halt is a status request.
class Venue : public FIX::NullApplication {
    void fromApp(const FIX::Message &message,
                 const FIX::SessionID &session) FIX_THROTTLE_THROWS_FIELD_NOT_FOUND override {
        if (message.getHeader().getField(FIX::FIELD::MsgType) == FIX::MsgType_OrderStatusRequest) {
            askForEverything(*FIX::Session::lookupSession(session));
        }
    }
};

bool examine(FIX::Session &session) {
    if (!waitUntilLoggedOnIs(true, session)) {
        return false;
    }
    std::this_thread::sleep_for(milliseconds(500));
    FIX::Message testRequest;
    testRequest.getHeader().setField(FIX::MsgType(FIX::MsgType_TestRequest));
    testRequest.setField(FIX::TestReqID("spent"));
    session.send(testRequest);

    std::this_thread::sleep_for(milliseconds(5500));
    askForEverything(session);
    return waitUntilLoggedOnIs(false, session);
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 2) {
        throw std::invalid_argument("usage: acceptor SETTINGS");
    }
    const FIX::SessionSettings settings(argv[1]);
    Venue application;
    FIX::MemoryStoreFactory store;
    FIX::FileLogFactory log(settings);
    FIX::SocketAcceptor acceptor(application, store, settings, log);
    acceptor.start();
    const bool finished = examine(*FIX::Session::lookupSession(*acceptor.getSessions().begin()));
    acceptor.stop();
    return finished ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << "acceptor: " << error.what() << '\n';
    return 1;
}
