// A throttle for one QuickFIX session. Call its hooks from your FIX::Application.
#ifndef FIX_THROTTLE_QUICKFIX_HPP
#define FIX_THROTTLE_QUICKFIX_HPP

#include "../fix_throttle.hpp"

#include <quickfix/Exceptions.h>
#include <quickfix/Message.h>
#include <quickfix/Session.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

// The exception specifications for your toApp, and for your fromApp and fromAdmin. QuickFIX 1.15 needs
// them, and C++17, for 1.16, has none.
#if __cplusplus >= 201703L
#define FIX_THROTTLE_THROWS_DO_NOT_SEND
#define FIX_THROTTLE_THROWS_FIELD_NOT_FOUND
#else
#define FIX_THROTTLE_THROWS_DO_NOT_SEND throw(FIX::DoNotSend)
#define FIX_THROTTLE_THROWS_FIELD_NOT_FOUND throw(FIX::FieldNotFound)
#endif

namespace fix_throttle {

class SessionThrottle {
public:
    // Told of each stored message that a halt keeps from being sent again. The venue gets a gap fill in
    // its place. It runs in the middle of the resend, under QuickFIX's session mutex: note the message
    // and return, without sending or throwing.
    using OnWithheld = std::function<void(const FIX::Message &)>;

    // Goes on where the session of this name stopped, and spends the shared limits together with the
    // ledger's other sessions. The ledger's handle need not outlive it.
    SessionThrottle(const Ledger &ledger, const std::string &session, const Config &config,
                    OnWithheld onWithheld = nullptr)
        : throttle_(ledger.throttle(session, config)), onWithheld_(std::move(onWithheld)) {}

    // With no ledger: it starts afresh, and shares no limit with another.
    explicit SessionThrottle(const Config &config, OnWithheld onWithheld = nullptr)
        : throttle_(config), onWithheld_(std::move(onWithheld)) {}

    // Call from toApp. QuickFIX spends no sequence number on a message refused there. A resend waits here
    // for room, but a whole replay for no longer than the config's heartbeat.
    //
    // flags may be FT_REDUCES_RISK or FT_MASS_CANCEL. Resends come through toApp too, so work the flags
    // out from the message's own fields.
    void toApp(const FIX::Message &message, const FIX::SessionID &id, std::uint32_t flags = 0) {
        FIX::Session &session = *FIX::Session::lookupSession(id);
        const FIX::Header &header = message.getHeader();
        // An application can set PossDupFlag on a new message, which must not pass every limit.
        FIX::MsgSeqNum number;
        if (isResend(message) && header.getFieldIfSet(number) &&
            number.getValue() < session.getExpectedSenderNum()) {
            if (admit(message, flags | FT_RESEND) != FT_OK) {
                session.getLog()->onEvent("The throttle withheld the resend of message " +
                                          header.getField(FIX::FIELD::MsgSeqNum));
                if (onWithheld_) {
                    onWithheld_(message);
                }
                throw FIX::DoNotSend();
            }
            return;
        }
        // While logged off, QuickFIX would store the message and report it sent. It would then write it
        // only if the venue asked for a resend, in one burst with all the others.
        if (!session.isLoggedOn() || admit(message, flags) != FT_OK) {
            keepHeartbeatsFlowing(session);
            throw FIX::DoNotSend();
        }
    }

    // Call from toAdmin. Admin messages always pass, and count where the config says so.
    void toAdmin(const FIX::Message &message) { admit(message, isResend(message) ? FT_RESEND : 0); }

    // Call from fromApp and fromAdmin. The first reply that names a message's ClOrdID, QuoteID or
    // MsgSeqNum frees its outstanding units. Any message shows that the session is out of its last replay.
    void received(const FIX::Message &reply) {
        const std::lock_guard<std::mutex> lock(mutex_);
        withBytesIfNeeded(reply, [&](const std::uint8_t *bytes, std::size_t length) {
            return ft_hook_received(throttle_.get(), bytes, length);
        });
    }

    // For a limit with `outstanding`, call from onLogout: no more answers will come. Each Logon does it too.
    void onLogout() {
        const std::lock_guard<std::mutex> lock(mutex_);
        throttle_.disconnected();
    }

