#pragma once

#include <string>

#include "model/excerpt.hpp"
#include "stats/series_table.hpp"

namespace gpuscope {

/// The document of api/series in docs/api.md, on one line. The excerpt gives the steps and events.
std::string series_json(const series::Table& table, const Excerpt& excerpt);

} // namespace gpuscope
