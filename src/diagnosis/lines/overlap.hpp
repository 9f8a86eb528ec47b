#pragma once

// The readings say how much of a second the GPU was busy, but not when. This works out which code it was busy beside.

#include <vector>

#include "diagnosis/lines/roles.hpp"

namespace gpuscope::lines {

/// The time that a thread spent in one place of its loop.
struct Stay {
    Role role = Role::host;
    double seconds = 0;
    double lost_seconds = 0; ///< of those, in which the GPU was idle or this place copied
};

/// Sets `lost_seconds`. The stays are in the order of the program, and the last is followed by the first again.
/// During them the GPU worked for `busy_seconds`, and copies took `copy_seconds`.
void find_lost_time(std::vector<Stay>& loop, double busy_seconds, double copy_seconds);

/// Whether the program reaches the first stack before the second.
bool comes_before(Frames one, Frames other);

} // namespace gpuscope::lines
