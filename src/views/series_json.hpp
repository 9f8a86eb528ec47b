#pragma once

#include <string>

#include "analysis/series_table.hpp"
#include "model/excerpt.hpp"

namespace gpuscope {

/// The document of api/series in docs/api.md, on one line. The excerpt gives the steps and events.
std::string series_json(const series::Table& table, const Excerpt& excerpt);

} // namespace gpuscope
