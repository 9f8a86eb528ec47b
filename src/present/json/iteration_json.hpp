#pragma once

#include <cmath>

#include "diagnosis/iteration.hpp"
#include "present/json/lines_json.hpp"

namespace gpuscope::json {

inline Json iteration_json(const std::optional<Iteration>& iteration) {
    constexpr auto sources = std::to_array<std::string_view>({"marks", "kernels", "stacks", "counter"});
    if (!iteration) {
        return {};
    }
    const auto precise = [](Reading seconds) { // `number` would round to milliseconds.
        return seconds.known() ? Json(std::round(seconds.value() * 1e7) / 1e7) : Json();
    };
    return {{"seconds", precise(iteration->seconds)},
            {"count", std::llround(iteration->count)},
            {"basis", basis_json(iteration->basis)},
            {"source", sources.at(static_cast<std::size_t>(iteration->source))},
            {"spread_seconds", precise(iteration->spread_seconds)},
            {"margin_seconds", precise(iteration->margin_seconds)},
            {"name", text(iteration->name)},
            {"loop", iteration->loop ? line_json(*iteration->loop) : Json()}};
}

} // namespace gpuscope::json
