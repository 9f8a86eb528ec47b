#include "stacks/switches.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "stacks/python/symbols.hpp"

namespace gpuscope::stacks {

std::optional<Switches> read_switches(std::string_view maps, const python::ReadMemory& read) {
    constexpr std::size_t most_variables = 4096;
    constexpr std::size_t longest_entry = 96;
    const python::Address symbol = python::Symbols(maps, read).find("environ");
    const python::Address list = symbol == 0 ? 0 : python::read_value(read, symbol).value_or(0);
    Switches switches;
    for (std::size_t i = 0; list != 0 && i < most_variables; ++i) {
        const auto entry = python::read_value(read, list + (i * sizeof(python::Address)));
        if (entry.value_or(0) == 0) {
            return entry && i > 0 ? std::optional(switches) : std::nullopt;
        }
        std::array<char, longest_entry + 1> text{};
        read(*entry, std::as_writable_bytes(std::span(text).first(longest_entry)));
        std::string_view value = text.data();
        if (const std::string_view name = take_until(value, '='); std::ranges::count(switch_names, name) > 0) {
            switches.emplace(name, value);
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::stacks
