#include "inputs/logs/source.hpp"

#include <algorithm>

namespace gpuscope::logs {
namespace {

const std::array all_formats{csv_format,     smi_table_format, smi_query_format,
                             gpustat_format, dcgmi_format,     tegrastats_format};

constexpr std::size_t most_lines_ahead = 20000;
constexpr std::size_t most_bytes_ahead = std::size_t{4} << 20U;
constexpr std::size_t most_bytes_searched = std::size_t{64} << 20U;
constexpr std::size_t overlapping_lines = 50; ///< so that a table is not parted from its date
constexpr std::size_t convincing_rows = 200;
constexpr std::size_t most_rows_ahead = 512;

/// Reads the lines that were looked ahead at, and throws away all but the count of rows and any failure.
std::size_t try_format(NewFormat make, const Output& real, std::optional<Failure>& failure) {
    Notes notes;
    RecordingInfo info;
    Output out{real.options, notes, info, real.ahead, real.place};
    const auto format = make(out);
    for (const Line& line : out.ahead) {
        if (out.place.line = line.number; !out.failure && out.rows.size() < convincing_rows) {
            format->take(line);
        }
    }
    if (!out.failure) {
        format->finish();
    }
    failure = out.failure ? out.failure : failure;
    return std::min(out.rows.size() + (out.content >= Content::job_processes ? 1 : 0), convincing_rows);
}

} // namespace

/// Returns whether the file has ended.
Result<bool> Source::look_ahead(std::size_t& bytes) {
    ahead_.erase(ahead_.begin(), ahead_.end() - static_cast<long>(std::min(ahead_.size(), overlapping_lines)));
    for (const std::size_t most = bytes + most_bytes_ahead; ahead_.size() < most_lines_ahead && bytes < most;) {
        const auto more = reader_.next(line_);
        if (!more || !*more) {
            return more.map([](bool) { return true; });
        }
        bytes += line_.ended ? line_.text.size() + 1 : longest_line;
        ahead_.push_back(line_);
    }
    return false;
}

Result<Content> Source::open() {
    RETURN_IF_FAILED(LineReader::open(path_).map([&](LineReader reader) { reader_ = std::move(reader); }));
    std::optional<Failure> failure;
    for (std::size_t bytes = 0; bytes < most_bytes_searched;) {
        const bool at_start = bytes == 0;
        const auto ended = look_ahead(bytes);
        RETURN_IF_FAILED(ended);
        if (*ended && at_start && std::ranges::all_of(ahead_, is_blank, &Line::text)) {
            return Content::other;
        }
        std::pair<std::size_t, NewFormat> best;
        // The first format is CSV. Its header is near the top, but a tag of XML can look like one.
        const bool is_xml =
            std::ranges::any_of(ahead_, [](const Line& each) { return contains(each.text, "<nvidia_smi_log>"); });
        for (const NewFormat make : std::span(all_formats).subspan(at_start && !is_xml ? 0 : 1)) {
            const std::size_t rows = best.first < convincing_rows ? try_format(make, out_, failure) : 0;
            best = rows > best.first ? std::pair(rows, make) : best;
        }
        if (best.first > 0) {
            format_ = best.second(out_);
            return out_.content;
        }
        const auto is_binary = [](const std::string& text) { return text.find_first_of("\1\2\3\4") < text.size(); };
        if (at_start && std::ranges::count_if(ahead_, is_binary, &Line::text) * 10 > std::ssize(ahead_)) {
            return no_log(path_, "it is not text");
        }
        bytes = *ended ? most_bytes_searched : bytes;
    }
    return failure ? tl::unexpected(*failure) : no_log(path_, "there are no readings near its start");
}

Result<void> Source::read_line() {
    const bool replays = replayed_ < ahead_.size();
    const auto more = replays ? true : reader_.next(line_);
    RETURN_IF_FAILED(more);
    if (*more) {
        const Line& line = replays ? ahead_[replayed_++] : line_;
        out_.place.line = line.number;
        format_->take(line);
    } else {
        std::exchange(format_, nullptr)->finish();
    }
    for (; !out_.failure && !out_.rows.empty(); out_.rows.pop_front()) {
        Row& row = out_.rows.front();
        RETURN_IF_FAILED(row.stamp ? clock_.read(*row.stamp, row.place).map([&](RowTime time) { row.moment = time; })
                                   : Result<void>());
        out_.content == Content::processes ? add_up(std::move(row)) : ready_.push_back(std::move(row));
    }
    if (!*more) {
        std::ranges::move(std::exchange(sums_, {}), std::back_inserter(ready_));
        if (reader_.is_cut_short()) {
            out_.notes.add("The compressed log stops before its end. It was read as far as it goes.");
        }
        if (out_.content <= Content::processes && clock_.runs_backwards()) {
            return fail(formatted("The times in {} run backwards.", path_), "Sort its rows by time, oldest first.");
        }
    }
    return out_.failure ? tl::unexpected(*out_.failure) : Result<void>();
}

/// Makes rows of GPUs from those of their processes.
void Source::add_up(Row row) {
    out_.notes.add(row.names_gpu() ? "The log lists processes. A GPU's figures are the sums of their known figures."
                                   : "The log lists processes without their GPU, so they were added up as one GPU's.");
    row.index = row.names_gpu() ? row.index : 0;
    const auto gpu_of = [](const Row& each) { return std::tie(each.index, each.uuid, each.bus); };
    auto sum = std::ranges::find(sums_, gpu_of(row), gpu_of);
    const bool is_listed =
        sum != sums_.end() && (row.processes->empty() || sum->processes->empty() ||
                               std::ranges::count(*sum->processes, row.processes->front().pid, &Process::pid) > 0);
    // Where the stamps are fine enough to tell, a process that is listed again at once uses a further GPU.
    const Row& last = sums_.empty() ? row : sums_.back();
    const bool timed = row.moment && last.moment;
    const bool starts_again = (is_listed || row.index < last.index) && (!timed || row.moment->resolution >= 1s);
    const bool is_later = timed ? std::chrono::abs(row.moment->time - last.moment->time) > 50ms : row.starts_block;
    if (starts_again || is_later || sums_.size() > most_gpus) {
        std::ranges::move(std::exchange(sums_, {}), std::back_inserter(ready_));
        sum = sums_.end();
    }
    if (sum == sums_.end()) {
        sums_.push_back(std::move(row));
        return;
    }
    for (const GpuMetric metric : GpuMetric::all()) {
        if (Reading& total = sum->readings[metric]; row.readings[metric].known()) {
            total = std::min(total.value_or(0) + row.readings[metric].value(), metric.info().max);
        }
    }
    if (!is_listed && sum->processes->size() < most_processes) {
        std::ranges::move(*row.processes, std::back_inserter(*sum->processes));
    }
}

Result<bool> Source::next() {
    const auto needs_position = [&] { return !ready_.front().names_gpu() && out_.content == Content::gpus; };
    const std::size_t enough = positions_.has_learned() ? 1 : most_rows_ahead;
    while (format_ && (ready_.empty() || (ready_.size() < enough && needs_position()))) {
        RETURN_IF_FAILED(read_line());
    }
    if (ready_.empty()) {
        return false;
    }
    if (needs_position()) {
        RETURN_IF_FAILED(enough == 1 ? Result<void>() : positions_.learn(ready_, out_.options.gpu_count, out_.notes));
        ready_.front().index = positions_.next(ready_.front(), out_.notes);
    }
    row_ = std::move(ready_.front());
    ready_.pop_front();
    return true;
}

} // namespace gpuscope::logs
