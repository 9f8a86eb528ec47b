#pragma once

// What a replay says in words about its recording.

#include <string>

#include "model/recording.hpp"
#include "present/document/text_lines.hpp"
#include "present/export/step_index.hpp"

namespace gpuscope::tui {

/// The time since the recording's start: "4:07", "3:04:07", "2d 03:04:07".
std::string offset_text(const RecordingInfo& info, Instant time);

/// The recording's facts, and its steps.
void write_recording(TextLines& out, const RecordingInfo& info, const StepIndex& steps);

} // namespace gpuscope::tui
