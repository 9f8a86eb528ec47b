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
/// Its advice is the main cause's fix, if there is one.
Answer answer_of(const Assessment& assessment, const FileNames& names = {});
/// Of the whole job, with what the verdict leaves out.
Answer answer_of(const Diagnosis& diagnosis, const FileNames& names = {});
/// The same with its costliest causes in full, and with only the lines that no cause explains.
Answer answer_with_causes(const Diagnosis& diagnosis, std::size_t most_causes, Instant start, const FileNames& names);
/// "costs 5.5 s of 6.1 s", where the second is the working time. Empty if it has no cost.
std::string cost_text(const Finding& finding, const Ledger& ledger);
/// Its place counts from `start`. With the ledger of its `run`, its cost is set against that.
FindingEntry entry_of(const Finding& finding, Instant start = {}, const FileNames& names = {},
                      const Ledger* run = nullptr);

} // namespace doc
} // namespace gpuscope
