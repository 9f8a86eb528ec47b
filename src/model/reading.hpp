#pragma once

#include <cassert>
#include <cstdint>
#include <string_view>

namespace gpuscope {

/// Why there is no value.
enum class Reason : std::uint8_t {
    none,
    not_read,
    unsupported,
    no_permission,
    mig,
    switched_off,
    failed,
    implausible,
    not_visible,
    lost,
    stale,
    asleep,
    not_recorded,
};

/// The reason's name in JSON.
std::string_view reason_id(Reason reason);
/// The reason in a few words for people.
std::string_view reason_text(Reason reason);

/// A value, or the reason why there is none. Unknown is never zero.
class Reading {
public:
    constexpr Reading() = default;
    constexpr Reading(double value) : value_(value), reason_(Reason::none) {}
    constexpr Reading(Reason reason) : reason_(reason) {}

    [[nodiscard]] constexpr bool known() const { return reason_ == Reason::none; }
    [[nodiscard]] constexpr Reason reason() const { return reason_; }
    [[nodiscard]] constexpr double value() const {
        assert(known());
        return value_;
    }
    [[nodiscard]] constexpr double value_or(double fallback) const { return known() ? value_ : fallback; }
    [[nodiscard]] constexpr Reading scaled(double factor) const { return known() ? Reading(value_ * factor) : *this; }

    constexpr bool operator==(const Reading&) const = default;

private:
    double value_ = 0;
    Reason reason_ = Reason::not_read;
};

/// Adds `part` if it is known. So the sum is unknown only while all its parts are.
inline void add_known(Reading& sum, Reading part) {
    sum = part.known() ? Reading(sum.value_or(0) + part.value()) : sum;
}

/// Adds a part that the sum cannot do without. If either is unknown, so is the sum, for the reason `otherwise`.
inline void add_required(Reading& sum, Reading part, Reason otherwise) {
    sum = sum.known() && part.known() ? Reading(sum.value() + part.value()) : otherwise;
}

/// The count that follows `key` at the start of a line, as in the kernel's files; `unsupported` if there is none.
Reading number_after(std::string_view lines, std::string_view key);

/// `part` as a percentage of `whole`, or the reason why one of them is unknown.
Reading percent_of(Reading part, Reading whole);

} // namespace gpuscope
