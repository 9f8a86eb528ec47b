#pragma once

#include "diagnosis/report.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// What `run` and `record` end with, in at most `most_lines` lines: a death, the verdict, the costliest lines of
/// code and findings, and then as much detail as fits. It begins with a blank line.
void write_summary(TextLines& out, const Report& report, int most_lines);

} // namespace gpuscope
