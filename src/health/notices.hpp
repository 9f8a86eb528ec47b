#pragma once

#include <vector>

#include "model/notice.hpp"
#include "model/sample.hpp"

namespace gpuscope {

/// A GPU's faults, and the other notices for its row. The most serious first.
std::vector<Notice> notices(const GpuSample& gpu, const Sample& sample);

} // namespace gpuscope