    // QuickFIX has no hook after the write. Keep one of these alive around your call that sends, and
    // the message is booked after it returns. Without one it is booked in the hook, just before.
    class Sending {
    public:
        explicit Sending(SessionThrottle &owner) : owner_(owner) {
            const std::lock_guard<std::mutex> lock(owner_.mutex_);
            owner_.senders_.push_back(thread_);
        }
        ~Sending() {
            const std::lock_guard<std::mutex> lock(owner_.mutex_);
            owner_.senders_.erase(std::find(owner_.senders_.begin(), owner_.senders_.end(), thread_));
            if (owner_.lastAdmitter_ == thread_) {
                ft_book(owner_.throttle_.get());
            }
        }
        Sending(const Sending &) = delete;
        Sending &operator=(const Sending &) = delete;

    private:
        SessionThrottle &owner_;
        const std::thread::id thread_ = std::this_thread::get_id();
    };

    // Calls use(throttle) while no hook can run, and returns its result. It serves to pause the throttle,
    // say, or to make a KillSwitch, a Controller or a Monitor. It must not call QuickFIX.
    template <typename Use> auto with(Use &&use) {
        const std::lock_guard<std::mutex> lock(mutex_);
        return std::forward<Use>(use)(throttle_);
    }

private:
    static bool isResend(const FIX::Message &message) {
        const FIX::Header &header = message.getHeader();
        return header.isSetField(FIX::FIELD::PossDupFlag) && header.getField(FIX::FIELD::PossDupFlag) == "Y";
    }

    template <typename Call> static std::int32_t withBytesIfNeeded(const FIX::Message &message, Call call) {
        const std::int32_t status = call(nullptr, 0);
        if (status != FT_NEEDS_BYTES) {
            return status;
        }
        const std::string encoded = message.toString();
        return call(reinterpret_cast<const std::uint8_t *>(encoded.data()), encoded.size());
    }

    std::int32_t admit(const FIX::Message &message, std::uint32_t flags) {
        const std::uint64_t type = ft_msg_type(message.getHeader().getField(FIX::FIELD::MsgType).c_str());
        std::unique_lock<std::mutex> lock(mutex_);
        // QuickFIX holds its session mutex from the hook to the write, so every earlier message has been
        // written.
        ft_book(throttle_.get());
        const auto decide = [&](const std::uint8_t *bytes, std::size_t length) {
            return ft_hook_admit(throttle_.get(), type, flags, bytes, length);
        };
        std::int32_t status = FT_OK;
        while ((status = withBytesIfNeeded(message, decide)) == FT_RESEND_LATER) {
            std::uint64_t waitNs = 0;
            ft_hook_wait_ns(throttle_.get(), &waitNs);
            lock.unlock();
            std::this_thread::sleep_for(std::chrono::nanoseconds(waitNs));
            lock.lock();
        }
        if (status == FT_OK) {
            lastPassed_ = thisSecond();
            lastAdmitter_ = std::this_thread::get_id();
            const bool booksLater = std::count(senders_.begin(), senders_.end(), lastAdmitter_) > 0;
            booksLater ? ft_begin_batch(throttle_.get()) : ft_book(throttle_.get());
        }
        return status;
    }

    // QuickFIX restarts its heartbeat timer before it calls toApp, so refusals would silence the session.
    // This sets the timer back. It also sends a heartbeat that is due, because under a flood QuickFIX's
    // own thread can keep finding the timer just restarted.
    void keepHeartbeatsFlowing(FIX::Session &session) const {
        auto &state = dynamic_cast<FIX::SessionState &>(*session.getLog());
        state.lastSentTime(FIX::UtcTimeStamp(lastPassed_));
        // This is SessionState::needHeartbeat, whose parameters differ between versions.
        const bool due = thisSecond() - lastPassed_ >= state.heartBtInt() && state.testRequest() == 0;
        if (session.isLoggedOn() && state.heartBtInt() != 0 && due) {
            FIX::Message heartbeat;
            heartbeat.getHeader().setField(FIX::MsgType(FIX::MsgType_Heartbeat));
            session.send(heartbeat);
        }
    }

    static std::time_t thisSecond() {
        return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    }

    // The hooks run under QuickFIX's session mutex, but Sending does not. This one is never held while
    // QuickFIX's session is called, so the two cannot deadlock.
    std::mutex mutex_;
    Throttle throttle_;
    OnWithheld onWithheld_;
    // The threads that have a Sending, and the one whose message was admitted last.
    std::vector<std::thread::id> senders_;
    std::thread::id lastAdmitter_;
    // Only the hooks use it, so QuickFIX's session mutex guards it.
    std::time_t lastPassed_ = thisSecond();
};

} // namespace fix_throttle

#endif
