#pragma once

// The two small languages of knowledge::Where.

#include <string>
#include <vector>

#include "diagnosis/facts.hpp"

namespace gpuscope::rules {

/// Of several names, the last in this order counts.
enum class Fit : std::uint8_t { none, fits, forbidden };

class Patterns {
public:
    explicit Patterns(std::string_view list);

    [[nodiscard]] Fit judge(std::string_view name) const;
    [[nodiscard]] bool fit(std::string_view name) const { return judge(name) == Fit::fits; }
    /// Not all of them begin with `!`.
    [[nodiscard]] bool needs_a_fit() const;

private:
    std::vector<std::string> patterns_;
};

/// The name of the fact in one term of a condition, such as `!traced` or `sm_percent>50`.
std::string_view name_in_term(std::string_view term);
/// A fact is looked for in `own` first. A comparison with an unknown number is false.
bool conditions_hold(std::string_view when, const Facts& own, const Facts& common);

} // namespace gpuscope::rules
