#pragma once

// The wording that the snapshot and the monitor share.

#include <optional>
#include <string>

#include "health/notices.hpp"
#include "model/recording.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// "0", or "0:2" for a MIG slice.
std::string device_label(int gpu_index, std::optional<int> slice);
/// "driver 580.178.04 · CUDA 13.0", as far as they are known.
std::string driver_label(const DriverInfo& driver);
/// "476/700 W".
std::string power_label(const GpuReadings& readings);

/// "Gen5 x16", or a muted "N/A".
Span link_span(Reading generation, Reading lanes);
/// "812 J", "14.2 kJ"; with "~" before an estimate.
std::string joules_text(double joules, bool estimated);
/// "exit status 0", "killed by signal 9 (Killed)", that it is incomplete, or else empty.
Span ending_text(const RecordingInfo& info);
/// Its model, without the brand.
std::string short_name(const Device& device);
/// "2 × H200 and 1 × A100", the same in whatever order they come.
std::string gpu_models_text(const std::vector<Device>& gpus);

Tone tone_of(Severity severity);
/// The value, or a muted "N/A" that names MIG where that is the reason.
Span reading_span(Reading reading, Unit unit, Tone tone = Tone::plain);

Span process_name(const Process& process);
Span process_user(const Process& process);
/// Whom it counts under in a summary by user: its JupyterHub user, or else its account. In a pod, or where that account
/// names no person (root, nobody, a bare uid), its "namespace/pod", or its container's name or id. "?" if it is not
/// visible.
std::string process_owner(const Process& process);
/// Its Slurm job, and "jupyter:alice", "namespace/pod" or "docker:name"; empty for none. A pod's name that is longer
/// than `width` loses its middle.
std::string process_placement(const Process& process, int width = 0);
/// Empty if it has none.
std::string process_rank(const Process& process);
/// Whether its PID, its command or any name of its owner contains that text, which is in lower case.
bool process_matches(const Process& process, std::string_view filter);

/// Why a process can be "not visible".
inline constexpr const char* not_visible_explanation =
    "The driver lists this PID, but it belongs to another container, /proc hides it, or it has just ended.";

} // namespace gpuscope
