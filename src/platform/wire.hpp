#pragma once

// Messages between gpuscope and its helper processes. Both ends are the same executable, so the
// format needs no version and plain values travel as their bytes. Any other struct travels member by
// member, unless an overload of `members` lists the ones to send.

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <boost/pfr/core.hpp>

namespace gpuscope {

/// Writes values to bytes, or reads them back.
template <bool Reads> class Archive {
public:
    Archive() = default;
    explicit Archive(std::string_view input) : input_(input) {}

    template <class... T> void operator()(T&... values) { (transfer(values), ...); }

    [[nodiscard]] std::string take_output() { return std::move(output_); }
    /// Whether the input held exactly what was read.
    [[nodiscard]] bool whole() const { return !damaged_ && input_.empty(); }

private:
    void bytes(void* data, std::size_t size) {
        if constexpr (!Reads) {
            output_.append(static_cast<const char*>(data), size);
        } else if (size > input_.size()) {
            damaged_ = true;
        } else if (size > 0) {
            std::memcpy(data, input_.data(), size);
            input_.remove_prefix(size);
        }
    }

    /// Every element takes a byte or more, which bounds what a damaged length can allocate.
    std::size_t length(std::size_t size) {
        auto count = static_cast<std::uint32_t>(size);
        bytes(&count, sizeof count);
        damaged_ = damaged_ || (Reads && count > input_.size());
        return damaged_ ? 0 : count;
    }

    template <class T> void transfer(T& value) {
        if constexpr (std::is_trivially_copyable_v<T>) {
            bytes(&value, sizeof value);
        } else if constexpr (requires { members(*this, value); }) {
            members(*this, value);
        } else {
            boost::pfr::for_each_field(value, [this](auto& member) { transfer(member); });
        }
    }

    void transfer(std::string& text) {
        text.resize(length(text.size()));
        bytes(text.data(), text.size());
    }

    template <class T> void transfer(std::vector<T>& items) {
        items.resize(length(items.size()));
        for (T& item : items) {
            transfer(item);
        }
    }

    template <class T> void transfer(std::optional<T>& item) {
        if (length(item ? 1 : 0) > 0) {
            transfer(item ? *item : item.emplace());
        }
    }

    template <class... T> void transfer(std::variant<T...>& choice) {
        auto wanted = static_cast<std::uint8_t>(choice.index());
        bytes(&wanted, 1);
        damaged_ = damaged_ || wanted >= sizeof...(T);
        std::uint8_t index = 0;
        ((index++ == wanted ? transfer(Reads ? choice.template emplace<T>() : std::get<T>(choice)) : void()), ...);
    }

    std::string_view input_;
    std::string output_;
    bool damaged_ = false;
};

template <class Message> std::string encode(Message message) {
    Archive<false> archive;
    archive(message);
    return archive.take_output();
}

template <class Message> std::optional<Message> decode(std::string_view bytes) {
    Archive<true> archive(bytes);
    Message message{};
    archive(message);
    return archive.whole() ? std::optional(std::move(message)) : std::nullopt;
}

} // namespace gpuscope
