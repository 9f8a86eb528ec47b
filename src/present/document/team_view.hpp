#pragma once

// The tasks of a job that was recorded in several files.

#include "diagnosis/report.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// "job 123 · 8 tasks on 2 hosts".
std::string team_label(const Team& team);
/// A row for each task. Of many, those that differ, unless `all`.
void write_tasks(Document& document, const Report& report, bool all);

} // namespace gpuscope
