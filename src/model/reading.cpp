#include "model/reading.hpp"

#include <array>

#include "base/text.hpp"

namespace gpuscope {
namespace {

struct ReasonNames {
    std::string_view id;
    std::string_view text;
};

constexpr auto reason_names = std::to_array<ReasonNames>({
    {"none", ""},
    {"not_read", "not read yet"},
    {"unsupported", "unsupported"},
    {"no_permission", "no permission"},
    {"mig", "MIG"},
    {"switched_off", "GPM is off"},
    {"failed", "no answer"},
    {"implausible", "implausible"},
    {"not_visible", "not visible"},
    {"lost", "lost"},
    {"stale", "stale"},
    {"asleep", "asleep"},
    {"not_recorded", "not recorded"},
});
static_assert(reason_names.size() == static_cast<std::size_t>(Reason::not_recorded) + 1);

} // namespace

std::string_view reason_id(Reason reason) {
    return reason_names.at(static_cast<std::size_t>(reason)).id;
}

std::string_view reason_text(Reason reason) {
    return reason_names.at(static_cast<std::size_t>(reason)).text;
}

Reading number_after(std::string_view lines, std::string_view key) {
    std::string_view rest = value_of(lines, key).value_or("");
    const auto number = parse_number<std::uint64_t>(take_word(rest));
    return number ? Reading(static_cast<double>(*number)) : Reason::unsupported;
}

Reading percent_of(Reading part, Reading whole) {
    if (!part.known() || !whole.known()) {
        return part.known() ? whole : part;
    }
    return whole.value() > 0 ? Reading(100 * part.value() / whole.value()) : Reading(Reason::implausible);
}

} // namespace gpuscope
