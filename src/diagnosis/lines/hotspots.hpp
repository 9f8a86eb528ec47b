#pragma once

// From the blame of stacks to the lines that a report names.

#include "diagnosis/lines/costs.hpp"

namespace gpuscope::lines {

/// Those that are worth naming, the costliest first.
std::vector<Hotspot> find_hotspots(const Blame& blame, const Assessment& assessment);

/// The function of a library that has most of these costs of one line, as users write it. May be empty.
std::string library_function(const std::vector<Cost>& costs);

/// Null if there are no stacks.
std::shared_ptr<const Profile> make_profile(const Blame& blame, const Ledger& ledger);

/// The line that has most of the time of these traced calls. `names` has a space between them, or is empty for all.
std::optional<Frame> line_of_calls(const Blame& blame, TraceKind kind, std::string_view names = "");
/// The line that has most of the time of the samples in these roles.
std::optional<Frame> line_of_samples(const Blame& blame, std::initializer_list<Role> roles);
/// Of costs that lie on one line. There must be one. `telling` replaces the library function that it would name.
Hotspot hotspot_of(const StackTable& table, std::vector<Cost> costs, const std::string& telling = "");

} // namespace gpuscope::lines
