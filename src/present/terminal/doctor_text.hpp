#pragma once

#include <vector>

#include "health/doctor.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// The answer in a sentence or two, and then every check.
void write_doctor(Document& document, const std::vector<Check>& checks);

} // namespace gpuscope
