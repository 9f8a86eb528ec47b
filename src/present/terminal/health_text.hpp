#pragma once

// The results of the checks of the hardware, for a terminal.

#include "health/bandwidth.hpp"
#include "health/doctor.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// The answer in a sentence or two, and then every check.
void write_doctor(TextLines& out, const std::vector<Check>& checks);
void write_bandwidth(TextLines& out, const Bandwidth& bandwidth);

} // namespace gpuscope
