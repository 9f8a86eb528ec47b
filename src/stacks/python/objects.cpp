#include "stacks/python/objects.hpp"

#include <algorithm>

#include "base/utf8.hpp"

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t most_names = 4096;
constexpr std::size_t most_remembered = 256;
constexpr std::size_t longest_bytes = 4 << 20;

/// The data of an object whose start was copied. That mostly has all of it.
std::optional<std::string> data_of(const ReadMemory& read, const Copy& object, Address address, Address data,
                                   std::size_t size) {
    std::string bytes(size, '\0');
    if (const Address offset = data - address; offset < Copy::longest && offset + size <= object.bytes().size()) {
        std::memcpy(bytes.data(), object.bytes().data() + offset, size);
    } else if (read(data, std::as_writable_bytes(std::span(bytes))) != size) {
        return std::nullopt;
    }
    return bytes;
}

} // namespace

std::optional<std::string> read_bytes_object(const ReadMemory& read, Address address) {
    const Copy object(read, address);
    const std::size_t size = object.at(Layout::object_size);
    if (object.bytes().empty() || size > longest_bytes) {
        return std::nullopt;
    }
    return data_of(read, object, address, address + Layout::bytes_data, size);
}

std::optional<std::string> read_str_object(const ReadMemory& read, const Layout& layout, Address address,
                                           std::size_t longest) {
    const Copy object(read, address, 256);
    const unsigned state = object.at<std::uint8_t>(Layout::unicode_state);
    const std::size_t width = (state >> 2U) & 7U;
    const bool is_compact = (state & 32U) != 0;
    const bool is_ascii = (state & 64U) != 0;
    if (width != 1 && width != 2 && width != 4) {
        return std::nullopt;
    }
    const Address data =
        is_compact ? address + (is_ascii ? layout.ascii_end : layout.unicode_end) : object.at(layout.unicode_end);
    auto units = data_of(read, object, address, data, std::min(object.at(Layout::object_size), longest) * width);
    if (!units || is_ascii) {
        return units;
    }
    std::string text;
    for (std::size_t offset = 0; offset < units->size(); offset += width) {
        char32_t code = 0;
        std::memcpy(&code, units->data() + offset, width);
        if (code >= 0xDC80 && code <= 0xDCFF) {
            text += static_cast<char>(code & 0xFFU);
        } else {
            append_utf8(text, code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? replacement : code);
        }
    }
    return text;
}

Address Objects::pointer_at(Address address) const {
    return read_value(read_, address).value_or(0) & ~value_tags;
}

std::string_view Objects::type_of(Address object) {
    const Address type = pointer_at(object + Layout::object_type);
    const auto [known, is_new] = type_names_.try_emplace(type);
    if (is_new) {
        constexpr std::size_t longest = 64;
        const Copy name(read_, read_value(read_, type + Layout::type_name).value_or(0), longest);
        known->second.assign(
            reinterpret_cast<const char*>(name.bytes().data()),
            static_cast<std::size_t>(std::ranges::find(name.bytes(), std::byte()) - name.bytes().begin()));
    }
    return known->second;
}

std::optional<std::int64_t> Objects::integer_of(Address object) {
    if (type_of(object) != "int") {
        return std::nullopt;
    }
    // Digits have 30 bits. From 3.12, the low bits of their count hold the sign.
    const Copy number(read_, object, Layout::int_digits + word_bytes);
    const Address size = number.at(Layout::object_size);
    const Address digits = layout_.minor >= 12 ? size >> 3U : size;
    if (number.bytes().size() <= Layout::int_digits || digits > 2 || (layout_.minor >= 12 && (size & 2U) != 0)) {
        return std::nullopt;
    }
    const auto digit = [&](std::size_t at) -> std::int64_t {
        return at < digits ? number.at<std::uint32_t>(Layout::int_digits + (at * sizeof(std::uint32_t))) : 0;
    };
    return digit(0) + (digit(1) * (std::int64_t{1} << 30U));
}

std::optional<std::size_t> Objects::find_name(Address first, std::size_t count, std::size_t stride,
                                              std::string_view name) {
    const auto is_it = [&](std::size_t place) {
        const Copy text(read_, pointer_at(first + (place * stride)), layout_.ascii_end + name.size());
        return text.at(Layout::object_size) == name.size() && text.bytes().size() == layout_.ascii_end + name.size() &&
               std::ranges::equal(text.bytes().last(name.size()), std::as_bytes(std::span(name)));
    };
    count = std::min(count, most_names);
    Search& search = searches_[{first, std::string(name)}];
    if (search.place ? *search.place >= count || !is_it(*search.place) : search.count != count) {
        search = {.count = count};
        for (std::size_t place = count; place-- > 0 && !search.place;) { // A loop's variables are among the last.
            search.place = is_it(place) ? std::optional(place) : std::nullopt;
        }
    }
    return search.place;
}

// A dict's keys object has a header, a hash table, and the entries. Each entry ends with a key and a value.
Address Objects::find_item(Address keys, Address values, std::string_view name) {
    constexpr std::size_t table_size_at = 9;
    constexpr std::size_t kind_at = 10;
    const std::size_t header_bytes = layout_.minor < 11 ? 40 : 32;
    const Copy header(read_, keys, header_bytes);
    std::size_t table_bytes = std::size_t{1} << (header.at<std::uint8_t>(table_size_at) % 32U);
    std::size_t entry_words = header.at<std::uint8_t>(kind_at) == 0 ? 3 : 2;
    if (layout_.minor < 11) {
        table_bytes = header.at(word_bytes) * (header.at(word_bytes) <= 0xFF ? 1 : 2);
        entry_words = 3;
    }
    const Address first = keys + header_bytes + table_bytes + ((entry_words - 2) * word_bytes);
    const auto place = find_name(first, header.at(header_bytes - word_bytes), entry_words * word_bytes, name);
    if (!place) {
        return 0;
    }
    return values == 0 ? first + (((*place * entry_words) + 1) * word_bytes)
                       : values + ((*place + (layout_.minor >= 13 ? 1 : 0)) * word_bytes);
}

void Objects::forget_if_full() {
    if (type_names_.size() + searches_.size() > most_remembered) {
        type_names_.clear();
        searches_.clear();
    }
}

} // namespace gpuscope::stacks::python
