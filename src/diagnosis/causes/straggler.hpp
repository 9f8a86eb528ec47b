#pragma once

#include "diagnosis/diagnosis.hpp"

namespace gpuscope::findings {

/// How an imbalance names its straggler, whether polling or a trace has found it.
inline std::vector<Finding::Figure> straggler_figures(const Device& device, double wait_seconds) {
    std::vector<Finding::Figure> figures{{"straggler_index", device.index_on_host()}, {"wait_seconds", wait_seconds}};
    if (!device.host.empty()) {
        figures.push_back({"straggler_number", device.index});
    }
    if (device.ranks.size() == 1) {
        figures.push_back({"straggler_rank", device.ranks.front()});
    }
    return figures;
}

} // namespace gpuscope::findings
