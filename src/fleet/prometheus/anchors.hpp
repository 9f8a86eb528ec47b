#pragma once

// An anchor is a series that every GPU of an exporter has. The GPUs, and the times of their scrapes, are found by it.

#include <set>

#include "fleet/prometheus/api.hpp"
#include "fleet/prometheus/queries.hpp"

namespace gpuscope::prometheus {

/// A regular expression for just these texts.
std::string any_of(const std::set<std::string>& texts);
/// A matcher for dcgm-exporter's series that leaves out the GPUs among `known`.
std::string other_than(const SeriesList& known);
/// For each exporter, as few names as it takes for every GPU to have one of them.
std::vector<SeriesSpec> anchors_of(const SeriesList& surveyed);

} // namespace gpuscope::prometheus
