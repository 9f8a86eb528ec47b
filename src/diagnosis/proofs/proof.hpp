#pragma once

// What a trace says of one finding is a file of this folder, with a function that is declared here and listed in
// proof.cpp. It confirms what polling has found, removes it, or adds what only a trace shows.

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/trace_proof.hpp"
#include "diagnosis/trace_thresholds.hpp"

namespace gpuscope::proofs {

using Findings = std::vector<Finding>;
using phrase::sentences;

Reading figure(const Finding& finding, std::string_view name);
std::string time_of(const TracedItem& item);
std::string count_of(const TracedItem& item);

/// The first that polling has raised, or null.
Finding* polled(Findings& found, std::string_view id);
/// Removes polling's findings of that id, if the trace is whole.
void refute(const TraceCase& at, Findings& found, std::string_view id);
/// Takes the place of polling's findings of that id, and keeps those of their figures that it lacks.
void establish(const TraceCase& at, Findings& found, Finding finding);

void cpu_spin(const TraceCase& at, Findings& found);
void imbalance(const TraceCase& at, Findings& found);
void memory_unattributed(const TraceCase& at, Findings& found);
void pageable_copies(const TraceCase& at, Findings& found);
void repeated_setup(const TraceCase& at, Findings& found);

} // namespace gpuscope::proofs
