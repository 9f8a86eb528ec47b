#pragma once

#include <span>
#include <vector>

#include "diagnosis/polling/observer.hpp"

namespace gpuscope {

/// What the rules know besides the evidence of a span of time.
struct Setting {
    Setting(const RecordingInfo& recording, const evidence::Observer& observer);

    const RecordingInfo& info;
    std::vector<evidence::Card> cards;
    Frameworks frameworks;        ///< of the job
    const Steps* steps = nullptr; ///< null in the live monitor
    std::vector<Event> events;
    bool live = false;
    bool starts_with_job = false; ///< The span begins with the job's start.
    bool ends_with_job = false;
    bool lacks_stacks = false; ///< The recording was searched for call stacks, and has none.

    [[nodiscard]] bool is_profile() const { return info.subject == Subject::profile; }
    /// A threshold for how long something must last. A profile is exact and often very short, so it gets lower ones.
    [[nodiscard]] double least(double seconds) const;
    /// Whether the profiler's own work may be half of these seconds of the ledger, or more.
    [[nodiscard]] bool profiler_may_explain(const Ledger& ledger, double seconds) const;
    /// The places of the cards that count.
    [[nodiscard]] std::vector<std::size_t> counted() const;
    /// Those, in groups that work for one job.
    [[nodiscard]] const std::vector<std::vector<std::size_t>>& teams() const;
    /// The group that a card is in.
    [[nodiscard]] std::vector<std::size_t> team_of(std::size_t card) const;
    /// One process drives all of these.
    [[nodiscard]] bool share_a_process(const std::vector<std::size_t>& team) const;
    [[nodiscard]] Frameworks frameworks_on(const std::vector<std::size_t>& places) const;
    /// Of those that count. If none does, it is the vendor that the job was built for, or else the machine's.
    [[nodiscard]] Vendor vendor_of(const std::vector<std::size_t>& places) const;
    [[nodiscard]] bool under_slurm() const;
    /// Tells a conclusion what its remedy depends on: those cards' vendor and frameworks, Slurm, and `run`'s options.
    void describe_job(Conclusion& conclusion, const std::vector<std::size_t>& places) const;
    [[nodiscard]] std::vector<Device> devices(const std::vector<std::size_t>& places) const;
    [[nodiscard]] fact::Time time_of(Instant time) const;
    /// Of the whole machine; 0 if it was not recorded.
    [[nodiscard]] double cpu_count() const;
    /// The job is one of several tasks that a launcher has started.
    [[nodiscard]] bool has_other_ranks() const;
    /// Empty if it was not set or not recorded.
    [[nodiscard]] std::string variable(const std::string& name) const;
    /// The innermost step at that moment; empty if there is none.
    [[nodiscard]] std::string step_at(Instant time) const;
    /// The last moment before `to` at which a step began or ended. One that ended within `slack` of the recording was
    /// closed by the recorder, and not by the job.
    [[nodiscard]] Instant last_mark(Instant to, Duration slack) const;

private:
    /// Worked out when first asked for, so `cards` must not change after that.
    mutable std::optional<std::vector<std::vector<std::size_t>>> teams_;
};

} // namespace gpuscope
