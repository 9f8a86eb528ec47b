#include "inputs/logs/cudamon.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include <sys/stat.h>

#include "base/text.hpp"
#include "model/secrets.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::array<std::string_view, 3> suffixes{"_device_metrics.csv", "_compute_processes.csv", "_events.csv"};
constexpr std::size_t most_steps = 1000000;
constexpr std::size_t longest_step_name = 1024;
constexpr std::size_t most_rows_of_one_time = 65536;

constexpr NoteKind stray_processes{"process row was skipped, because its GPU has no reading at that time",
                                   "process rows were skipped, because their GPUs have no readings at those times"};
constexpr NoteKind bad_memory{"implausible value for a process's memory was left out",
                              "implausible values for processes' memory were left out"};

/// CudaMon's files that go with `path`.
std::vector<std::string> siblings_of(const std::string& path) {
    const auto* const suffix = std::ranges::find_if(suffixes, [&](auto each) { return path.ends_with(each); });
    std::string prefix = path;
    if (suffix != suffixes.end()) {
        prefix.resize(path.size() - suffix->size());
    } else if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode)) {
        return {};
    } else if (path.ends_with('_') && !exists(path + std::string(suffixes[0]))) {
        prefix.pop_back(); // where the shell's completion stops
    }
    std::vector<std::string> found;
    for (const std::string_view each : suffixes) {
        if (std::string sibling = prefix + std::string(each); exists(sibling)) {
            found.push_back(std::move(sibling));
        }
    }
    return found;
}

} // namespace

std::vector<std::string> with_siblings(const std::vector<std::string>& paths) {
    std::vector<std::string> files;
    std::set<FileId> seen;
    for (const std::string& path : paths) {
        std::vector<std::string> found = siblings_of(path);
        if (found.empty()) {
            found = {path};
        }
        for (std::string& file : found) {
            if (const auto id = file_id(file); !id || seen.insert(*id).second) {
                files.push_back(std::move(file));
            }
        }
    }
    return files;
}

Result<void> read_steps(Table& table, std::vector<Mark>& marks) {
    while (true) {
        const auto more = table.next();
        if (!more || !*more) {
            return more.map([](bool) {});
        }
        if (marks.size() == most_steps) {
            return fail(formatted("The event on {} exceeds the limit of {} events.", table.place().text(), most_steps),
                        "Remove some events. To import the log without events, move this file to another folder.");
        }
        if (!table.moment()->dated) {
            return fail(formatted("The event on {} has no date, so it cannot be placed among the readings.",
                                  table.place().text()),
                        "Restore the dates. To import the log without events, move this file to another folder.");
        }
        marks.push_back({.time = Instant(table.moment()->time),
                         .name = masked_step(unescaped(table.cell(Role::step).substr(0, longest_step_name)))});
    }
}

Result<void> ProcessLog::read_up_to(Duration time) {
    rows_.clear();
    for (auto& [table, at_row] : files_) {
        while (true) {
            if (!at_row) {
                const auto more = table.next();
                RETURN_IF_FAILED(more);
                at_row = *more;
            }
            if (!at_row || table.moment()->time > time) {
                break;
            }
            at_row = false;
            if (table.moment()->time < time) {
                notes_->count(stray_processes, table.place());
            } else {
                RETURN_IF_FAILED(take(table));
            }
        }
    }
    std::ranges::sort(rows_, {}, [](const Row& row) { return std::tie(row.gpu, row.pid, row.order); });
    return {};
}

Result<void> ProcessLog::take(Table& table) {
    const char separator = table.layout().separator();
    const auto gpu = parse_whole(table.cell(Role::index), separator);
    const auto pid = parse_whole(table.cell(Role::pid), separator);
    if (!gpu || !pid) {
        table.skip_row();
        return {};
    }
    if (rows_.size() == most_rows_of_one_time) {
        return fail(formatted("More than {} rows have the same time as {}, which is too many to import.",
                              most_rows_of_one_time, table.place().text()),
                    "Move that file to another folder to import the rest.");
    }
    const std::string_view memory = table.cell(Role::process_memory);
    const Quantity quantity = parse_quantity(memory, {Unit::bytes}, separator);
    const Reading bytes = ProcessMetric("memory_bytes").checked(quantity.reading);
    if (!quantity.readable() || bytes.reason() == Reason::implausible) {
        notes_->count(bad_memory, table.place(), memory);
    }
    const std::string_view tracked = table.cell(Role::tracked_pid);
    const bool in_job = tracked == "TRUE" || parse_whole(tracked, separator) > 0;
    rows_.push_back({*gpu, *pid, rows_.size(), in_job ? Owner::job : Owner::stranger, bytes, table.place()});
    return {};
}

void ProcessLog::fill(Sample& sample, std::int64_t tick, std::int64_t ticks) {
    if (files_.empty()) {
        return;
    }
    if (tick == 0) {
        for (Row& row : rows_) {
            const GpuSample* const gpu = find_gpu(sample, row.gpu);
            row.ran_before = gpu != nullptr && std::ranges::count(gpu->processes, row.pid, &Process::pid) > 0;
        }
    }
    for (GpuSample& gpu : sample.gpus) {
        gpu.processes.clear();
        gpu.processes_unknown = Reason::none;
    }
    for (auto first = rows_.begin(); first != rows_.end();) {
        const auto end = std::find_if(first, rows_.end(),
                                      [&](const Row& row) { return row.gpu != first->gpu || row.pid != first->pid; });
        // With fewer rows than there are ticks in this second, the process has either ended in it or begun.
        const std::int64_t rows = end - first;
        const std::int64_t own = first->ran_before ? tick : tick - (ticks - rows);
        if (own >= 0 && own < rows) {
            list(first[own], sample);
        }
        first = end;
    }
}

void ProcessLog::list(const Row& row, Sample& sample) {
    const auto gpu = std::ranges::find(sample.gpus, row.gpu, [](const GpuSample& each) { return each.device.index; });
    if (gpu == sample.gpus.end()) {
        notes_->count(stray_processes, row.place);
        return;
    }
    Process process{.pid = row.pid, .compute = true, .owner = row.owner};
    process.readings.fill(Reason::not_recorded);
    process.readings["memory_bytes"] = row.memory_bytes;
    gpu->used_by_job = gpu->used_by_job || process.in_job();
    gpu->processes.push_back(std::move(process));
}

} // namespace gpuscope::logs
