#pragma once

#include <string>

#include "views/comparison_text.hpp"

namespace gpuscope {

std::string comparison_json(const Comparison& comparison, const ComparedFiles& files);

} // namespace gpuscope
