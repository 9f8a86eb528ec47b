#include "inputs/logs/log.hpp"

#include <algorithm>

#include "inputs/logs/ticks.hpp"
#include "platform/file.hpp"

namespace gpuscope::logs {
namespace {

/// Feeds the files' rows in order of time, so files may follow one another or each hold a GPU.
Result<void> merge(std::vector<Source*> open, bool need_dates, Ticks& ticks) {
    for (Source* const source : open) {
        const auto more = source->next();
        RETURN_IF_FAILED(more);
        const Row& row = source->row();
        if (!*more || (need_dates && !(row.moment && row.moment->dated))) {
            const bool is_unsure = row.stamp && row.stamp->order_open;
            return fail(formatted("{} has no clear dates, so it cannot be joined to others.", row.place.path),
                        is_unsure ? "Give --date-order dmy or --date-order mdy." : "Import it separately.");
        }
    }
    const auto time_of = [](Source* source) { return source->row().moment.value_or(RowTime()).time; };
    while (!open.empty()) {
        const auto first = std::ranges::min_element(open, {}, time_of);
        const auto more = ticks.add(std::move((*first)->row())).and_then([&] { return (*first)->next(); });
        RETURN_IF_FAILED(more);
        if (!*more) {
            open.erase(first);
        }
    }
    return ticks.finish();
}

} // namespace

Result<Log> read(const std::vector<std::string>& paths, const Options& options, const Recording::Visitor& visit) {
    Notes notes;
    Log log{{.subject = Subject::log, .complete = true}};
    RecordingInfo& info = log.info;
    ProcessLog processes(notes);
    std::deque<Source> sources;
    std::vector<Source*> of_gpus;
    const std::vector<std::string> files = with_siblings(paths);
    for (const std::string& path : files) {
        Source& source = sources.emplace_back(path, options, notes, info);
        const auto content = source.open();
        RETURN_IF_FAILED(content);
        if (content == Content::other && files.size() == 1) {
            return no_log(path, "it is empty");
        }
        if (content == Content::other) {
            notes.add(formatted("{} is empty.", base_name(path)));
        } else if (content == Content::steps) {
            RETURN_IF_FAILED(read_steps(source, log.marks));
        } else if (content == Content::job_processes) {
            processes.add(source);
        } else {
            info.command = of_gpus.empty() ? base_name(path) : info.command;
            of_gpus.push_back(&source);
        }
    }
    if (of_gpus.empty()) {
        return fail(formatted("There are no readings of GPUs in {}.", join(files, " or ")),
                    "CudaMon writes them to the file whose name ends in _device_metrics.csv. Give that file too.");
    }
    std::ranges::stable_sort(log.marks, {}, &Mark::time);
    const auto earliest = log.marks.empty() ? std::nullopt : std::optional(log.marks[0].time.time_since_epoch());
    Ticks ticks(options, notes, info, processes, earliest, visit);
    RETURN_IF_FAILED(merge(of_gpus, of_gpus.size() > 1 || earliest, ticks));
    for (Mark& mark : log.marks) {
        mark.time = info.start.instant + (mark.time.time_since_epoch() - info.start.unix_time);
        info.end = std::max(info.end, mark.time);
    }
    info.notes = notes.sentences();
    return log;
}

} // namespace gpuscope::logs
