#include "host/job_memory.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.hpp"
#include "base/units.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

/// Of a core. The rest of the recorder takes 0.6%, and its limit is 1%.
constexpr double measuring_share = 0.002;
/// Given in advance, so that a short job is measured too.
constexpr double first_measuring_seconds = 0.04;
constexpr Duration least_measuring_period = 2s;
/// Of the job's memory. A smaller doubt is not worth a measurement, and does not spoil one.
constexpr double small_doubt = 0.05;

double mapped_bytes_of(const HostRoot& root, int pid) {
    std::string_view fields = PolledFile(root.process(pid, "statm")).read().value_or("");
    take_word(fields); // its size
    take_word(fields); // its resident set
    return parse_number<double>(take_word(fields)).value_or(0) * page_bytes();
}

} // namespace

void JobMemory::follow(std::span<const Process> living) {
    std::map<ProcessKey, Known> before = std::exchange(known_, {});
    std::vector<const Process*> forks;
    for (const Process& process : living) {
        const ProcessKey key{process.pid, process.stat->start_ticks};
        if (auto node = before.extract(key)) {
            known_.insert(std::move(node));
        } else if (process.stat->forked_only) {
            forks.push_back(&process);
        }
        Known& known = known_[key];
        const Known last = known;
        const double resident = resident_bytes(*process.stat).value();
        if (std::exchange(known.resident_bytes, resident) != resident) {
            known.mapped_bytes = std::min(mapped_bytes_of(root_, process.pid), resident);
            known.own_bytes = resident - known.mapped_bytes;
        }
        // A page fault that brought no new page may have copied a shared one.
        known.faults = process.stat->minor_faults;
        const double faulted = (static_cast<double>(known.faults) - static_cast<double>(last.faults)) * page_bytes();
        const bool is_new_fork = last.resident_bytes < 0 && process.stat->forked_only;
        const double grown = is_new_fork ? 0 : known.own_bytes - last.own_bytes;
        doubt_bytes_ +=
            std::max(faulted - std::max(grown, 0.0), 0.0) + std::abs(known.mapped_bytes - last.mapped_bytes);
        known.inherited_bytes = process.stat->forked_only ? std::min(known.inherited_bytes, known.own_bytes) : 0;
    }
    const auto largest = std::ranges::max_element(known_, {}, [](const auto& each) { return each.second.own_bytes; });
    for (const Process* const fork : forks) {
        Known& known = known_[{fork->pid, fork->stat->start_ticks}];
        // A fork whose parent has gone shares its pages with the other forks.
        auto parent = known_.lower_bound({fork->stat->parent_pid});
        parent = parent != known_.end() && parent->first.pid == fork->stat->parent_pid ? parent : largest;
        known.inherited_bytes = &parent->second == &known ? 0 : std::min(known.own_bytes, parent->second.own_bytes);
    }
}

double JobMemory::heap_bytes() const {
    double own = 0;
    for (const auto& [key, known] : known_) {
        own += known.own_bytes - known.inherited_bytes;
    }
    return own;
}

// It takes all processes to map the same files.
double JobMemory::estimate() const {
    double mapped = 0;
    for (const auto& [key, known] : known_) {
        mapped = std::max(mapped, known.mapped_bytes);
    }
    return heap_bytes() + (mapped / neighbours_);
}

// A job's only process has nobody to share with.
double JobMemory::measured_sharers() const {
    const auto count = std::ranges::count_if(known_, [](const auto& each) { return each.second.measured; });
    return std::max(static_cast<double>(count) - (neighbours_ > 1 ? 0 : 1), 0.0);
}

