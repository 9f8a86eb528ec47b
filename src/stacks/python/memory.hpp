#pragma once

#include <array>
#include <cstring>

#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks::python {

using Address = std::uint64_t;

/// The value at an offset in bytes that were copied, or 0 if it is not among them.
template <class T = Address> T field(std::span<const std::byte> bytes, std::size_t offset) {
    T value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset) {
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    }
    return value;
}

template <class T = Address> std::optional<T> read_value(const ReadMemory& read, Address address) {
    T value{};
    return read(address, std::as_writable_bytes(std::span(&value, 1))) == sizeof value ? std::optional(value)
                                                                                       : std::nullopt;
}

/// The start of a struct, copied with one read. It is shorter where the memory ends.
class Copy {
public:
    static constexpr std::size_t longest = 512;

    Copy(const ReadMemory& read, Address address, std::size_t size = longest)
        : size_(read(address, std::span(bytes_).first(std::min(size, longest)))) {}

    [[nodiscard]] std::span<const std::byte> bytes() const { return std::span(bytes_).first(size_); }
    template <class T = Address> [[nodiscard]] T at(std::size_t offset) const { return field<T>(bytes(), offset); }

private:
    std::array<std::byte, longest> bytes_{};
    std::size_t size_;
};

} // namespace gpuscope::stacks::python
