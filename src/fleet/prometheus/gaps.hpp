#pragma once

#include "fleet/prometheus/api.hpp"

namespace gpuscope::prometheus {

/// Notes on the hosts and GPUs that the fleet's figures leave out, so that none vanishes unnoticed.
/// `seen` has the labels of every GPU that Prometheus has known lately. `down` has the targets that it cannot scrape at
/// present, and the exporters whose driver shows no GPU.
std::vector<std::string> gap_notes(const Fleet& fleet, const SeriesList& seen, const SeriesList& down);

} // namespace gpuscope::prometheus
