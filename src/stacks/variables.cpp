#include "stacks/variables.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/switches.hpp"
#include "model/team.hpp"
#include "stacks/python/symbols.hpp"

namespace gpuscope::stacks {

python::Address find_environment(std::string_view maps, const python::ReadMemory& read) {
    return python::Symbols(maps, read).find("environ");
}

std::optional<Variables> read_variables(python::Address environment, const python::ReadMemory& read) {
    constexpr std::size_t most_variables = 4096;
    constexpr std::size_t longest_entry = 96;
    const python::Address list = environment == 0 ? 0 : python::read_value(read, environment).value_or(0);
    Variables variables;
    for (std::size_t i = 0; list != 0 && i < most_variables; ++i) {
        const auto entry = python::read_value(read, list + (i * sizeof(python::Address)));
        if (entry.value_or(0) == 0) {
            return entry && i > 0 ? std::optional(variables) : std::nullopt;
        }
        std::array<char, longest_entry + 1> text{};
        read(*entry, std::as_writable_bytes(std::span(text).first(longest_entry)));
        std::string_view value = text.data();
        if (const std::string_view name = take_until(value, '=');
            std::ranges::count(switch_names, name) > 0 || Assignment::reads(name)) {
            variables.emplace(name, value);
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::stacks
