// A venue that logs one session, and tests it while its throttle is spent: acceptor SETTINGS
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
    FIX::Message resendRequest;
    resendRequest.getHeader().setField(FIX::MsgType(FIX::MsgType_ResendRequest));
    resendRequest.setField(FIX::BeginSeqNo(1));
    resendRequest.setField(FIX::EndSeqNo(0));
    session.send(resendRequest);
    return waitUntilLoggedOnIs(false, session);
}

} // namespace

int main(int argc, char **argv) try {
    if (argc != 2) {
        throw std::invalid_argument("usage: acceptor SETTINGS");
    }
    const FIX::SessionSettings settings(argv[1]);
    FIX::NullApplication application;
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
