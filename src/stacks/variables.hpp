#pragma once

#include <map>
#include <string>

#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks {

/// The values of a process's switches and of its launcher's variables. No others are kept.
using Variables = std::map<std::string, std::string>;

/// Where a process keeps its environment; 0 if that is not found. `maps` is the text of /proc/PID/maps.
std::uint64_t find_environment(std::string_view maps, const python::ReadMemory& read);

/// As they are now, from its memory. /proc has only those that it was started with, and so lacks what a script sets in
/// `os.environ`. None if they cannot be read.
std::optional<Variables> read_variables(std::uint64_t environment, const python::ReadMemory& read);

} // namespace gpuscope::stacks
