#include "diagnosis/rules/patterns.hpp"

#include <algorithm>

#include <fnmatch.h>

#include "base/text.hpp"

namespace gpuscope::rules {

Patterns::Patterns(std::string_view list) {
    std::ranges::transform(split(list, ' '), std::back_inserter(patterns_),
                           [](auto each) { return std::string(each); });
}

Fit Patterns::judge(std::string_view name) const {
    const std::string text(name);
    Fit fit = Fit::none;
    for (const std::string& pattern : patterns_) {
        const bool forbids = pattern.starts_with('!');
        if (fnmatch(pattern.c_str() + (forbids ? 1 : 0), text.c_str(), 0) == 0) {
            fit = std::max(fit, forbids ? Fit::forbidden : Fit::fits);
        }
    }
    return fit;
}

bool Patterns::needs_a_fit() const {
    return std::ranges::any_of(patterns_, [](const std::string& each) { return !each.starts_with('!'); });
}

std::string_view name_in_term(std::string_view term) {
    return term.substr(0, term.find_first_of("<>")).substr(term.starts_with('!') ? 1 : 0);
}

bool conditions_hold(std::string_view when, const Facts& own, const Facts& common) {
    const auto holds = [&](std::string_view term) {
        const std::string_view name = name_in_term(term);
        const fact::Value* const value = own.has(name) ? own.find(name) : common.find(name);
        const std::size_t sign = term.find_first_of("<>");
        if (sign == std::string_view::npos) {
            return (value != nullptr) != term.starts_with('!');
        }
        const auto* const number = std::get_if<Reading>(value);
        const double limit = parse_number<double>(term.substr(sign + 1)).value_or(0);
        return number != nullptr && (term[sign] == '<' ? number->value() < limit : number->value() > limit);
    };
    return std::ranges::all_of(split(when, ' '), [&](auto any) { return std::ranges::any_of(split(any, '|'), holds); });
}

} // namespace gpuscope::rules
