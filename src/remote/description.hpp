#pragma once

// All of a Sample but its readings, as one line of JSON. docs/reference/hosts.md describes the stream that carries it.

#include <optional>
#include <string>
#include <string_view>

#include "model/sample.hpp"

namespace gpuscope::remote {

inline constexpr std::size_t most_gpus = 64;
/// Of one host.
inline constexpr std::size_t most_processes = 1024;

/// Leaves out the processes past the limit, and marks their GPUs' lists as incomplete.
void limit_processes(Sample& sample);

/// Times are written as ages, because the hosts' clocks have nothing to do with ours.
std::string description_text(const Sample& sample);

/// Whatever the text is, the sample keeps the model's rules. Unknown keys are skipped. None if it is no description, or
/// past a limit. `time` is when it arrived.
std::optional<Sample> parse_description(std::string_view text, Instant time);

/// Whether it can be printed for a script to use as it is.
bool is_plain_uuid(std::string_view text);

/// The time that an age in seconds stands for.
Instant time_before(Instant time, double age);
/// Reason::unsupported for an id that only a later gpuscope has.
Reason parse_reason(std::string_view id);

} // namespace gpuscope::remote
