// A bounded queue for messages that have to wait.
#ifndef FIX_THROTTLE_OUTBOX_HPP
#define FIX_THROTTLE_OUTBOX_HPP

#include "throttle.hpp"

#include <type_traits>
#include <vector>

namespace fix_throttle {

// Holds your items until the throttle admits them. Each comes back from poll exactly once. A throttle has
// at most one outbox in its life, and must outlive it.
//
//     fix_throttle::Batch batch(throttle);
//     for (Order order; outbox.poll(batch, order);) {
//         outbox.outcome() == FT_POLLED_RELEASED ? write(order) : report_unsent(order);
//     }
template <typename Item> class Outbox {
    static_assert(std::is_nothrow_move_assignable<Item>::value, "a move that throws would lose the item");

public:
    explicit Outbox(Throttle &throttle)
        : throttle_(throttle.get()), places_(detail::ask<std::uint32_t>(ft_outbox_open, throttle_)) {}
    Outbox(Outbox &&) noexcept = default;
    Outbox &operator=(Outbox &&) noexcept = default;

    // Returns false, and leaves item as it is, if the outbox is full. Give an order, its replaces and its
    // cancel the same number, and give later orders higher ones. A mass cancel has FT_NO_ORDER.
    bool push(const Message &message, std::uint64_t order, Item &&item) {
        std::uint32_t place = 0;
        if (check(ft_outbox_push(throttle_, message.msg_type, message.weight, message.flags, message.keys,
                                 message.key_count, order, &place)) != FT_OK) {
            return false;
        }
        places_[place] = Place{std::move(item), true};
        return true;
    }

    // Returns whether it handed an item back. Write one that is released before the batch ends.
    bool poll(Batch & /*of its throttle*/, Item &item) {
        check(ft_outbox_poll(throttle_, &polled_));
        if (polled_.outcome == FT_POLLED_WAIT) {
            return false;
        }
        item = std::move(places_[polled_.place].item);
        places_[polled_.place].is_taken = false;
        return true;
    }

    // The FT_POLLED_ value for the item that came back last.
    std::uint32_t outcome() const noexcept { return polled_.outcome; }
    // After a poll that returned false, when to poll again. FT_NEVER if the outbox is empty.
    std::uint64_t wait_ns() const noexcept { return polled_.wait_ns; }
    std::size_t size() const { return detail::ask<std::size_t>(ft_outbox_length, throttle_); }

    // Removes the queued orders, replaces and quotes for which picks(item) is true.
    template <typename Picks> void purge(Picks picks) {
        std::vector<std::uint8_t> picked;
        picked.reserve(places_.size());
        for (const Place &place : places_) {
            picked.push_back(place.is_taken && picks(place.item));
        }
        check(ft_outbox_purge(throttle_, picked.data(), picked.size()));
    }

    // Removes everything, cancels included, as after a disconnect.
    void clear() { check(ft_outbox_clear(throttle_)); }

private:
    struct Place {
        Item item;
        bool is_taken;
    };

    FtThrottle *throttle_;
    std::vector<Place> places_;
    FtPolled polled_{};
};

} // namespace fix_throttle

#endif
