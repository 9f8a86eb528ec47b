#pragma once

#include <map>
#include <optional>

#include "diagnosis/polling/observer.hpp"

namespace gpuscope::evidence {

/// What only the end of a job can tell: who went first, and who held the memory.
class LastMinute {
public:
    struct Life {
        std::shared_ptr<const ProcessIdentity> identity;
        Instant first_seen;
        Instant last_seen;
        bool on_gpu = false;
        double peak_host_bytes = 0;
    };

    /// The most host memory that the job held.
    struct Peak {
        double bytes = 0;
        Reading limit_bytes; ///< at that time

        void add(const HeldMemory& held, bool counts);
        /// 0 without a limit.
        [[nodiscard]] double share_of_limit() const {
            return limit_bytes.value_or(0) > 0 ? bytes / limit_bytes.value() : 0;
        }
    };

    /// A job of several tasks ends with the first that fails, however long the others then wait for it.
    LastMinute(const RecordingInfo& info, Instant to);
    void add(const Sample& sample, const Moment& moment);

    [[nodiscard]] Instant end() const { return end_; }
    [[nodiscard]] bool has(Instant time) const;

    /// The process whose end came before the others', or all those that may have, earliest first. `interval` is that
    /// of the GPUs' readings.
    [[nodiscard]] std::vector<const Life*> first_to_go(Duration interval) const;
    /// Of the process with that PID on that host. Null if it was not seen in the last minute.
    [[nodiscard]] const Life* life_of(ProcessKey process) const;
    /// With most host memory, on that one of Team::hosts or on any.
    [[nodiscard]] const Life* largest(std::optional<std::size_t> host) const;

    std::vector<Counts> minute;           ///< as in Observer::cards
    std::vector<Counts> moments;          ///< the last few seconds of that
    std::optional<Instant> oom_killed_at; ///< the latest
    Reading oom_kills;
    Peak peak;
    std::vector<Peak> peak_by_host; ///< as in JobSample::memory_by_host

private:
    void see(const std::shared_ptr<const ProcessIdentity>& identity, Instant time, bool on_gpu, Reading host_bytes);

    Instant end_;
    Instant known_by_; ///< What happened at the end shows only in the next sample.
    std::optional<Instant> processes_read_at_;
    Duration processes_period_{};
    std::map<ProcessKey, Life> lives_;
};

} // namespace gpuscope::evidence
