#pragma once

#include "fleet/waste.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope::doc {

/// What costs most now, and the GPU-hours by user and by job. Of the jobs, only the `most_jobs` that wasted most.
std::vector<Section> waste_sections(const Fleet& fleet, const waste::Summary& summary,
                                    std::size_t most_jobs = SIZE_MAX);
/// A whole fleet, for a terminal: its totals, those sections, its hosts and its events.
Document fleet_document(const Fleet& fleet, const waste::Summary& summary);

} // namespace gpuscope::doc
