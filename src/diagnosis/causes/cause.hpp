#pragma once

// A cause is one file of this folder: a function that reads a Case and raises findings, and a Cause that registers it.
// It holds no sentence. Its wording is a row of present/wording/findings.cpp. Most causes of slowness need no file:
// they are rows of the tables in knowledge/, which listed.cpp applies.

#include "diagnosis/conclude.hpp"
#include "diagnosis/lines/hotspots.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::causes {

using evidence::Card;
using evidence::Counts;
using evidence::Load;
using evidence::Signal;
using Cards = std::vector<std::size_t>;
using enum Confidence;
using enum Severity;

/// A run, a step or a phase, as a cause sees it.
struct Case {
    const Setting& setting;
    const Period& period;
    const Account& account;
    const Assessment& assessment;
    const RunEvidence* run = nullptr; ///< null for a step or a phase
    std::vector<Finding> found;

    [[nodiscard]] const evidence::Evidence& polled() const { return period.polled; }
    [[nodiscard]] const Ledger& ledger() const { return account.job.ledger; }
    [[nodiscard]] const Ledger& ledger(std::size_t card) const { return account.gpus[card].ledger; }
    /// Null unless the sums are of just this time.
    [[nodiscard]] const TraceSummary* trace() const { return period.has_own_trace ? period.trace : nullptr; }

    /// Adds a finding about those cards, for all the time of the work. It has the fact "gpu". The result lasts until
    /// the next call.
    Finding& raise(std::string_view form, Severity severity, Confidence confidence, const Cards& cards,
                   std::optional<Remedy> remedy = std::nullopt);
};

/// One constant of this type in a cause's file adds it to the diagnosis.
struct Cause {
    enum Scope : std::uint8_t { any_period, whole_run };

    Cause(std::string_view finding_id, Scope applies_to, void (*function)(Case&)) noexcept;

    std::string_view id;
    Scope scope;
    void (*find)(Case&);
    const Cause* next;
};

/// Runs every cause, and ranks what they find.
std::vector<Finding> find(Case at);
/// Lowers those that cost little of `run_seconds` to information, and puts the worst first.
void rank(std::vector<Finding>& found, double run_seconds);

} // namespace gpuscope::causes
