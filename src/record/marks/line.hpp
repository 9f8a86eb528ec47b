#pragma once

#include <optional>
#include <string>

#include "model/step.hpp"

// A line of the file that $GPUSCOPE_MARKS names, as docs/reference/recording.md describes it. The forms are a contract:
//
//     NAME
//     --begin NAME
//     --end
//     UNIX_SECONDS <tab> WRITER <tab> step|begin|end <tab> NAME

namespace gpuscope::marks {

inline constexpr const char* variable = "GPUSCOPE_MARKS";
/// In bytes. Longer names and writers are cut.
inline constexpr std::size_t longest_name = 200;

/// `line` has no line break. None if it names nothing. Without a time of its own, or with one in the future,
/// it gets that of `arrival`.
std::optional<Mark> parse_line(std::string_view line, Anchor arrival);

/// With its line break.
std::string line_of(MarkKind kind, std::string_view name, std::string_view writer, Duration unix_time);

/// The writer that stands for a process, whose steps end when it does.
std::string process_writer(int pid);
std::optional<int> pid_of_writer(std::string_view writer);

} // namespace gpuscope::marks
