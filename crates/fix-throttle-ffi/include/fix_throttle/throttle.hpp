// Messages, the throttle, and the guards that book: Throttle::send, a scoped permit and a scoped batch.
#ifndef FIX_THROTTLE_THROTTLE_HPP
#define FIX_THROTTLE_THROTTLE_HPP

#include "config.hpp"

#include <string>
#include <utility>

// Warns of a guard that is made and thrown away, where the language has a way to.
#if __cplusplus >= 201703L && defined(__has_cpp_attribute)
#if __has_cpp_attribute(nodiscard) >= 201907L
#define FIX_THROTTLE_KEEP [[nodiscard]]
#endif
#endif
#ifndef FIX_THROTTLE_KEEP
#define FIX_THROTTLE_KEEP
#endif

namespace fix_throttle {

// One value of one tag, for a limit with `per`. Make it once and keep it.
inline FtKey key(std::uint32_t tag, const std::string &value) {
    return detail::ask<FtKey>(ft_key, tag, value.data(), value.size());
}

struct Message {
    std::uint64_t msg_type; // 'D', or ft_msg_type("AB")
    std::uint32_t weight = 1;
    std::uint32_t flags = 0;
    std::uint32_t key_count = 0;
    FtKey keys[FT_MOST_KEYS] = {};

    // The same message with these keys, in place of any that it has.
    Message with_keys(FtKey first, FtKey second = {}) const {
        return {msg_type, weight, flags, FT_MOST_KEYS, {first, second}};
    }
};

class Throttle : public detail::Owner<FtThrottle, ft_throttle_free> {
public:
    // With no ledger: it starts afresh, and shares no limit with another. See Ledger::throttle.
    explicit Throttle(const Config &config)
        : Owner(detail::ask<FtThrottle *>(ft_throttle_new, config.get())) {}
    // The same on supplied time.
    Throttle(const Config &config, const ManualClock &clock)
        : Owner(detail::ask<FtThrottle *>(ft_throttle_new_with_clock, config.get(), clock.get())) {}
    // Takes over a handle, such as one from ft_throttle_restore.
    explicit Throttle(FtThrottle *throttle) noexcept : Owner(throttle) {}

    // Calls write() if the message may go now, and books the message afterwards, even if write throws.
    // Returns whether it called it. Not for use while a batch or a permit is open.
    //
    //     if (!throttle.send({'D'}, [&] { write(order); })) { wake_in(throttle.refusal_wait_ns()); }
    template <typename Write> bool send(Message message, Write &&write);

    // The wait that the last refusal gave, or FT_NEVER or FT_AFTER_ANSWER.
    std::uint64_t refusal_wait_ns() const { return detail::ask<std::uint64_t>(ft_refusal_wait_ns, get()); }

    // The name of the limit behind the last refusal, or empty text if it had another cause.
    std::string refusal_limit() const {
        char name[FT_NAME_CAPACITY];
        check(ft_refusal_limit(get(), name, sizeof name));
        return name;
    }

    // How long until such a message fits, or FT_NEVER or FT_AFTER_ANSWER. It spends nothing.
    std::uint64_t wait_ns(const Message &message) { return about(ft_wait_ns_keyed, message); }
    // How many such messages fit now. It spends nothing.
    std::uint64_t headroom(const Message &message) { return about(ft_headroom_keyed, message); }
    bool is_halted() { return detail::ask<std::int32_t>(ft_is_halted, get()) != 0; }

    // Frees the outstanding units of a message that the venue has answered. Pass it as it was sent, once.
    void answered(const Message &sent) {
        check(ft_answered(get(), sent.msg_type, sent.weight, sent.flags, sent.keys, sent.key_count));
    }

    // A hint that a verdict may soon be wanted. Call it when a tick arrives, before the strategy runs.
    void prefetch() const noexcept { ft_prefetch(get()); }

    // Frees all of this session's outstanding units. Call it before each logon.
    void disconnected() { check(ft_disconnected(get())); }

    // Refuses all but admin messages and resends for this long.
    void pause(std::uint64_t nanoseconds) { check(ft_pause(get(), nanoseconds)); }
    void unpause() { check(ft_unpause(get())); }

    // Hands booked units back to the limit of this name.
    void refund(const std::string &limit, std::uint64_t units, FtKey key = {}) {
        check(ft_refund_key(get(), limit.c_str(), &key, units));
    }

    // Raises the use of the limit of this name to the venue's own count.
    void raise(const std::string &limit, std::uint64_t used, FtKey key = {}) {
        check(ft_raise(get(), limit.c_str(), &key, used));
    }

private:
    template <typename Call> std::uint64_t about(Call call, const Message &message) {
        return detail::ask<std::uint64_t>(call, get(), message.msg_type, message.weight, message.flags,
                                          message.keys, message.key_count);
    }
};

// Verdicts that are booked together when the scope ends. Write their messages before it does, and
// keep one batch or permit open on a throttle at a time.
//
// A temporary guard would book before the write, so only one with a name gives a verdict.
class Batch {
public:
    FIX_THROTTLE_KEEP explicit Batch(Throttle &throttle) : throttle_(throttle.get()) {
        check(ft_begin_batch(throttle_));
    }
    ~Batch() { ft_book(throttle_); }
    Batch(const Batch &) = delete;
    Batch &operator=(const Batch &) = delete;

    bool admit(Message message) & { return verdict(message) == FT_OK; }
    bool admit(Message message) && = delete; // Give the batch a name, and keep it until after the write.

private:
    friend class Permit;
    std::int32_t verdict(Message message) {
        if (message.key_count == 0) {
            return check(ft_admit(throttle_, message.msg_type, message.weight, message.flags));
        }
        // Passing a copy's address lets a message with no keys stay in registers.
        const Message keyed = message;
        return check(ft_admit_keyed(throttle_, keyed.msg_type, keyed.weight, keyed.flags, keyed.keys,
                                    keyed.key_count));
    }

    FtThrottle *throttle_;
};

// One verdict, booked when the scope ends:
//
//     const fix_throttle::Permit permit(throttle, {'D'});
//     if (permit) { write(order); }
class Permit {
public:
    FIX_THROTTLE_KEEP Permit(Throttle &throttle, Message message)
        : batch_(throttle), status_(batch_.verdict(message)) {}

    explicit operator bool() const &noexcept { return status_ == FT_OK; }
    explicit operator bool() const && = delete; // Give the permit a name, or use Throttle::send.

    // FT_OK, or the FT_REFUSED_ cause.
    std::int32_t status() const &noexcept { return status_; }
    std::int32_t status() const && = delete; // Give the permit a name, or use Throttle::send.

    // Returns the credit, because the message was not sent.
    void give_back() { check(ft_give_back(batch_.throttle_)); }

private:
    // Outside a batch, a call such as ft_wait_ns could take the message for a forgotten one and book it.
    Batch batch_;
    std::int32_t status_;
};

template <typename Write> bool Throttle::send(Message message, Write &&write) {
    const Permit permit(*this, message);
    if (!permit) {
        return false;
    }
    std::forward<Write>(write)();
    return true;
}

} // namespace fix_throttle

#undef FIX_THROTTLE_KEEP

#endif
