#include "model/clock_reasons.hpp"

#include "base/text.hpp"

namespace gpuscope {

std::string clock_reasons_text(std::uint64_t mask) {
    std::vector<std::string> names;
    for (const ClockReason& reason : known_clock_reasons) {
        if ((mask & reason.bit) != 0) {
            names.emplace_back(reason.text);
            mask &= ~reason.bit;
        }
    }
    if (mask != 0) {
        names.push_back(formatted("{:#x}", mask));
    }
    return names.empty() ? "nothing" : join(names, ", ");
}

} // namespace gpuscope
