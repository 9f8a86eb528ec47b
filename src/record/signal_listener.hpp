#pragma once

#include <bitset>
#include <csignal>
#include <optional>

#include "platform/helper.hpp"

namespace gpuscope::record {

/// Without "gpuscope" in it, so that `pkill gpuscope` does not end it.
inline constexpr const char* signal_listener_role = "signal-listener";

using SignalSet = std::bitset<NSIG>;

/// A signal does not say whether it was sent to us alone, or to our whole process group or cgroup, in which case the
/// job has received it already. This idle process is in the same group, and nobody signals it by its PID. So a signal
/// that it received too was sent to the group.
class SignalListener {
public:
    SignalListener();

    /// 0 if there is none.
    [[nodiscard]] int pid() const { return pid_; }
    /// The signals that it has received recently and not reported yet. None if it does not answer.
    std::optional<SignalSet> ask();

private:
    std::optional<Helper> helper_;
    int pid_ = 0;
};

[[noreturn]] void signal_listener_main();

} // namespace gpuscope::record
