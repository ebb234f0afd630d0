// The QuickFIX adapter inside a real FIX::Session, with no socket. No thread runs the session's timer
// here, and a stall cannot change a result.
#undef NDEBUG
#include <fix_throttle/quickfix.hpp>
#include <quickfix/Application.h>
#include <quickfix/MessageStore.h>
#include <quickfix/Responder.h>

#include <cassert>
#include <ctime>
#include <iostream>
#include <thread>
#include <utility>
#include <vector>

namespace {

using fix_throttle::SessionThrottle;
using Fields = std::vector<std::pair<int, std::string>>;

FIX::Message build(const std::string &type, const Fields &fields) {
    FIX::Message message;
    message.getHeader().setField(FIX::MsgType(type));
    for (const auto &field : fields) {
        message.setField(field.first, field.second);
    }
    return message;
}

std::string name(const FIX::Message &message) {
    return message.getHeader().getField(FIX::FIELD::MsgType) + ' ';
}

fix_throttle::Config asWritten(const std::string &config) {
    return fix_throttle::Config::parse("margin = '0s'\nheartbeat = '0s'\n" + config);
}

// Both the application and the wire of one session, which starts logged off.
struct Client : FIX::NullApplication, FIX::Responder {
    explicit Client(const std::string &config) : throttle(asWritten(config), noteWithheld()) {
        session.setResponder(this);
    }
    Client(const fix_throttle::Ledger &ledger, const std::string &sessionName, const std::string &config)
        : throttle(ledger, sessionName, asWritten(config), noteWithheld()) {
        session.setResponder(this);
    }

    SessionThrottle::OnWithheld noteWithheld() {
        return [this](const FIX::Message &message) { withheld += name(message); };
    }

    void toAdmin(FIX::Message &message, const FIX::SessionID & /*session*/) override {
        throttle.toAdmin(message);
    }
    void toApp(FIX::Message &message, const FIX::SessionID &id) FIX_THROTTLE_THROWS_DO_NOT_SEND override {
        const bool closes = message.isSetField(FIX::FIELD::PositionEffect) &&
                            message.getField(FIX::FIELD::PositionEffect) == "C";
        if (message.isSetField(FIX::FIELD::Text)) {
            message.getHeader().setField(FIX::PossDupFlag(true));
        }
        throttle.toApp(message, id, closes ? FT_REDUCES_RISK : 0);
    }
    bool send(const std::string &message) override {
        written += FIX::identifyType(message).getString() + ' ';
        return true;
    }
    void disconnect() override {}

    bool send(const std::string &type, const Fields &fields) {
        FIX::Message message = build(type, fields);
        return session.send(message);
    }
    bool order() { return send("D", {}); }

    // The MsgTypes written since the last call, each followed by a space.
    std::string takeWritten() { return std::exchange(written, {}); }

    void setLoggedOn(bool on) {
        state.sentLogon(on);
        state.receivedLogon(on);
    }

    void halt() { killSwitch.halt(); }
    void resume() { killSwitch.resume(); }

    // The venue asks for everything again. Returns what is written in reply; 4 is a gap fill.
    std::string resendAll() {
        FIX::Message request = build("2", {{FIX::FIELD::BeginSeqNo, "1"}, {FIX::FIELD::EndSeqNo, "0"}});
        const FIX::UtcTimeStamp now(std::time(nullptr));
        request.setSessionID({"FIX.4.4", "VENUE", "CLIENT"});
        request.getHeader().setField(FIX::MsgSeqNum(session.getExpectedTargetNum()));
        request.getHeader().setField(FIX::SendingTime(now));
        written.clear();
        state.lastSentTime(now);
        session.next(request, now);
        return takeWritten();
    }

