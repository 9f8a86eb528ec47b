#pragma once

// The types of the columns in the export's tables, and in those that the R and Python packages make from JSON.
// A column's name decides its type, so the type does not depend on its values or on whether it has any.

#include <string>

namespace gpuscope::exports {

/// What `gpuscope metrics --column-types` prints. docs/reference/export.md describes it.
std::string column_types_json();

} // namespace gpuscope::exports
