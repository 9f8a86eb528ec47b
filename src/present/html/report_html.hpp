#pragma once

// The page with its data inside: one file that opens offline. docs/reference/api.md has the data's form.

#include <string>

#include "diagnosis/report.hpp"
#include "model/excerpt.hpp"
#include "present/document/comparison_document.hpp"

namespace gpuscope {

struct PageRun {
    Excerpt excerpt;
    std::string name;
    const Report& report; ///< of the excerpt
};

/// The `more` sections follow those of the report.
Result<std::string> report_html(const PageRun& run, const std::vector<doc::Section>& more = {});
Result<std::string> comparison_html(Comparison comparison, const ComparedFiles& files, const PageRun& before,
                                    const PageRun& after);

} // namespace gpuscope
