#pragma once

// A finding is a file of this folder with one function, which is declared here and listed in rules.cpp.

#include "base/text.hpp"
#include "diagnosis/advice.hpp"
#include "diagnosis/ledger/last_minute.hpp"
#include "diagnosis/phases.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::findings {

using evidence::Card;
using evidence::Load;
using evidence::Signal;
using evidence::Trace;
using Cards = std::vector<std::size_t>;
using Findings = std::vector<Finding>;

/// A run, a step or a phase, as a rule sees it.
struct Case {
    const Setting& setting;
    const evidence::Evidence& evidence;
    // Only of a run.
    Stretches work;
    Stretches history; ///< The live monitor's reaches back beyond its window.
    const evidence::LastMinute* last_minute = nullptr;

    /// Adds the GPUs, the times and advice on the topic to what the rule has found.
    [[nodiscard]] Finding complete(Finding finding, const Cards& cards,
                                   std::optional<Topic> topic = std::nullopt) const;
    [[nodiscard]] std::string advice(Topic topic, const Cards& cards) const;
    [[nodiscard]] std::string name(std::size_t card) const { return phrase::gpus(setting, {card}); }
    /// The same, or the MIG slice if the figures of memory are of that.
    [[nodiscard]] std::string memory_name(std::size_t card) const {
        return name(card) + (setting.cards[card].memory_is_of_slice ? "'s MIG slice" : "");
    }
    /// The loads that each stand for a job: its busiest GPU's, or without a job every GPU's.
    [[nodiscard]] std::vector<std::pair<const Load*, Cards>> programs() const;
};

/// "python (PID 7) 3.0 GiB, no listed process 1.2 GiB and the driver's reserve 615 MiB".
std::string holders_text(const MemorySplit& split);

/// The Xids and losses of a card that concern the job: no harmless ones, and none of another tenant's MIG slice.
std::vector<Event> errors_on(const Case& at, const Card& card);
/// What became of the job's use of a card at one of those errors.
enum class Aftermath : std::uint8_t {
    went_on,      ///< with all its processes
    work_stopped, ///< then, and for good
    unknown,
};
Aftermath aftermath(const Case& at, const Card& card, const Event& event);
/// Whether that GPU's faults concern the job.
bool may_be_the_jobs(const Case& at, const Card& card);

// Of any span of time.
void contention(const Case& at, Findings& found);
void cpu_quota(const Case& at, Findings& found);
void cpu_spin(const Case& at, Findings& found);
void imbalance(const Case& at, Findings& found);
void memory_near_full(const Case& at, Findings& found);
void memory_unattributed(const Case& at, Findings& found);
void pageable_copies(const Case& at, Findings& found);
void pcie_degraded(const Case& at, Findings& found);
void repeated_setup(const Case& at, Findings& found);
void slow_fp64(const Case& at, Findings& found);
void stuck_clock(const Case& at, Findings& found);
void stuck_utilization(const Case& at, Findings& found);
void throttled(const Case& at, Findings& found);
// Of a run.
void gpu_error(const Case& at, Findings& found);
void gpu_unused(const Case& at, Findings& found);
void job_died(const Case& at, Findings& found);
void memory_growth(const Case& at, Findings& found);
void stalled(const Case& at, Findings& found);

/// Of a step or a phase.
Findings examine_part(const Case& at);
Findings examine_run(const Case& at);
/// Lowers those that cost little of `run_seconds` to information, and puts the worst first.
void rank(Findings& found, double run_seconds);

} // namespace gpuscope::findings
