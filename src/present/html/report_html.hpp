#pragma once

// The page with its data inside: one file that opens offline. docs/api.md has the data's form.

#include <string>

#include "diagnosis/report.hpp"
#include "model/excerpt.hpp"

namespace gpuscope {

struct PageRun {
    Excerpt excerpt;
    std::string name;
    const Report& report; ///< of the excerpt
};

Result<std::string> report_html(const PageRun& run);
/// `comparison` is the JSON document of the two.
Result<std::string> comparison_html(std::string_view comparison, const PageRun& before, const PageRun& after);

} // namespace gpuscope
