#pragma once

// Lines of code in the documents of `report` and `compare`.

#include "diagnosis/lines/profile.hpp"
#include "present/json/json_values.hpp"

namespace gpuscope::json {

/// "inferred", "sampled" or "measured".
Json basis_json(Basis basis);
/// `file`, `line`, `function` and `code`.
Json line_json(const Frame& frame);
/// The same, or null.
Json location_json(const std::optional<Frame>& frame);
Json hotspots_json(const std::vector<Hotspot>& hotspots);
/// An array, which is empty without a profile.
Json imports_json(const Profile* profile);

} // namespace gpuscope::json
