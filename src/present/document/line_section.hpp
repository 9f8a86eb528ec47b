#pragma once

// Lines of code in a report.

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"
#include "present/wording/line_words.hpp"

namespace gpuscope::doc {

/// An Answer has this many lines. The report's section has the others.
inline constexpr std::size_t lines_in_answer = 3;

/// "train.py:27", which the page links to the source.
Cell place_cell(const Frame& frame, const FileNames& names);
/// The text of its line; empty if that is unknown.
Cell code_cell(const Frame& frame);
Quote quote_of(const Frame& frame, const FileNames& names);
LineEntry entry_of(const Hotspot& hotspot, const FileNames& names, bool without_gpu = false);
/// The lines that stand under a report's verdict: the costliest that no cause explains. A healthy job has none.
std::vector<const Hotspot*> lines_of_answer(const Diagnosis& diagnosis);

/// The lines that neither the answer nor a cause shows, and each step's lines.
Section line_section(const Report& report, const FileNames& names);
Section import_section(const Profile& profile);

/// "train.py:30 and 2 more": where the traced calls of that kind and name came from. Empty if that is unknown.
Cell callers_cell(const Profile& profile, TraceKind kind, std::string_view name, const FileNames& names);
/// The traced calls of one kind, summed by the line that made them.
Table calls_by_line(std::string title, const Profile& profile, TraceKind kind, const FileNames& names);

} // namespace gpuscope::doc
