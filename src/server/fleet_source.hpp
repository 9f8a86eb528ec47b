#pragma once

#include "fleet/prometheus/reader.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// All that a Prometheus knows. It is asked only when a request needs it. `since` is for requests that give none.
std::unique_ptr<Source> fleet_source(prometheus::Access access, prometheus::TimeSpec since);

} // namespace gpuscope::server