// Each page that a fork changes costs it a page fault. So forks of one parent that are of one size, and have had as
// many faults, have changed about as much. A data loader's workers are like that.
std::vector<JobMemory::Probe> JobMemory::probes_of(std::span<const Process> living) {
    constexpr double few_faults = 4096;
    const auto class_of = [](double value) { return std::lround(std::log(value + 1) / std::log(1.2)); };
    std::map<std::tuple<int, long, long>, Probe> groups;
    for (const auto& [pid, stat] : living) {
        const double resident = resident_bytes(*stat).value();
        const double faults = static_cast<double>(stat->minor_faults) + few_faults;
        Probe& probe = groups[{stat->forked_only ? -stat->parent_pid : pid, class_of(resident), class_of(faults)}];
        probe = {pid, resident, probe.stands_for + 1};
    }
    const auto probes = std::views::values(groups);
    return {probes.begin(), probes.end()};
}

void JobMemory::measure_if_affordable(std::span<const Process> living, double estimate_bytes, Instant time) {
    std::vector<std::pair<std::string, Probe>> files;
    double walked_bytes = 0;
    for (const Probe& probe : probes_of(living)) {
        files.emplace_back(root_.process(probe.pid, "smaps_rollup"), probe);
        walked_bytes += probe.resident_bytes;
    }
    const double cost_seconds = walked_bytes * seconds_per_byte_;
    const double earned_seconds = measuring_share * to_seconds(time - started_at_.value());
    // Time that was not needed is not saved up for a burst of measurements.
    spent_seconds_ = std::max(spent_seconds_, earned_seconds - (2 * cost_seconds));
    asked_at_ = time;
    if (spent_seconds_ + cost_seconds > first_measuring_seconds + earned_seconds) {
        return;
    }
    for (auto& [key, known] : known_) {
        known.being_measured = true;
    }
    doubt_bytes_ = 0;
    resident_when_asked_ = walked_bytes;
    estimate_when_asked_ = estimate_bytes;
    // Reading these takes each process's memory lock, which a hung driver call may hold.
    measurement_ = Pending<Measurement>([files = std::move(files), estimate_bytes] {
        const Duration start = thread_cpu_time();
        double bytes = 0;
        double unread = 0;
        for (const auto& [path, probe] : files) {
            const Reading kibibytes = number_after(PolledFile(path).read().value_or(""), "Pss:");
            (kibibytes.known() ? bytes : unread) +=
                probe.stands_for * kibibytes.scaled(kibibyte).value_or(probe.resident_bytes);
        }
        return Measurement{unread <= small_doubt * estimate_bytes ? std::optional(bytes) : std::nullopt,
                           thread_cpu_time() - start};
    });
}

void JobMemory::accept(const Measurement& measurement, double estimate_bytes) {
    spent_seconds_ += to_seconds(measurement.cpu_time);
    seconds_per_byte_ = to_seconds(measurement.cpu_time) / resident_when_asked_;
    if (!measurement.bytes) {
        return;
    }
    for (auto& [key, known] : known_) {
        known.measured = known.being_measured;
    }
    // What the job took or gave back meanwhile may or may not be in the measurement. It must not count twice.
    correction_each_ =
        (*measurement.bytes - std::max(estimate_when_asked_, estimate_bytes)) / std::max(measured_sharers(), 1.0);
}

Reading JobMemory::read(std::span<const Process> living, Instant time) {
    if (std::ranges::any_of(living, [](const Process& each) { return !resident_bytes(*each.stat).known(); })) {
        return Reason::not_visible;
    }
    follow(living);
    if (living.empty()) {
        return Reason::not_read;
    }
    const double estimated = estimate();
    if (const auto measurement = measurement_.take()) {
        accept(*measurement, estimated);
    }
    double least = 0;
    double most = 0;
    for (const auto& [key, known] : known_) {
        least = std::max(least, known.own_bytes + (known.mapped_bytes / neighbours_));
        most += known.resident_bytes;
    }
    started_at_ = started_at_.value_or(time);
    if (most > (1 + small_doubt) * least && doubt_bytes_ > small_doubt * estimated && !measurement_.open() &&
        time - asked_at_ >= least_measuring_period) {
        measure_if_affordable(living, estimated, time);
    }
    return std::clamp(estimated + (correction_each_ * measured_sharers()), least, most);
}

} // namespace gpuscope
