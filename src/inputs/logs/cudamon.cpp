#include "inputs/logs/cudamon.hpp"

#include "base/lists.hpp"
#include "model/secrets.hpp"
#include "platform/file.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::array<std::string_view, 3> suffixes{"_device_metrics.csv", "_compute_processes.csv", "_events.csv"};
constexpr std::size_t most_steps = 1000000;
constexpr std::size_t most_rows_of_one_time = 65536;

constexpr NoteKind stray_processes{"process row has no GPU reading at its time, and was skipped",
                                   "process rows have no GPU reading at their times, and were skipped"};

/// CudaMon's files that go with `path`, or else that alone.
std::vector<std::string> siblings_of(const std::string& path) {
    const auto* const suffix = std::ranges::find_if(suffixes, [&](auto each) { return path.ends_with(each); });
    std::string prefix = path;
    if (suffix != suffixes.end()) {
        prefix.resize(path.size() - suffix->size());
    } else if (exists(path) && !is_folder(path)) {
        return {path};
    } else if (path.ends_with('_') && !exists(path + std::string(suffixes[0]))) {
        prefix.pop_back(); // where the shell's completion stops
    }
    auto found = transformed(suffixes, [&](std::string_view each) { return prefix + std::string(each); });
    std::erase_if(found, [](const std::string& sibling) { return !exists(sibling); });
    return found.empty() ? std::vector{path} : found;
}

} // namespace

std::vector<std::string> with_siblings(const std::vector<std::string>& paths) {
    std::vector<std::string> files;
    std::set<FileId> seen;
    for (const std::string& path : paths) {
        for (std::string& file : siblings_of(path)) {
            if (const auto id = file_id(file); !id || seen.insert(*id).second) {
                files.push_back(std::move(file));
            }
        }
    }
    return files;
}

Result<void> read_steps(Source& source, std::vector<Mark>& marks) {
    auto more = source.next();
    for (; more.value_or(false); more = source.next()) {
        const Row& row = source.row();
        if (marks.size() == most_steps || !row.moment->dated) {
            const auto fault = row.moment->dated ? formatted("exceeds the limit of {}", most_steps) : "has no date";
            return fail(formatted("The event on {} {}.", row.place.text(), fault),
                        "Mend that. To import the log without events, move this file to another folder.");
        }
        marks.push_back({.time = Instant(row.moment->time), .name = masked_step(row.name)});
    }
    return more.map([](bool) {});
}

Result<void> ProcessLog::read_up_to(Duration time) {
    rows_.clear();
    for (auto& [source, at_row] : files_) {
        while (true) {
            const auto more = at_row ? true : source->next();
            RETURN_IF_FAILED(more);
            const Row& row = source->row();
            if (at_row = *more && row.moment->time > time; at_row || !*more) {
                break;
            }
            if (rows_.size() == most_rows_of_one_time) {
                return fail(formatted("Over {} rows have the time of {}.", most_rows_of_one_time, row.place.text()),
                            "Move that file to another folder to import the rest.");
            }
            if (row.moment->time < time) {
                notes_->count(stray_processes, row.place);
            } else if (row.index && !row.processes->empty()) {
                rows_.push_back({*row.index, row.processes->front(), row.place});
            }
        }
    }
    std::ranges::stable_sort(rows_, {}, [](const Listed& row) { return std::pair(row.gpu, row.process.pid); });
    return {};
}

void ProcessLog::fill(Sample& sample, std::int64_t tick, std::int64_t ticks) {
    if (files_.empty()) {
        return;
    }
    ran_before_ = tick == 0 ? running_ : ran_before_;
    running_.clear();
    for (GpuSample& gpu : sample.gpus) {
        gpu.processes.clear();
        gpu.processes_unknown = Reason::none;
    }
    for (auto first = rows_.begin(), end = first; first != rows_.end(); first = end) {
        const std::pair key(first->gpu, first->process.pid);
        end = std::find_if(first, rows_.end(), [&](auto& row) { return std::pair(row.gpu, row.process.pid) != key; });
        // With fewer rows than there are ticks in this second, the process has either ended in it or begun.
        const std::int64_t own = ran_before_.contains(key) ? tick : tick - (ticks - (end - first));
        const auto gpu = std::ranges::find(sample.gpus, first->gpu, [](auto& each) { return each.device.index; });
        if (gpu == sample.gpus.end()) {
            notes_->count(stray_processes, first->place);
        } else if (own >= 0 && own < end - first) {
            running_.insert(key);
            gpu->used_by_job = gpu->processes.emplace_back(first[own].process).in_job() || gpu->used_by_job;
        }
    }
}

} // namespace gpuscope::logs
