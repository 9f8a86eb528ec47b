#pragma once

#include "diagnosis/ledger/last_minute.hpp"
#include "diagnosis/phases.hpp"

namespace gpuscope {

/// What there is to conclude from: for a report and for the live monitor alike.
struct Dossier {
    const Setting& setting;
    Stretches stretches; ///< of the span in question
    Stretches history;   ///< those and any before
    double seconds = 0;  ///< its length, gaps included
    const evidence::LastMinute* last_minute = nullptr;
    bool wants_phases = false;
};

Diagnosis conclude(const Dossier& dossier);

/// `seconds` is its length, and `read_seconds` the part that had readings, its own or shared with a neighbour.
StepDiagnosis conclude_step(const evidence::Evidence& evidence, const Setting& setting, double seconds,
                            double read_seconds);

/// A GPU that hangs reads as one that runs a small kernel: lowers a verdict that rests mostly on the stall's time.
void doubt(Assessment& assessment, const Finding& stall);

/// Takes a step's findings into the run's: the run's own get the step that they mostly lie in, and the rest are added.
void adopt_findings(Diagnosis& run, const std::vector<std::pair<std::string, const StepDiagnosis*>>& steps);

} // namespace gpuscope
