#pragma once

// Profiles that other tools wrote: PyTorch's JSON trace, and Nsight Systems' SQLite export.
// docs/reference/profiles.md explains them to users.

#include <string>
#include <vector>

#include "store/copy.hpp"

namespace gpuscope::profiles {

/// Whether the file is a profile, or the folder holds profiles and no recordings. A pipe is not read.
bool is_profile(const std::string& path);

/// Reads the profiles of one job, in bounded memory. A folder stands for the profiles in it.
Result<store::Remainder> read(const std::vector<std::string>& paths, const Recording::Visitor& visit);

} // namespace gpuscope::profiles
