#pragma once

// The words for what the diagnosis concludes. verdicts.cpp and findings.cpp have every sentence, and remedies.cpp the
// advice that depends on a framework. The texts may hold users' bytes.

#include <span>

#include "diagnosis/diagnosis.hpp"

namespace gpuscope::wording {

/// A clause, such as "the GPU waits for CPU work".
std::string_view meaning(Verdict verdict);
/// A few words for a column or a legend.
std::string_view label(Use use);
std::string_view label(Category category);

/// The answer in one sentence, without its full stop.
std::string headline(const Assessment& assessment);
std::string evidence(const Assessment& assessment);
/// The same of a whole run, which may be told that it is healthy.
std::string headline(const Diagnosis& diagnosis);
std::string evidence(const Diagnosis& diagnosis);
/// "Each iteration took 26.7 ms." Empty if no loop was found.
std::string pace(const Assessment& assessment);
/// The main cause's fix. Without one, it is what the verdict alone justifies, or else how to see more. Often empty.
std::string advice(const Assessment& assessment);
/// How to see into the kernels, or to get the line of code, where the recording lacks that. Otherwise empty.
std::string how_to_see_more(const Assessment& assessment);
/// What removing the largest wait could save. Empty if that is next to nothing.
std::string gain(const Assessment& assessment);
/// Sentences on a long start-up and on time at a prompt. Mostly empty.
std::string aside(const Diagnosis& diagnosis);

/// A few words, such as "The GPU's memory is nearly full".
std::string title(const Finding& finding);
std::string evidence(const Finding& finding);
std::string advice(const Finding& finding);

/// The templates of one form of a conclusion, as template.hpp describes them.
struct Wording {
    std::string_view id; ///< of a finding; empty for a verdict
    std::string_view form;
    std::string_view title;
    std::string_view evidence;
    std::string_view advice; ///< One change. It replaces that of a finding's remedy.
};

std::span<const Wording> verdict_wordings();
std::span<const Wording> finding_wordings();

} // namespace gpuscope::wording
