#pragma once

#include "health/bandwidth.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

void write_bandwidth(TextLines& out, const Bandwidth& bandwidth);

} // namespace gpuscope
