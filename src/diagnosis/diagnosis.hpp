#pragma once

// What the analysis concludes. docs/diagnosis.md explains it to users. The ids are a contract.

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "model/device.hpp"
#include "model/notice.hpp"
#include "model/process.hpp"

namespace gpuscope {

enum class Confidence : std::uint8_t { possible, likely, confirmed };

/// What limits a run or a step.
enum class Verdict : std::uint8_t {
    gpu_compute,
    gpu_memory_bandwidth,
    gpu_busy,
    underfilled,
    launch,
    transfer,
    communication,
    host_cpu,
    host_io,
    host_wait,
    idle,
    unknown,
};

std::string_view severity_id(Severity severity);
std::string_view confidence_id(Confidence confidence);
std::string_view verdict_id(Verdict verdict);
/// A clause, such as "the GPU waits for CPU work".
std::string_view verdict_meaning(Verdict verdict);
/// The GPU is the limit and is well used.
constexpr bool is_healthy(Verdict verdict) {
    return verdict <= Verdict::gpu_busy;
}

/// What time was spent on. Those from `startup` on are set aside: no verdict rests on them.
enum class Use : std::uint8_t {
    working,
    copying,
    cpu_wait,
    storage_wait,
    nothing,
    unknown,
    startup,
    shutdown,
    prompt,
    vacant, ///< no program was on the GPU; only where no job is followed
};

struct UseInfo {
    Use use;
    std::string_view key; ///< in JSON
    std::string_view label;
};

inline constexpr auto uses = std::to_array<UseInfo>({
    {Use::working, "working_seconds", "GPU worked"},
    {Use::copying, "copying_seconds", "copied"},
    {Use::cpu_wait, "cpu_wait_seconds", "waited for the CPU"},
    {Use::storage_wait, "storage_wait_seconds", "waited for storage"},
    {Use::nothing, "nothing_seconds", "nothing happened"},
    {Use::unknown, "unknown_seconds", "cannot be told"},
    {Use::startup, "startup_seconds", "start-up"},
    {Use::shutdown, "shutdown_seconds", "shut-down"},
    {Use::prompt, "prompt_seconds", "at a prompt"},
    {Use::vacant, "vacant_seconds", "no program on it"},
});

/// Seconds by use. They add up to the length of the run or step.
class TimeBudget {
public:
    double& operator[](Use use) { return seconds_[static_cast<std::size_t>(use)]; }
    double operator[](Use use) const { return seconds_[static_cast<std::size_t>(use)]; }
    void add(const TimeBudget& other, double weight = 1);

    [[nodiscard]] double total() const;
    /// All that is not set aside.
    [[nodiscard]] double judged() const;
    /// Of that, from 0 to 1.
    [[nodiscard]] double share(Use use) const;
    /// Of the four from `copying` to `nothing`.
    [[nodiscard]] Use largest_wait() const;
    /// How many times as fast the judged time would pass without that wait; unknown if next to nothing would be left.
    [[nodiscard]] Reading greatest_speedup() const;

private:
    std::array<double, uses.size()> seconds_{};
};

/// A verdict with its grounds. The texts are sentences, and may hold users' bytes.
struct Assessment {
    Verdict verdict = Verdict::unknown;
    Confidence confidence = Confidence::possible;
    std::string evidence;
    std::string advice; ///< for `unknown`, what would settle it
    TimeBudget budget;
};

/// Every id that a finding can have.
inline constexpr auto finding_ids = std::to_array<std::string_view>(
    {"job-died", "gpu-unused", "gpu-error", "stalled", "cpu-spin", "cpu-quota", "memory-unattributed", "memory-growth",
     "memory-near-full", "pageable-copies", "imbalance", "contention", "throttled", "pcie-degraded", "repeated-setup",
     "slow-fp64", "stuck-clock", "stuck-utilization"});

/// Something to act on.
struct Finding {
    /// A number of the evidence, for programs. Its name ends in its unit.
    struct Figure {
        std::string_view name;
        Reading value;
    };

    std::string_view id;
    Severity severity = Severity::info;
    Confidence confidence = Confidence::possible;
    std::string title; ///< a few words, such as "A CPU core spins"
    std::string evidence;
    std::string advice;
    std::vector<Figure> figures;
    std::vector<Device> gpus;
    Reading cost_seconds = Reason::not_recorded; ///< of the job's time, where that can be told
    std::string step;                            ///< in which it mostly happened, if one
    Instant from;
    Instant to;

    /// That the job died, or did nothing on any GPU, is told before the verdict.
    [[nodiscard]] bool comes_first() const { return id == "job-died" || (id == "gpu-unused" && !cost_seconds.known()); }
};

/// Who has a card's memory at one moment.
struct MemorySplit {
    struct Holder {
        int pid = 0;
        std::shared_ptr<const ProcessIdentity> identity; ///< null if it was not visible
        Owner owner = Owner::unknown;
        Reading bytes;
        Reading managed_mapped_bytes;
    };

    Instant time;
    Reading total_bytes;
    Reading used_bytes;
    Reading reserved_bytes;
    Reading unattributed_bytes;
    Reading free_bytes;
    std::vector<Holder> holders; ///< the largest first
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
};

struct Diagnosis {
    Assessment assessment;          ///< of the work, without what is set aside
    std::string beside;             ///< sentences on long start-up and time at a prompt; mostly empty
    std::vector<Finding> findings;  ///< a death first, then an unused GPU, then by severity and cost
    std::vector<Phase> phases;      ///< only of a run without steps
    std::vector<GpuDiagnosis> gpus; ///< in a Report, as in Report::gpus
    Frameworks frameworks;
};

} // namespace gpuscope
