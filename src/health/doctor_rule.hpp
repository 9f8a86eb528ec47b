#pragma once

#include <string>
#include <string_view>

#include "health/doctor.hpp"

namespace gpuscope {

/// What one of the doctor's rules found.
struct CheckResult {
    Outcome outcome = Outcome::ok;
    std::string detail;
    std::string remedy;
};

/// A row of one of the doctor's tables of rules.
template <class... Input> struct Rule {
    std::string_view id;
    std::string_view title;
    CheckResult (*answer)(const Input&...);

    [[nodiscard]] Check with(CheckResult found) const {
        return {id, title, found.outcome, std::move(found.detail), std::move(found.remedy)};
    }
};

} // namespace gpuscope
