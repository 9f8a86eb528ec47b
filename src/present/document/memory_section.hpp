#pragma once

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope::doc {

/// Who held each GPU's memory when it was fullest, and how much each step needed.
Section memory_section(const Report& report);

} // namespace gpuscope::doc
