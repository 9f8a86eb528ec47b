#pragma once

// All that the rules know of a span of time. It is made of sums, so the evidence of two spans adds up to that of both.

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "diagnosis/diagnosis.hpp"

namespace gpuscope::evidence {

/// One percent, as a share.
inline constexpr double percent = 0.01;

/// What is followed of one GPU and the program on it. Shares run from 0 to 1, CPU is in cores, traffic in bytes a
/// second.
enum class Signal : std::uint8_t {
    busy,       ///< with the job's kernels and copies
    strangers,  ///< busy with others' work
    occupied,   ///< 1 while the job, or without one any program, is on it
    overstated, ///< 1 if it can read as busy while it runs nothing, as AMD's and Intel's can
    gpm_busy,   ///< `busy` while the following seven are known
    sm,
    occupancy,
    tensor,
    fp64,
    fp32,
    fp16,
    dram,
    any_kernel, ///< 1 if the SM counters saw any work, however little
    memory_busy,
    encoder,
    decoder,
    resting,      ///< 1 once it has done nothing for a long time
    power,        ///< of its limit
    loaded_power, ///< once it has been loaded for as long as the reading lags
    pcie_in,
    pcie_out,
    link, ///< the busier direction, of what the link carries
    nvlink,
    clock,  ///< of the highest; this and the next four only under load
    slowed, ///< by heat or a failing supply
    capped, ///< by its power limit
    stuck_clock,
    link_degraded,
    paging,
    driver_cpu,     ///< of the processes on this GPU
    in_driver,      ///< the share of their samples that were in the CUDA driver
    helper_cpu,     ///< this GPU's part of the other processes'
    hottest_helper, ///< the busiest of those
    helpers,        ///< how many there are
    queued,         ///< threads that wait for a core
    cpu_pressure,
    blocked, ///< threads that wait for storage
    io_pressure,
    disk,
    job_cpu,
    threads,   ///< how many the job has
    allowance, ///< the cores that the job may use
    throttled, ///< by its quota
    requests,  ///< the share of the time in which a server has none to answer; unknown for any other job
    prompt,    ///< 1 while nothing works and the job waits for a person
};

inline constexpr std::size_t signal_count = static_cast<std::size_t>(Signal::prompt) + 1;

struct Signals {
    std::array<Reading, signal_count> items;

    Reading& operator[](Signal signal) { return items[static_cast<std::size_t>(signal)]; }
    Reading operator[](Signal signal) const { return items[static_cast<std::size_t>(signal)]; }
};

/// The means of the signals, and what the time was spent on.
class Load {
public:
    void add(const Signals& signals, double span_seconds);
    void add(const Load& other, double weight = 1);
    /// Takes only its time, as time of that category. What it has set aside already stays what it is.
    void set_aside(const Load& other, Category category);

    /// The mean over the time in which it was known.
    [[nodiscard]] Reading operator[](Signal signal) const {
        const Sum& sum = sums_[static_cast<std::size_t>(signal)];
        return sum.seconds > 0 ? Reading(sum.integral / sum.seconds) : Reason::not_recorded;
    }
    /// The same, or 0: for rules that ask whether there was much of something.
    [[nodiscard]] double level(Signal signal) const { return (*this)[signal].value_or(0); }
    [[nodiscard]] double seconds_known(Signal signal) const { return sums_[static_cast<std::size_t>(signal)].seconds; }
    /// A GPM signal, for the time in which the GPU was busy.
    [[nodiscard]] Reading while_busy(Signal signal) const;
    /// The share of the time in which the GPU worked or copied.
    [[nodiscard]] double activity() const;

    double seconds = 0;
    double readings = 0;
    Ledger ledger; ///< as polling estimates it

private:
    struct Sum {
        double integral = 0;
        double seconds = 0;
    };

    std::array<Sum, signal_count> sums_{};
};

/// The amounts of memory whose growth is followed.
enum class Level : std::uint8_t {
    held,      ///< on the GPU by the job, or by all where it cannot be told
    framework, ///< of that, in live tensors and the cache
    tensors,
    peak, ///< the most that tensors have needed so far
    host, ///< the job's heap; the same for each GPU
};

inline constexpr std::size_t level_count = static_cast<std::size_t>(Level::host) + 1;

/// One GPU's memory, and what else is counted and not averaged.
struct Counts {
    static constexpr double none = std::numeric_limits<double>::infinity();

    struct Course {
        double least_bytes = none;
        double rises = 0; ///< from one reading to the next
        Instant rose_at;
        double falls = 0;
    };

    std::array<Course, level_count> levels;
    double least_host_free_bytes = none; ///< up to the job's limit, or else the machine's
    double used_bytes = none;            ///< only of one moment
    double peak_used_bytes = -none;
    double least_free_bytes = none;
    double unattributed_seconds = 0;
    double stranger_seconds = 0; ///< in which another's process was on it
    double stuck_seconds = 0;    ///< in which its utilisation counter was stuck
    double ecc_errors = 0;
    double arrivals = 0;        ///< of the job's processes
    double process_seconds = 0; ///< that they spent on it
    std::shared_ptr<const MemorySplit> fullest;
    std::shared_ptr<const MemorySplit> widest_gap; ///< with most unattributed
    std::shared_ptr<const MemorySplit> last;       ///< of those in which a framework has told its part

    Course& operator[](Level level) { return levels[static_cast<std::size_t>(level)]; }
    const Course& operator[](Level level) const { return levels[static_cast<std::size_t>(level)]; }
    void add(const Counts& other, double weight = 1);
};

/// A thread that used the CPU, or a whole process where its threads are not known.
struct ThreadUse {
    std::shared_ptr<const ProcessIdentity> identity; ///< never null
    int tid = 0;
    std::string name;
    bool on_gpu = false;
    double cpu_seconds = 0;
    double beside_seconds = 0; ///< in which it was warm beside a full GPU
    double beside_cpu_seconds = 0;
    double sampled_seconds = 0; ///< of the former
    double in_driver_seconds = 0;
};

struct Evidence {
    Instant from = never;
    Instant to;
    std::vector<Load> gpus; ///< as in Observer::cards; shorter if later ones had not come yet
    std::vector<Counts> counts;
    /// In a job, each second's busiest GPU, since the job waits for that one. Otherwise the mean of those in use.
    Load lead;
    std::vector<ThreadUse> threads; ///< the busiest

    [[nodiscard]] const Load& gpu(std::size_t card) const;
    [[nodiscard]] const Counts& counts_of(std::size_t card) const;

    void add(const Evidence& other);
    /// Takes its counts, and its time as time of that category.
    void set_aside(const Evidence& other, Category category);
    void add(const ThreadUse& use, double weight = 1);
    void make_room(std::size_t cards);
};

} // namespace gpuscope::evidence
