#pragma once

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope::doc {

/// The answer first, then the figures, then where the job ran. `name` is the input's, as the user gave it.
Document report_document(const Report& report, std::string_view name = "");

/// The run's main figures.
/// Utilisation includes the start-up, so it can seem to contradict a verdict that stands next to it.
Facts totals_of(const Report& report, bool with_utilisation);
/// That the job left GPUs unused, or that others' work is in its figures; mostly none.
std::vector<Note> gpu_warnings(const Report& report);
/// What the reader must know to read the figures rightly.
Section notes_section(const Report& report, std::string_view name);
/// How the run ended; empty if it has no end to tell of.
Cell ending_cell(const RecordingInfo& info);
/// Says that a demo was recorded on another machine; empty for any other input.
std::string demo_note(std::string_view name);

} // namespace gpuscope::doc
