#pragma once

#include <span>

#include "model/sample.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// Tables of the GPUs and their processes, and any notices. `counters` adds the columns that need two readings.
void write_snapshot(TextLines& out, const Sample& sample, bool counters);

/// One line a GPU, with the memory that each user holds on it.
void write_brief_snapshot(TextLines& out, std::span<const Sample> samples);

// Parts of a snapshot, for one host or several.
void write_counters(TextLines& out, std::span<const Sample> samples);
void write_notices(TextLines& out, std::span<const Sample> samples);

} // namespace gpuscope
