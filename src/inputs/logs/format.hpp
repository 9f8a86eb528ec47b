#pragma once

// What a format has to do: turn lines into rows. Each has a file in formats/, and a place in source.cpp's list.

#include <deque>

#include "inputs/logs/columns.hpp"
#include "inputs/logs/lines.hpp"
#include "inputs/logs/log_clock.hpp"

namespace gpuscope::logs {

inline constexpr std::size_t most_processes = 4096; ///< of one GPU at one time

/// What a file's rows are of. The last two are CudaMon's, and go with a file of GPUs.
enum class Content : std::uint8_t { other, gpus, processes, job_processes, steps };

/// What a log says of one GPU, process or step at one time. Text that it lacks is empty.
struct Row {
    Place place;
    std::optional<Stamp> stamp;
    std::optional<RowTime> moment; ///< Source works it out from the stamp.
    bool starts_block = false;     ///< It is the first after a header or a line with the time.
    bool has_old_stamp = false;    ///< from such a line, which an earlier row has had too
    bool from_dmon = false;
    std::optional<int> index;
    std::string host;
    std::string uuid;
    std::string bus;  ///< as written
    std::string name; ///< of the GPU or the step
    GpuReadings readings;
    Reading highest_clock_mhz;
    bool mig = false;
    std::optional<std::vector<Process>> processes; ///< unset if the log does not list them

    [[nodiscard]] bool names_gpu() const { return index || !uuid.empty() || !bus.empty(); }
};

/// Where a format puts what it reads.
struct Output {
    const Options& options;
    Notes& notes;
    RecordingInfo& info;
    const std::vector<Line>& ahead; ///< the first lines that the format will be given
    Place place;                    ///< of the present line
    Content content = Content::gpus;
    std::deque<Row> rows;
    std::optional<Failure> failure; ///< Reading stops once it is set.

    std::optional<Stamp> block_stamp;
    bool block_is_new = false;
    bool stamp_is_old = false;

    /// Starts a block if the line holds a date or time, which the next rows then have.
    bool take_time(std::string_view line);
    Row new_row();
    /// Puts a cell into the row, unless it has that already.
    Form set(Row& row, const Column& column, std::string_view cell, char separator = ',');
    /// The same for several cells. `names` is a literal with nvidia-smi's or dmon's name for each, between spaces.
    void set(Row& row, std::string_view names, std::span<const std::string_view> cells);
    void refuse(const tl::unexpected<Failure>& why) { failure = failure.value_or(why.value()); }
};

/// Adds a process to the row's list. `type` is as nvidia-smi writes it.
void add_process(Row& row, std::string_view pid, std::string_view program, std::string_view type, Reading bytes);
/// A number of MiB, or one with its unit.
Reading bytes_in(std::string_view cell);

struct Format {
    explicit Format(Output& output) : out(output) {}
    virtual ~Format() = default;
    /// A line that is not of this format is passed over.
    virtual void take(const Line& line) = 0;
    virtual void finish() {}

    Output& out;
};

using NewFormat = std::unique_ptr<Format> (*)(Output&);
template <class Own> std::unique_ptr<Format> new_format(Output& out) {
    return std::make_unique<Own>(out);
}

extern const NewFormat csv_format, smi_table_format, smi_query_format, gpustat_format, dcgmi_format, tegrastats_format;

} // namespace gpuscope::logs
