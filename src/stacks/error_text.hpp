#pragma once

// Errors that exist only as text: those that a worker passes on to its parent, and those in a log.

#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks {

/// Where a worker's traceback is quoted in the error's message or cause, its frames are added to the error's, and left
/// out of the message.
python::Error with_workers_frames(python::Error error);

/// The error that the text of a log ends with: an exception of C++ for a process that has aborted, and otherwise a
/// Python traceback; or else a line that speaks of an error. Lines that are marked as another rank's are passed over.
std::optional<python::Error> last_error_in(std::string_view log, std::optional<int> rank, bool has_aborted);

} // namespace gpuscope::stacks
