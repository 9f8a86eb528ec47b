#pragma once

#include "diagnosis/report.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// With the prompt before and after it, a report of many ranks fits a terminal of 50 lines.
inline constexpr int most_lines_for_many_ranks = 48;

/// What `report` prints. For a job of many ranks that is only one screen, unless `all` is asked for.
void write_report(TextLines& out, const Report& report, std::string_view name, bool all);

} // namespace gpuscope
