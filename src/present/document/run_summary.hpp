#pragma once

#include "diagnosis/report.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// What `run` and `record` end with, in at most `most_lines` lines: a death, the verdict, the causes with their fixes,
/// the costly lines that none explains, and then as much detail as fits. It begins with a blank line.
void write_summary(TextLines& out, const Report& report, int most_lines);

} // namespace gpuscope
