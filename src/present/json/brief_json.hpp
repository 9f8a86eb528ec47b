#pragma once

#include "diagnosis/report.hpp"

namespace gpuscope {

/// `report --brief --json`. Its keys are some of those of the full report, and the numbers of what it leaves out.
std::string brief_json(const Report& report);

} // namespace gpuscope
