#pragma once

#include <map>
#include <span>

#include "base/time.hpp"
#include "host/proc_stat.hpp"
#include "model/process.hpp"
#include "platform/background.hpp"

namespace gpuscope {

/// The host memory of a job's processes together, with a page that several share counted once.
///
/// The kernel can tell exactly (each process's PSS), but walks every page for it: some 10 ms a GiB. So that is asked
/// only as often as a small share of a core allows, and only of one among forks that are alike. In between, an estimate
/// from the cheap counters follows the changes.
class JobMemory {
public:
    struct Process {
        int pid;
        const ProcStat* stat;
    };

    /// `neighbours`: the job's tasks on this host, each of which has a recorder. Each then counts its share of a page.
    explicit JobMemory(HostRoot root, int neighbours = 1) : root_(std::move(root)), neighbours_(neighbours) {}

    Reading read(std::span<const Process> living, Instant time);
    /// Of the last reading, without mapped files and shared memory. It leaves out the pages that a fork has changed.
    [[nodiscard]] double heap_bytes() const;

private:
    struct Known {
        double resident_bytes = -1;
        double own_bytes = 0;       ///< anonymous: the heap and the stacks
        double mapped_bytes = 0;    ///< files and shared memory
        double inherited_bytes = 0; ///< of its own, what it got from its parent at the fork
        std::uint64_t faults = 0;
        bool measured = false; ///< it is part of the last exact figure
        bool being_measured = false;
    };
    /// A process to measure.
    struct Probe {
        int pid = 0;
        double resident_bytes = 0;
        double stands_for = 0; ///< processes
    };
    struct Measurement {
        std::optional<double> bytes;
        Duration cpu_time{};
    };

    void follow(std::span<const Process> living);
    [[nodiscard]] double estimate() const;
    [[nodiscard]] double measured_sharers() const;
    static std::vector<Probe> probes_of(std::span<const Process> living);
    void measure_if_affordable(std::span<const Process> living, double estimate_bytes, Instant time);
    void accept(const Measurement& measurement, double estimate_bytes);

    HostRoot root_;
    int neighbours_;
    std::map<ProcessKey, Known> known_;
    double doubt_bytes_ = 0;     ///< by which the estimate may have strayed since the last measurement
    double correction_each_ = 0; ///< by which the estimate was too low, for each measured process that shares pages
    Pending<Measurement> measurement_;
    double resident_when_asked_ = 0;
    double estimate_when_asked_ = 0;
    std::optional<Instant> started_at_;
    Instant asked_at_;
    double spent_seconds_ = 0;
    double seconds_per_byte_ = 0.01 / 0x1p30;
};

} // namespace gpuscope
