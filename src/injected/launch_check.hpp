#pragma once

#include "injected/record.hpp"

namespace gpuscope::injected {

/// Finds work that CUPTI lost without saying so. Each call that launched a kernel or a graph must be matched by a
/// record from the GPU with the same correlation id. Records may come in any order.
class LaunchCheck {
public:
    void add(const Record& record);
    /// Returns the times of the launches before `until` that nothing matches. All records up to then must be in.
    std::vector<Nanos> take_lost(Nanos until);

private:
    struct Launch {
        Nanos time = 0; ///< of the latest record
        bool called = false;
        bool ran = false;
    };

    std::unordered_map<std::uint32_t, Launch> launches_;
    /// Where the capture of a graph begins (1) or ends (-1). A launch that is captured does not run.
    std::multimap<Nanos, int> capture_changes_;
    int open_captures_ = 0;
};

} // namespace gpuscope::injected
