#pragma once

// The form of a row in the tables of causes. docs/causes.md is made from them.

#include <cstdint>
#include <string_view>

namespace gpuscope::knowledge {

/// One way in which a cause shows, and its cure.
struct Rule {
    std::string_view id; ///< of its finding
    /// Templates, as in present/wording/template.hpp.
    std::string_view title;
    std::string_view evidence;
    std::string_view fix;
};

} // namespace gpuscope::knowledge
