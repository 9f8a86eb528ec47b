#pragma once

#include <string>

#include "model/reading.hpp"

namespace gpuscope::intel {

struct CardMemory {
    Reading used_bytes;
    Reading total_bytes;
};

/// Asks the driver through the card's render node, because /sys does not give its memory. That wakes the card.
CardMemory query_memory(const std::string& render_node, bool is_xe);

} // namespace gpuscope::intel
