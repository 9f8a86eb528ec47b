#pragma once

// What the diagnosis concludes. It holds no sentence: present/wording makes those. docs/reference/diagnosis.md explains
// it to users, and the ids are a contract.

#include <optional>

#include "diagnosis/facts.hpp"
#include "diagnosis/iteration.hpp"
#include "diagnosis/ledger/ledger.hpp"
#include "diagnosis/lines/profile.hpp"

namespace gpuscope {

namespace knowledge {
struct Rule;
}
struct Finding;

/// In the order of Basis.
enum class Confidence : std::uint8_t { possible, likely, confirmed };

constexpr Confidence confidence_of(Basis basis) {
    return static_cast<Confidence>(basis);
}

std::string_view severity_id(Severity severity);
std::string_view confidence_id(Confidence confidence);
std::string_view verdict_id(Verdict verdict);
/// The GPU is the limit, and its kernels fill it. They may still have a cause that slows them.
constexpr bool is_healthy(Verdict verdict) {
    return verdict <= Verdict::gpu_busy;
}

/// A finding's fix that depends on the job's framework, or that several findings share.
enum class Remedy : std::uint8_t {
    pin_uploads,
    pin_downloads,
    blocking_waits,
    more_cores,
    reach_gpu,
    use_all_gpus,
    less_memory,
    size_pool,
    less_host_memory,
    more_time,
    own_gpu,
    take_stacks,
    single_precision,
    one_process,
};

/// What a verdict and a finding have in common.
struct Conclusion {
    Confidence confidence = Confidence::possible;
    std::string_view form; ///< which of its cases this is; it chooses the wording
    Facts facts;
    Frameworks frameworks; ///< that advice should be given for
    bool under_slurm = false;
    Vendor vendor = Vendor::nvidia; ///< in whose terms it is told
};

/// A verdict with its grounds.
struct Assessment : Conclusion {
    Verdict verdict = Verdict::unknown;
    Category category = Category::gap; ///< that limits it
    std::optional<Category> rival;     ///< that took nearly as much time, if one did
    Ledger ledger;
    std::vector<Hotspot> hotspots; ///< the costliest first; only for a report and its steps
    std::optional<Iteration> iteration;
    /// The first of the findings that have a cost and are worth acting on. Its fix is the advice. Null if there is
    /// none.
    std::shared_ptr<const Finding> main_cause;

    /// The seconds that removing the largest wait could save. Unknown where the verdict gives nothing to remove.
    [[nodiscard]] Reading gain_seconds() const;
};

/// Every id that a finding can have, sorted.
std::vector<std::string_view> finding_ids();

/// Something to act on.
struct Finding : Conclusion {
    std::string_view id;
    Severity severity = Severity::info;
    std::optional<Remedy> remedy;   ///< for when its wording has no fix of its own
    bool is_hardware_fault = false; ///< It is worth mending, whatever it cost this time.
    std::vector<Device> gpus;
    Reading cost_seconds = Reason::not_recorded; ///< of the job's time, where that is known
    std::string step;                            ///< in which it mostly happened, if one
    Instant from;
    Instant to;
    std::optional<Frame> location; ///< the line that causes it, where that is known
    std::string inside;            ///< the library function under that line, as in a Hotspot; may be empty
    std::vector<Frame> lines;      ///< of a rule: all those of whose cost it explains most
    /// That raised it, and has its wording. Null for a cause with a file of its own.
    const knowledge::Rule* rule = nullptr;
    std::shared_ptr<const Finding> cure; ///< a rule's finding at the same line, whose fix it gives; mostly null

    /// It slows the job by a known time that is worth acting on.
    [[nodiscard]] bool is_cause() const { return severity > Severity::info && cost_seconds.value_or(0) > 0; }
    /// It accounts for most of that line's cost.
    [[nodiscard]] bool explains(const Frame& place) const;
    [[nodiscard]] bool is_at(const Frame& place) const {
        return location && location->file == place.file && location->line == place.line;
    }
    /// That the job died, has stalled, or did nothing on any GPU, is told before the verdict.
    [[nodiscard]] bool comes_first() const {
        return id == "job-died" || (id == "stalled" && !facts.has("went_on")) ||
               (id == "gpu-unused" && !cost_seconds.known());
    }
};

/// What one GPU's memory says about the size of the next run.
struct MemoryUse {
    Reading peak_bytes = Reason::not_recorded;      ///< as polled, so a lower bound
    Reading headroom_bytes = Reason::not_recorded;  ///< what was still free then
    Reading temporary_bytes = Reason::not_recorded; ///< of the peak, what was neither there before nor kept after
};

struct StepDiagnosis {
    Assessment assessment;
    std::vector<Finding> findings; ///< the dearest first
    std::vector<MemoryUse> memory; ///< as in Diagnosis::gpus
};

/// A part of a run in which it behaved alike.
struct Phase {
    std::string name; ///< "start-up", "phase 1" and so on
    Instant from;
    Instant to;
    Assessment assessment;
    Reading utilization_percent;
    Reading sm_active_percent;
    Reading peak_memory_bytes;
};

struct GpuDiagnosis {
    Device device;
    Assessment assessment; ///< of this GPU alone
    MemoryUse memory;
    std::shared_ptr<const MemorySplit> fullest; ///< null if its memory is unknown
    Reading pool_bytes = Reason::not_recorded;  ///< that a framework took at the start, whether or not it needs it
    std::shared_ptr<const MemorySplit> last;    ///< null unless a framework has told its part
};

/// How long a job had made no progress at the end of a report, whether or not that is a stall yet.
struct Stillness {
    Duration length{};
    Duration patience{}; ///< the length from which it is one; zero if it is too short to tell
};

struct Diagnosis {
    Assessment assessment;          ///< of the work, without what is set aside
    Facts aside;                    ///< about a long start-up and time at a prompt; mostly empty
    std::vector<Finding> findings;  ///< a death first, then an unused GPU, then by severity and cost
    std::vector<Phase> phases;      ///< only of a run without steps
    std::vector<GpuDiagnosis> gpus; ///< in a Report, as in Report::gpus
    Frameworks frameworks;
    Stillness stillness;

    /// A job keeps its GPU busy with kernels, and neither a finding nor a line is worth acting on.
    [[nodiscard]] bool is_of_healthy_job() const;
    /// The hotspots of whose time no cause accounts for half, the costliest first.
    [[nodiscard]] std::vector<const Hotspot*> unexplained_lines() const;
};

} // namespace gpuscope
