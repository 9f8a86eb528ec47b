#pragma once

#include "cli/controller.hpp"
#include "platform/signals.hpp"

namespace gpuscope::cli {

/// Until a signal comes, the time is up, the process has ended, or the controller says so. That may be null.
void record_until_stopped(record::Recorder& recorder, const SignalQueue& signals, Instant end,
                          Controller* controller = nullptr, const std::string& marks_path = "");

} // namespace gpuscope::cli
