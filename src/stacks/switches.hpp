#pragma once

#include "model/switches.hpp"
#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks {

/// A process's switches as they are now, from its memory. /proc has only those that it was started with, and so lacks
/// what a script sets in `os.environ`. None if they cannot be read. `maps` is the text of /proc/PID/maps.
std::optional<Switches> read_switches(std::string_view maps, const python::ReadMemory& read);

} // namespace gpuscope::stacks
