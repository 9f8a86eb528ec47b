#pragma once

// A recording for other programs, as docs/reference/export.md describes. The names of tables and columns are a
// contract: add, never rename. Each format streams, so memory does not grow with the samples.

#include <span>

#include "present/export/export_output.hpp"
#include "present/export/export_tables.hpp"

namespace gpuscope::exports {

Result<void> write_csv(const Excerpt& excerpt, const Table& table, Output& output);
Result<void> write_json(const Excerpt& excerpt, std::span<const Table> tables, Output& output);
/// In Chrome's JSON trace format.
Result<void> write_perfetto(const Excerpt& excerpt, Output& output);
/// The GPU's time by stack, a line for each, as flamegraph.pl reads them. Memory grows with the different stacks.
Result<void> write_folded(const Excerpt& excerpt, Output& output);
/// The same in speedscope's format, and each thread's wall time.
Result<void> write_speedscope(const Excerpt& excerpt, Output& output);

/// What a figure shows. An empty list is the default.
struct FigureChoice {
    std::vector<std::string> panels;
    std::vector<std::string> gpus;
    bool every_reading = false; ///< in place of as many as can be seen; memory then grows with them
};
Result<void> write_figure(const Excerpt& excerpt, const FigureChoice& choice, Output& output);

} // namespace gpuscope::exports
