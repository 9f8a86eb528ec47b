#pragma once

// Verdicts and findings as blocks: for reports, comparisons, the monitor and the live page.

#include "diagnosis/diagnosis.hpp"
#include "present/document/blocks.hpp"
#include "present/wording/line_words.hpp"

namespace gpuscope {

Tone severity_tone(Severity severity);

namespace doc {

/// The verdict's id, with a question mark if it is only possible.
Cell verdict_cell(const Assessment& assessment);
Answer answer_of(const Assessment& assessment, const FileNames& names = {});
/// Of the whole job, with what the verdict leaves out.
Answer answer_of(const Diagnosis& diagnosis, const FileNames& names = {});
/// Its place counts from `start`.
FindingEntry entry_of(const Finding& finding, Instant start = {}, const FileNames& names = {});

} // namespace doc
} // namespace gpuscope
