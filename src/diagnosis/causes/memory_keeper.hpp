#pragma once

// The line that allocates is seldom the line that keeps, and `history.append(x)` is too quick to be sampled. So the
// line that keeps is looked for in the user's Python source.

#include <optional>
#include <set>

#include "model/stacks.hpp"

namespace gpuscope::causes {

struct Keeper {
    enum class Way : std::uint8_t { collects, sums, concatenates };

    Frame place;
    std::string name; ///< of what it adds to
    Way way = Way::collects;
};

/// The one line in the loops that these stacks ran in, which adds to something that outlives an iteration. None if
/// there is no such line, or several are equally likely.
std::optional<Keeper> find_keeper(const StackTable& table, const std::set<StackId>& stacks, bool on_host);

} // namespace gpuscope::causes