    SessionThrottle throttle;
    fix_throttle::KillSwitch killSwitch =
        throttle.with([](auto &own) { return fix_throttle::KillSwitch(own); });
    std::string written;
    std::string withheld; // MsgTypes, as in written
    FIX::MemoryStoreFactory store;
    FIX::Session session {
#if __cplusplus >= 201703L // QuickFIX 1.16 takes a clock.
        FIX::UtcTimeStamp::now,
#endif
            *this, store, {"FIX.4.4", "CLIENT", "VENUE"}, {},
            {FIX::UtcTimeOnly(0, 0, 0), FIX::UtcTimeOnly(0, 0, 0)}, 3600, nullptr
    };
    FIX::SessionState &state = dynamic_cast<FIX::SessionState &>(*session.getLog());
};

void refusalsLeaveHeartbeatsAsTheyWouldBe() {
    Client client("limit = [{ name = 'a', rate = '1/d', messages = 'order' }]");
    FIX::SessionState &state = client.state;
    client.setLoggedOn(true);

    assert(client.order() && client.takeWritten() == "D ");
    const auto afterTheOrder = std::chrono::system_clock::now();
    const FIX::UtcTimeStamp itsSecond(std::chrono::system_clock::to_time_t(afterTheOrder));
    std::this_thread::sleep_for(std::chrono::seconds(1));
    assert(!client.order() && state.lastSentTime() <= itsSecond && client.written.empty());

    state.heartBtInt(FIX::HeartBtInt(0)); // no heartbeats wanted
    assert(!client.order() && client.written.empty());

    state.heartBtInt(FIX::HeartBtInt(1));
    client.setLoggedOn(false);
    assert(!client.order() && client.session.getExpectedSenderNum() == 2);

    client.setLoggedOn(true);
    state.testRequest(1); // QuickFIX sends no heartbeat while it waits for a reply
    assert(!client.order() && client.written.empty());

    state.testRequest(0);
    assert(!client.order() && client.written == "0 " && client.session.getExpectedSenderNum() == 3);

    state.heartBtInt(FIX::HeartBtInt(3600));
    assert(!client.order() && state.lastSentTime() > itsSecond); // the timer now runs from that heartbeat
}

// QuickFIX would store these, and first write them as resends, all at once.
void nothingSentWhileLoggedOffIsWrittenLater() {
    for (const bool halted : {true, false}) {
        Client client("limit = [{ name = 'a', rate = '10/100ms' }]");
        for (int tried = 0; tried < 100; ++tried) {
            assert(!client.order() && !client.send("F", {}));
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        assert(client.session.getExpectedSenderNum() == 1);
        if (halted) {
            client.halt();
        }
        client.setLoggedOn(true);
        assert(client.send("0", {}) && client.resendAll() == "4 " && client.send("F", {}));
    }
}

void aRefusalWhileLoggedOffSpendsNothing() {
    Client client("limit = [{ name = 'a', rate = '1/d' }]");
    assert(!client.order());
    client.setLoggedOn(true);
    assert(client.order() && !client.order());
}

void aHaltWithholdsTheResendsThatItWouldRefuseAsFirstSends() {
    Client client("limit = [{ name = 'a', rate = '11/d' }]\n[classes]\ncancel = ['U4']");
    client.setLoggedOn(true);
    for (const char *type : {"D", "G", "S", "F", "U6", "U4", "H"}) {
        assert(client.send(type, {}));
    }
    assert(client.send("D", {{FIX::FIELD::PositionEffect, "C"}}));
    assert(client.send("CA", {{1373, "3"}}) && client.send("CA", {{1373, "2"}}));
    assert(client.send("E", {{FIX::FIELD::NoOrders, "1"}}) && !client.order());

    client.halt();
    assert(client.resendAll() == "4 F 4 U4 H D CA 4 " && client.withheld == "D G S U6 CA E ");

    client.withheld.clear();
    client.resume();
    assert(client.resendAll() == "D G S F U6 U4 H D CA CA E " && client.withheld.empty());
}

void aStoredMessageWhoseBodyCannotBeReadIsResentByItsType() {
    Client client("limit = [{ name = 'a', rate = '9/d' }]");
    client.setLoggedOn(true);
    for (const char *type : {"Z", "i"}) {
        FIX::Message message = build(type, {{FIX::FIELD::NoQuoteEntries, "many"}});
        assert(!client.session.send(message));
        client.state.set(client.session.getExpectedSenderNum(), message.toString());
        client.state.incrNextSenderMsgSeqNum();
    }
    assert(client.resendAll() == "Z i ");
    client.halt();
    assert(client.resendAll() == "Z 4 " && client.withheld == "i ");
}

void aCancelWhoseKeysCannotBeReadGoesByItsType() {
    Client client("limit = [{ name = 'a', rate = '1/d', per = 55 }]");
    client.setLoggedOn(true);
    assert(client.send("F", {{11, "a\001b"}, {55, "A"}}) && !client.send("F", {}) &&
           client.send("F", {{55, "A"}}));
}

void aNewMessageWithPossDupFlagIsNoResend() {
    Client client("limit = [{ name = 'a', rate = '2/d' }]");
    const Fields flagged = {{FIX::FIELD::Text, "toApp sets the flag"}};
    assert(!client.send("D", flagged));
    client.setLoggedOn(true);
    assert(client.send("D", flagged) && client.send("S", flagged));
    assert(!client.send("D", flagged) && !client.send("S", flagged));
}

void aMessageIsBookedWhenItsOwnSendingEnds() {
    Client client("limit = [{ name = 'a', rate = '9/d' }]");
    client.setLoggedOn(true);
    const auto monitor = client.throttle.with([](auto &own) { return fix_throttle::Monitor(own); });
    const SessionThrottle::Sending idle(client.throttle);
    std::thread([&] {
        const SessionThrottle::Sending sending(client.throttle);
        assert(client.order() && monitor.read().counters.admitted == 0);
        std::thread([&] { const SessionThrottle::Sending other(client.throttle); }).join();
        assert(monitor.read().counters.admitted == 0);
    }).join();
    assert(monitor.read().counters.admitted == 1);
}

void aReplayWaitsForRoom() {
    Client client("limit = [{ name = 'a', rate = '2/100ms' }]");
    client.setLoggedOn(true);
    const auto start = std::chrono::steady_clock::now();
    assert(client.order() && client.order() && client.resendAll() == "D D " && client.resendAll() == "D D ");
    assert(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(200));
}

void resendsThatWouldWaitTooLongPassTheLimitAndNewOrdersWaitForThem() {
    Client client("limit = [{ name = 'a', rate = '3/d' }]");
    client.setLoggedOn(true);
    assert(client.order() && client.order() && client.resendAll() == "D D " && !client.order());
    client.session.setPersistMessages(false);
    assert(client.resendAll() == "4 ");
}

void theBodyDecidesWhatPassesAHalt() {
    Client client("limit = [{ name = 'a', rate = '99/d' }]");
    client.setLoggedOn(true);
    client.halt();
    assert(client.send("DJ", {{2428, "1"}, {2429, "3"}}) && !client.send("DJ", {{2428, "1"}, {2429, "1"}}));
    assert(client.send("S", {{134, "0"}, {135, "0"}}) && !client.send("S", {{134, "0"}, {135, "5"}}));
    assert(client.send("CA", {{1373, "1"}}) && !client.send("CA", {{1373, "2"}}));
    assert(client.send("DH", {{2329, "1"}}) && !client.send("DH", {{2329, "2"}}));
    assert(client.send("D", {{FIX::FIELD::PositionEffect, "C"}}) && !client.order());
    assert(client.resendAll() == "DJ S CA DH D ");
}

// With no data dictionary, QuickFIX sorts a stored message's fields by tag, which breaks up its groups.
void aMassQuoteWithOneLiveEntryIsWithheld() {
    Client client("limit = [{ name = 'a', rate = '99/d' }]");
    client.setLoggedOn(true);
    for (const char *secondSize : {"5", "0"}) {
        FIX::Group set(FIX::FIELD::NoQuoteSets, FIX::FIELD::QuoteSetID);
        set.setField(FIX::FIELD::QuoteSetID, "1");
        for (const char *size : {"0", secondSize}) {
            FIX::Group entry(FIX::FIELD::NoQuoteEntries, FIX::FIELD::QuoteEntryID);
            entry.setField(FIX::FIELD::QuoteEntryID, "1");
            entry.setField(FIX::FIELD::BidSize, size);
            entry.setField(FIX::FIELD::OfferSize, size);
            set.addGroup(entry);
        }
        FIX::Message quote = build("i", {});
        quote.addGroup(set);
        assert(client.session.send(quote));
    }
    client.halt();
    assert(client.resendAll() == "4 i " && client.withheld == "i ");
}

void theBodyDecidesTheCost() {
    Client client("limit = [{ name = 'a', rate = '4/d', messages = 'order' }]");
    client.setLoggedOn(true);
    assert(client.send("E", {{FIX::FIELD::NoOrders, "3"}}) && client.send("AJ", {{694, "1"}}));
    assert(!client.send("AJ", {{694, "1"}}) && client.send("AJ", {{694, "6"}}));
}

void keysComeFromTheTagsOfTheConfigInForce() {
    Client client("limit = [{ name = 'a', rate = '99/d' }]");
    client.setLoggedOn(true);
    assert(client.send("D", {{55, "A"}}));
    const auto keyed =
        asWritten("limit = [{ name = 'a', rate = '99/d' }, { name = 'b', rate = '2/d', per = 55 }]");
    client.throttle.with([&](auto &own) { fix_throttle::Controller(own).reload(keyed); });
    assert(client.send("D", {{55, "A"}}) && client.send("S", {{55, "A"}}) && !client.send("G", {{55, "A"}}));
    assert(client.send("D", {{55, "B"}}) && client.order() && client.order() && !client.order());
}

void aKeyMayBeInTheHeaderOrInAGroup() {
    Client client(
        "limit = [{ name = 'a', rate = '1/d', per = 50 }, { name = 'b', rate = '1/d', per = 448 }]");
    client.setLoggedOn(true);
    const auto send = [&](const char *trader, const char *party) {
        FIX::Message order = build("D", {});
        order.getHeader().setField(FIX::FIELD::SenderSubID, trader);
        FIX::Group parties(FIX::FIELD::NoPartyIDs, FIX::FIELD::PartyID);
        parties.setField(FIX::FIELD::PartyID, party);
        order.addGroup(parties);
        return client.session.send(order);
    };
    assert(send("T1", "P1") && !send("T1", "P2") && !send("T2", "P1") && send("T2", "P2"));
}

void theFirstReplyFreesWhatItsMessageHolds() {
    Client client("limit = [{ name = 'a', outstanding = 3, per = 55 }]");
    client.setLoggedOn(true);
    const auto reply = [&](const char *type, const Fields &fields) {
        client.throttle.received(build(type, fields));
    };
    const auto room = [&] {
        const auto order = fix_throttle::Message{'D'}.with_keys(fix_throttle::key(55, "A"));
        return client.throttle.with([&](auto &own) { return own.headroom(order); });
    };
    assert(client.send("D", {{11, "x"}, {55, "A"}}) && client.send("i", {{55, "A"}, {117, "x"}, {295, "2"}}));
    reply("8", {{11, "unknown"}});
    assert(room() == 0);
    reply("8", {{11, "x"}});
    reply("8", {{11, "x"}});
    reply("3", {{45, "1"}});
    assert(room() == 1);
    reply("b", {{117, "x"}});
    assert(room() == 3 && client.send("D", {{11, "y"}, {55, "A"}}) &&
           client.send("F", {{11, "z"}, {55, "A"}}));
    reply("3", {{45, "003"}});
    assert(room() == 2);
    reply("j", {{379, "z"}});
    assert(room() == 3);
}

void aLogonOrALogoutEndsTheWaitForAnswers() {
    Client client("limit = [{ name = 'a', outstanding = 1 }]");
    client.setLoggedOn(true);
    assert(client.send("D", {{11, "x"}}) && !client.order());
    client.throttle.onLogout();
    assert(client.order());
    client.throttle.received(build("8", {{11, "x"}}));
    assert(!client.order() && client.send("A", {}) && client.order());
}

void aLedgerKeepsTheAccountsCreditAndEachSessionsHalt(const fix_throttle::Ledger &ledger) {
    const std::string config = "limit = [{ name = 'a', rate = '3/d', messages = 'order', shared = true }]";
    {
        Client first(ledger, "FIX-1", config);
        first.setLoggedOn(true);
        assert(first.order() && first.send("F", {}));
        first.halt();
        assert(first.resendAll() == "4 F " && first.withheld == "D ");
    }
    {
        Client restarted(ledger, "FIX-1", config);
        restarted.setLoggedOn(true);
        assert(!restarted.order());
    }
    Client second(ledger, "FIX-2", config);
    second.setLoggedOn(true);
    assert(second.order() && second.order() && !second.order());
}

} // namespace

// The argument is a directory for a new ledger.
int main(int argc, char **argv) try {
    assert(argc == 2);
    aLedgerKeepsTheAccountsCreditAndEachSessionsHalt(fix_throttle::Ledger::open(argv[1]));
    refusalsLeaveHeartbeatsAsTheyWouldBe();
    nothingSentWhileLoggedOffIsWrittenLater();
    aRefusalWhileLoggedOffSpendsNothing();
    aHaltWithholdsTheResendsThatItWouldRefuseAsFirstSends();
    aStoredMessageWhoseBodyCannotBeReadIsResentByItsType();
    aCancelWhoseKeysCannotBeReadGoesByItsType();
    aNewMessageWithPossDupFlagIsNoResend();
    aMessageIsBookedWhenItsOwnSendingEnds();
    aReplayWaitsForRoom();
    resendsThatWouldWaitTooLongPassTheLimitAndNewOrdersWaitForThem();
    theBodyDecidesWhatPassesAHalt();
    aMassQuoteWithOneLiveEntryIsWithheld();
    theBodyDecidesTheCost();
    keysComeFromTheTagsOfTheConfigInForce();
    aKeyMayBeInTheHeaderOrInAGroup();
    theFirstReplyFreesWhatItsMessageHolds();
    aLogonOrALogoutEndsTheWaitForAnswers();
    std::cout << "QuickFIX adapter: ok\n";
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
