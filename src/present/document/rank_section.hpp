#pragma once

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope::doc {

/// The job has so many tasks or GPUs that nobody would read a row for each.
bool has_many_ranks(const Report& report);

/// A row for each group of ranks that are alike: the largest group, and then those that stand out. It is empty unless
/// there are many.
Section rank_section(const Report& report);

} // namespace gpuscope::doc
