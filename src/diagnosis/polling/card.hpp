#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "diagnosis/polling/evidence.hpp"
#include "health/link.hpp"
#include "model/sample.hpp"

namespace gpuscope::evidence {

/// A CUDA context takes about this much, so any process that the driver does not list does too.
inline constexpr double context_bytes = 0x1p28;
/// Of a card's memory: enough to matter to a job that is short of it.
inline constexpr double much_memory = 0.1;

/// What is known of one GPU apart from any span of time.
struct Card {
    /// One of health::lasting_faults, as it was last seen.
    struct Fault {
        Notice notice;
        Instant from;
        Instant to;
    };

    /// A time in which a process held much of its memory, and did nothing.
    struct IdleSpell {
        Process process; ///< as last seen; with PID 0 it stands for whatever is on a card that lists no processes
        Instant from;
        Instant to;
        double seconds = 0;      ///< without gaps in the readings
        double busy_seconds = 0; ///< of recent CPU time, beyond what housekeeping needs
        bool has_worked = false; ///< before this spell, while it was watched
    };

    Device device;
    std::shared_ptr<const Properties> properties;
    bool in_job = false; ///< It was given to the job or used by it; without a job, every GPU.
    bool counts = false; ///< The job used it; without a job, it is no bystander.
    bool mig = false;
    bool memory_is_of_slice = false; ///< The figures of memory are of the job's MIG slice, and not of the card.
    bool lost = false;               ///< at the last sample
    bool has_readings = false;
    Reading total_bytes;
    Reading single_to_double_ratio;
    Reading loaded_generation; ///< of its PCIe link, when it was last under load
    Reading loaded_width;
    Reading degraded_generation; ///< likewise, when it was last too slow
    Reading degraded_width;
    std::vector<Fault> faults;
    std::vector<IdleSpell> idle_spells; ///< the latest long ones
    /// What the job still held each time that it gave up memory on a full card, as a framework empties its cache.
    std::vector<std::pair<Instant, double>> flushes;
    Instant read_from = never; ///< A job that is requeued leaves its GPUs, and their readings end.
    Instant read_to;
    Instant arrived_at = never;      ///< when the job was first seen on it
    Instant worked_at;               ///< when it last ran the job's work
    Instant progressed_at;           ///< likewise, leaving out kernels that seem only to wait
    Instant stranger_left_at;        ///< when somebody else's process last left it
    std::vector<Instant> departures; ///< the latest times at which a process of the job left it
    std::set<int> gpu_instances;     ///< under MIG, those that the job was seen in
    std::uint64_t slowing_reasons = 0;
    /// The last compute processes of the job, or of anybody without one, that were seen on it.
    std::vector<std::shared_ptr<const ProcessIdentity>> users;
    Frameworks frameworks;                   ///< theirs
    std::optional<Process> busiest_stranger; ///< that was last seen at work
    /// What was taken at one go before any work, and all that was then in use.
    double early_jump_bytes = 0;
    double used_after_jump_bytes = 0;
    double reserved_bytes = 0;      ///< neither used nor free
    double early_jump_seconds = 0;  ///< between the readings around it
    double held_at_first_bytes = 0; ///< where the readings began after the program

    /// What a framework took at the start, whether or not it needs it; 0 if none did.
    [[nodiscard]] double pool_bytes() const;
    /// That much in use is a pool, and little else.
    [[nodiscard]] bool is_only_pool(double used_bytes) const;
    /// The bytes a second that its PCIe link carried each way under load, or else could.
    [[nodiscard]] Reading link() const;
};

/// Turns one GPU's readings into evidence.
class CardWatcher {
public:
    /// `from_the_start`: no program of the job ran before the first sample. `end` is the job's, or `never`.
    CardWatcher(bool has_job, bool from_the_start, Instant end)
        : has_job_(has_job), from_the_start_(from_the_start), end_(end) {}

    /// Sets the signals of the GPU itself. The reading stands for `seconds`.
    void read(const GpuSample& gpu, const Sample& sample, double seconds, Card& card, Signals& signals, Counts& counts);
    /// Of the last sample: a compute process of the job, or of anybody without one.
    [[nodiscard]] bool is_ours(const Process& process) const;

private:
    void read_tenants(const GpuSample& gpu, Instant time, double seconds, Card& card, Signals& signals, Counts& counts);
    void read_memory(const GpuSample& gpu, Instant time, double seconds, Card& card, Counts& counts);
    void read_slice_memory(const GpuSample& gpu, Instant time, double seconds, Card& card, Counts& counts);
    void read_health(const GpuSample& gpu, const Sample& sample, double seconds, Card& card, Signals& signals,
                     Counts& counts);
    void read_host_memory(const Sample& sample, Counts& counts);
    void follow(Level level, double bytes, Instant time, Counts& counts);
    void follow_idlers(const GpuSample& gpu, const Sample& sample, double seconds, Card& card);
    void follow_pool(double held, double used, double seconds, Card& card);
    [[nodiscard]] bool is_strange(const Process& process) const;

    bool has_job_;
    bool from_the_start_;
    Instant end_;
    bool job_seen_ = false;
    bool adopts_unseen_ = false;
    std::optional<std::vector<int>> first_pids_;
    std::vector<int> our_pids_;
    std::size_t stranger_count_ = 0;
    double watched_seconds_ = 0;
    double worked_seconds_ = 0;
    double loaded_seconds_ = 0;
    double resting_seconds_ = 0;
    std::array<Reading, 2> held_; ///< at the last two readings, the later first
    double most_held_bytes_ = 0;
    std::array<Reading, level_count> levels_; ///< at the last reading
    std::map<ProcessKey, Card::IdleSpell> spells_;
    Reading ecc_errors_;
    std::shared_ptr<const MemorySplit> split_;
};

} // namespace gpuscope::evidence
