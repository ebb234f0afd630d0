// Errors as exceptions, and handles that free themselves.
#ifndef FIX_THROTTLE_HANDLE_HPP
#define FIX_THROTTLE_HANDLE_HPP

#include "../fix_throttle.h"

#include <cstdint>
#include <memory>
#include <stdexcept>

namespace fix_throttle {

// Thrown for any FT_ERROR_ status. A refusal is not an error.
class Error : public std::runtime_error {
public:
    explicit Error(std::int32_t status) : std::runtime_error(ft_last_error()), status_(status) {}
    std::int32_t status() const noexcept { return status_; }

private:
    std::int32_t status_;
};

// Passes FT_OK and refusals through, and throws on errors.
inline std::int32_t check(std::int32_t status) {
    if (status < FT_OK) {
        throw Error(status);
    }
    return status;
}

template <typename T> using Handle = std::unique_ptr<T, void (*)(T *)>;

namespace detail {

// Makes a C call whose last parameter is its answer.
template <typename Answer, typename Call, typename... Arguments>
Answer ask(Call call, Arguments... arguments) {
    Answer answer{};
    check(call(arguments..., &answer));
    return answer;
}

// The base of each class that owns a C handle.
template <typename T, void (*Free)(T *)> class Owner {
public:
    // For the C calls.
    T *get() const noexcept { return handle_.get(); }

protected:
    explicit Owner(T *handle) noexcept : handle_(handle, Free) {}

private:
    Handle<T> handle_;
};

} // namespace detail
} // namespace fix_throttle

#endif
