#include "inputs/logs/log.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "inputs/logs/cudamon.hpp"
#include "inputs/logs/gpu_log.hpp"
#include "inputs/logs/ticks.hpp"

namespace gpuscope::logs {
namespace {

class Importer {
public:
    explicit Importer(const Options& options) : options_(options), processes_(notes_) {}

    Result<Log> read(const std::vector<std::string>& paths, const Recording::Visitor& visit) {
        const std::vector<std::string> files = with_siblings(paths);
        for (const std::string& file : files) {
            RETURN_IF_FAILED(open(file, files.size() == 1));
        }
        if (gpu_logs_.empty()) {
            return fail(formatted("There are no readings of GPUs in {}.", join(files, " or ")),
                        "CudaMon writes them to the file whose name ends in _device_metrics.csv. Give that file too.");
        }
        std::ranges::stable_sort(log_.marks, {}, &Mark::time);
        const auto earliest = log_.marks.empty() ? std::nullopt : std::optional(log_.marks[0].time.time_since_epoch());
        Ticks ticks(options_, notes_, log_.info, processes_, earliest, visit);
        return merge(ticks).and_then([&] { return ticks.finish(); }).and_then([&] { return finish(); });
    }

private:
    Result<void> open(const std::string& path, bool alone) {
        auto table = Table::open(path, options_, notes_);
        RETURN_IF_FAILED(table);
        if (!table->content()) {
            notes_.add(formatted("{} is empty.", base_name(path)));
            return alone ? no_log(path, "it is empty") : Result<void>();
        }
        if (table->content() == Content::steps) {
            return read_steps(*table, log_.marks);
        }
        if (table->content() == Content::processes) {
            processes_.add(std::move(*table));
            return {};
        }
        if (gpu_logs_.empty()) {
            log_.info.command = base_name(path);
        }
        gpu_logs_.emplace_back(std::move(*table), options_, notes_, log_.info);
        return {};
    }

    /// Feeds the files' rows in order of time, so files may follow one another or each hold a GPU.
    Result<void> merge(Ticks& ticks) {
        std::vector<GpuLog*> open;
        for (GpuLog& log : gpu_logs_) {
            RETURN_IF_FAILED(log.next());
            const bool dated = log.row().moment && log.row().moment->dated;
            if (!dated && (gpu_logs_.size() > 1 || !log_.marks.empty())) {
                return fail(formatted("{} has no dates, so it cannot be put in order with the other files.",
                                      log.row().place.path),
                            "Import it separately, or join consecutive logs with `cat` first.");
            }
            open.push_back(&log);
        }
        const auto time_of = [](const GpuLog* log) { return log->row().moment.value_or(RowTime()).time; };
        while (!open.empty()) {
            const auto first = std::ranges::min_element(open, {}, time_of);
            const auto more = ticks.add((*first)->row()).and_then([&] { return (*first)->next(); });
            RETURN_IF_FAILED(more);
            if (!*more) {
                open.erase(first);
            }
        }
        return {};
    }

    Result<Log> finish() {
        RecordingInfo& info = log_.info;
        for (Mark& mark : log_.marks) {
            mark.time = info.start.instant + (mark.time.time_since_epoch() - info.start.unix_time);
            info.end = std::max(info.end, mark.time);
        }
        info.subject = Subject::log;
        info.complete = true;
        info.notes = notes_.sentences();
        return std::move(log_);
    }

    const Options& options_;
    Notes notes_;
    Log log_;
    ProcessLog processes_;
    std::vector<GpuLog> gpu_logs_;
};

} // namespace

Result<Log> read(const std::vector<std::string>& paths, const Options& options, const Recording::Visitor& visit) {
    return Importer(options).read(paths, visit);
}

} // namespace gpuscope::logs
