#pragma once

#include <vector>

#include "health/doctor.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// The answer in a sentence or two, and then every check.
void write_doctor(TextLines& out, const std::vector<Check>& checks);

} // namespace gpuscope
