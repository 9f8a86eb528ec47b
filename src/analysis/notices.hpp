#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/diagnosis.hpp"
#include "model/sample.hpp"

namespace gpuscope {

/// Something about a GPU's present state that its numbers alone do not tell.
struct Notice {
    std::string_view id;
    Severity severity = Severity::info;
    std::string brief; ///< two or three words
    std::string text;
};

/// The most serious first.
std::vector<Notice> notices(const GpuSample& gpu, const Sample& sample);

} // namespace gpuscope
