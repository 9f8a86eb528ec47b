#include "knowledge/host_rules.hpp"
#include "knowledge/kernel_rules.hpp"
#include "knowledge/launch_rules.hpp"

namespace gpuscope::knowledge {

const std::vector<Rule>& rules() {
    static const std::vector<Rule> all = [] {
        std::vector<Rule> joined(host_rules.begin(), host_rules.end());
        joined.insert(joined.end(), launch_rules.begin(), launch_rules.end());
        joined.insert(joined.end(), kernel_rules.begin(), kernel_rules.end());
        return joined;
    }();
    return all;
}

} // namespace gpuscope::knowledge
