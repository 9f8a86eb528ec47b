#pragma once

#include "base/failure.hpp"
#include "model/process.hpp"

namespace gpuscope {

/// Signals exactly this process. If it has ended, nothing is sent, whoever has its PID now.
Result<void> send_signal(ProcessKey process, int signal);

} // namespace gpuscope
