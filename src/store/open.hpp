#pragma once

#include <string>

#include "base/failure.hpp"
#include "store/database.hpp"

namespace gpuscope::store {

/// Whether it is meant to be a recording, by its name or its first bytes. A pipe is not read.
bool looks_like_recording(const std::string& path);

/// What to do about a file that is cut short or damaged.
enum class Damage : std::uint8_t { refuse, salvage };

/// Opens a recording of a version that we know, and never writes to it.
Result<Database> open_database(const std::string& path, Damage damage);

/// An error met in reading, for the user.
Failure read_failure(const std::string& path, const DatabaseError& error);

} // namespace gpuscope::store
