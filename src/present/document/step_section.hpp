#pragma once

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"
#include "present/wording/line_words.hpp"

namespace gpuscope::doc {

/// A table without `--all` shows this many steps: the longest.
inline constexpr std::size_t usual_steps = 40;

/// A row for each of the report's steps, with only its name in it. All but the `most` longest are extra.
std::vector<Table::Row> step_rows(const Report& report, std::size_t most = usual_steps);

/// The figures of each step and of the whole run.
Table step_figures(const Report& report, std::size_t most = usual_steps);
/// The verdicts and figures of the steps; of a run without steps, of its phases.
Section step_section(const Report& report, const FileNames& names);
/// The time of an iteration, in the run and in those steps that have a loop of their own.
Section iteration_section(const Report& report, const FileNames& names);

} // namespace gpuscope::doc
