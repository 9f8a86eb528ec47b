#pragma once

// `report --brief`: the ranked causes alone, for a CI comment or a coding agent.

#include <functional>

#include "diagnosis/report.hpp"

namespace gpuscope {

/// What a brief has room for.
struct Brief {
    std::vector<const Finding*> findings; ///< those above information: a death or a hang first, then by rank
    std::vector<const Hotspot*> lines;    ///< that no cause explains, and that cost more than any
    std::size_t findings_left_out = 0;
    std::size_t lines_left_out = 0;
    std::size_t most_text_bytes = 0;

    /// As valid UTF-8, and with an ellipsis if it is too long.
    [[nodiscard]] std::string cut(std::string_view text) const;
    /// The same, but it keeps the end.
    [[nodiscard]] std::string cut_path(std::string_view path) const;
    /// Whole or not at all, because half a piece of advice can do harm.
    [[nodiscard]] std::string whole(const std::string& advice) const;
};

/// What `write` makes of the fullest brief for which that is under 4,000 bytes.
std::string fit_brief(const Diagnosis& diagnosis, const std::function<std::string(const Brief&)>& write);

/// Plain text, whose lines are not wrapped.
std::string brief_text(const Report& report);

} // namespace gpuscope
