#pragma once

#include <bitset>
#include <csignal>
#include <optional>

#include "platform/helper.hpp"

namespace gpuscope::job {

/// Without "gpuscope" in it, so that `pkill gpuscope` passes it by.
inline constexpr const char* witness_role = "signal-witness";

using SignalSet = std::bitset<NSIG>;

/// A signal does not say whether it was sent to us alone, or to our whole process group or cgroup, in which case
/// the job has it already. A process in our group that nobody has a reason to address can tell.
class Witness {
public:
    Witness();

    /// 0 if there is none.
    [[nodiscard]] int pid() const { return pid_; }
    /// The signals that it has had lately and not told of yet. None if it does not answer.
    std::optional<SignalSet> ask();

private:
    std::optional<Helper> helper_;
    int pid_ = 0;
};

[[noreturn]] void witness_main();

} // namespace gpuscope::job
