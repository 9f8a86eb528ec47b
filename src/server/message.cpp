#include "server/message.hpp"

#include "base/text.hpp"
#include "present/json/api_json.hpp"

namespace gpuscope::server {
namespace {

/// A '%' that begins no escape stands for itself.
std::string decoded(std::string_view text) {
    constexpr int hexadecimal = 16;
    std::string plain;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const bool may_be_escape = text[i] == '%' && i + 2 < text.size();
        const auto byte = may_be_escape ? parse_number<std::uint8_t>(text.substr(i + 1, 2), hexadecimal) : std::nullopt;
        plain += byte ? static_cast<char>(*byte) : text[i];
        i += byte ? 2U : 0U;
    }
    return plain;
}

} // namespace

Response error_response(Status status, const Failure& failure) {
    return {.status = status, .body = api::failure_json(failure) + '\n'};
}

Target Target::parse(std::string_view text) {
    Target target{.path = std::string(take_until(text, '?'))};
    for (std::string_view parameter : split(text, '&')) {
        std::string name = decoded(take_until(parameter, '='));
        target.parameters[std::move(name)] = decoded(parameter);
    }
    return target;
}

std::string_view Target::operator[](std::string_view name) const {
    const auto found = parameters.find(name);
    return found == parameters.end() ? std::string_view() : found->second;
}

Result<double> Target::number(std::string_view name, double usual, double least, double most) const {
    const std::string_view text = (*this)[name];
    if (text.empty()) {
        return usual;
    }
    if (const auto value = parse_number<double>(text); value && *value >= least && *value <= most) {
        return *value;
    }
    return fail(formatted("{}={} is not a number, or is out of range.", name, text),
                formatted("Give a number from {:g} to {:g}.", least, most));
}

} // namespace gpuscope::server
