#pragma once

// The explanations of a job's end that job_died.cpp chooses among.

#include "diagnosis/causes/cause.hpp"
#include "diagnosis/deaths/casualties.hpp"
#include "diagnosis/deaths/errors.hpp"

namespace gpuscope::causes {

struct Death {
    std::string_view form;
    Confidence confidence = possible;
    std::optional<Remedy> remedy;
    Facts facts;
    Cards cards;
    Severity severity = critical;
};

/// Of a memory. An allocation fails when it is larger than what is free, so a job can die before that is quite full.
inline constexpr double fatal_headroom = 0.15;

// For each of these, `end` is that of the process that failed first, or else of the command.

/// Of a limit of host memory or of time.
std::optional<Death> of_limit(const Case& at, const ProcessEnd& end);
std::optional<Death> of_gpu_fault(const Case& at, const ProcessEnd& end);
/// By its error, or without one by the readings.
std::optional<Death> of_full_gpu(const Case& at, const ProcessEnd& end);
/// Adds who held the memory of the fullest of those cards.
void add_holders(const Case& at, const Cards& cards, Facts& facts);

} // namespace gpuscope::causes
