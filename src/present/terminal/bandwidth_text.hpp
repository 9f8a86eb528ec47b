#pragma once

#include "health/bandwidth.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

void write_bandwidth(Document& document, const Bandwidth& bandwidth);

} // namespace gpuscope
