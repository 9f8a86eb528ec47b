#include "remote/smi.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/logs/columns.hpp"
#include "model/secrets.hpp"
#include "platform/file.hpp"
#include "remote/description.hpp"

namespace gpuscope::remote {
namespace {

// Every driver from 450 on knows these. The first ones cost almost nothing to read, and the others ten times as much.
constexpr std::string_view load_fields =
    "index,utilization.gpu,utilization.memory,memory.used,memory.free,memory.total,"
    "temperature.gpu,power.draw,clocks.sm,clocks_throttle_reasons.active";
constexpr std::string_view slow_fields = "enforced.power.limit,ecc.errors.uncorrected.volatile.total";
constexpr std::string_view text_fields = "uuid,driver_version,mig.mode.current,compute_mode,name";

/// The loop notices that the connection is gone only when it prints.
constexpr Duration longest_loop_interval = 10s;
/// A process that comes or goes changes the used memory. So the processes are listed soon after that, and else seldom.
constexpr Duration busy_listing_period = 5s;
constexpr Duration quiet_listing_period = 2min;
constexpr std::size_t longest_listed_line = 1000;
constexpr std::size_t most_listed_lines = most_gpus + (2 * most_processes);

std::string_view take_cell(std::string_view& row) {
    return trim(take_until(row, ','));
}

std::vector<logs::Column> columns_of(std::string_view fields) {
    auto columns =
        transformed(split(fields, ','), [](std::string_view name) { return logs::find_column(name, false); });
    std::erase_if(columns, [](const logs::Column& column) { return column.role != logs::Role::metric; });
    return columns;
}

void take_cells(std::string_view& row, const std::vector<logs::Column>& columns, GpuReadings& readings) {
    for (const logs::Column& column : columns) {
        readings[column.metric] =
            column.metric.checked(logs::parse_quantity(take_cell(row), column.scale, ',').reading);
    }
}

void take_load_cells(std::string_view& row, Instant time, GpuSample& gpu) {
    static const std::vector<logs::Column> columns = columns_of(load_fields);
    const bool is_lost = contains(row, "[GPU is lost]") || contains(row, "[GPU requires reset]");
    gpu.status = is_lost ? GpuStatus::lost : GpuStatus::ok;
    gpu.problem.cause = is_lost ? "nvidia-smi says that the GPU is lost or needs a reset" : "";
    gpu.read_at = time;
    take_cells(row, columns, gpu.readings);
}

/// False if it is no GPU's row, but a message.
bool add_listed_gpu(std::string_view row, Instant time, Sample& sample) {
    static const std::vector<logs::Column> slow_columns = columns_of(slow_fields);
    GpuSample gpu{.processes_unknown = Reason::none, .xids_unknown = Reason::unsupported};
    gpu.readings.fill(Reason::not_recorded);
    gpu.device.index = parse_number<std::uint8_t>(take_cell(row)).value_or(most_gpus);
    take_load_cells(row, time, gpu);
    take_cells(row, slow_columns, gpu.readings);
    const std::string_view uuid = take_cell(row);
    const std::string_view driver = take_cell(row);
    gpu.mig = take_cell(row) == "Enabled";
    const auto modes = std::to_array<std::pair<std::string_view, ComputeMode>>(
        {{"Default", ComputeMode::shared},
         {"Prohibited", ComputeMode::prohibited},
         {"Exclusive_Process", ComputeMode::exclusive_process}});
    gpu.properties = std::make_shared<const Properties>(
        Properties{.compute_mode = look_up(modes, take_cell(row)).value_or(ComputeMode::unknown)});
    gpu.device.name = trim(row);
    gpu.device.uuid = is_plain_uuid(uuid) ? uuid : "";
    if (gpu.device.name.empty() || std::cmp_greater_equal(gpu.device.index, most_gpus) ||
        (!sample.gpus.empty() && gpu.device.index <= sample.gpus.back().device.index)) {
        return false;
    }
    sample.driver.version = driver;
    sample.gpus.push_back(std::move(gpu));
    return true;
}

/// `program` is a path, as the driver gives it.
std::shared_ptr<const ProcessIdentity> identity_of(int pid, std::string_view program, std::string_view command,
                                                   std::optional<unsigned> uid = {}, std::string_view user = "") {
    return std::make_shared<const ProcessIdentity>(ProcessIdentity{.key = {pid},
                                                                   .name = masked(base_name(take_word(program))),
                                                                   .command = masked(command),
                                                                   .uid = uid,
                                                                   .user = std::string(user)});
}

/// False if it is no process's row, but a message.
bool add_listed_process(std::string_view row, Sample& sample) {
    const auto gpu = std::ranges::find(sample.gpus, take_cell(row),
                                       [](const GpuSample& each) -> std::string_view { return each.device.uuid; });
    Process process{.pid = parse_number<int>(take_cell(row)).value_or(0), .compute = true};
    if (gpu == sample.gpus.end() || process.pid <= 0) {
        return false;
    }
    constexpr ProcessMetric memory = "memory_bytes";
    process.readings.fill(Reason::not_recorded);
    process.readings[memory] =
        memory.checked(logs::parse_quantity(take_cell(row), {Unit::bytes, mebibyte}, ',').reading);
    if (row = trim(row); !row.empty() && !row.starts_with('[')) { // as in "[Not Found]"
        process.identity = identity_of(process.pid, row, row);
    }
    gpu->processes.push_back(std::move(process));
    return true;
}

/// From a row of ps.
void name_process(std::string_view row, Sample& sample) {
    constexpr ProcessMetric elapsed = "elapsed_seconds";
    const auto pid = parse_number<int>(take_word(row));
    const auto uid = parse_number<unsigned>(take_word(row));
    const std::string_view user = take_word(row);
    const auto seconds = parse_number<unsigned>(take_word(row));
    for (GpuSample& gpu : sample.gpus) {
        if (const auto process = std::ranges::find(gpu.processes, pid, &Process::pid);
            process != gpu.processes.end() && uid && seconds) {
            process->identity = identity_of(process->pid, row, trim(row), uid, user);
            process->readings[elapsed] = elapsed.checked(*seconds);
        }
    }
}

Sample parse_listing(const std::vector<std::string>& lines, Instant time) {
    Sample sample;
    sample.host.fill(Reason::not_recorded);
    std::string message;
    for (std::string_view row : lines) {
        const std::string_view kind = take_word(row);
        row = trim(row);
        if (kind == "gpu" && !add_listed_gpu(row, time, sample) && message.empty()) {
            message = row;
        } else if (kind == "app" && !row.empty() && !row.starts_with("No running") &&
                   !add_listed_process(row, sample)) {
            std::ranges::for_each(sample.gpus, [](GpuSample& gpu) { gpu.processes_unknown = Reason::failed; });
        } else if (kind == "ps") {
            name_process(row, sample);
        }
    }
    if (sample.gpus.empty() || !message.empty()) {
        sample.failure = {message.empty() ? "nvidia-smi lists no GPU." : formatted("nvidia-smi says: \"{}\".", message),
                          "Run `nvidia-smi` on that host to see more."};
    }
    limit_processes(sample);
    return sample;
}

} // namespace

std::string smi_script(std::optional<Duration> interval) {
    // `tag` writes each line at once, so that the loop's rows cannot land in the middle of one.
    std::string script = formatted(
        R"(tag() {{ cut -c-{} | while read -r line; do printf "%s %s\n" $1 "$line"; done; }}; )"
        R"(smi="nvidia-smi --format=csv,noheader,nounits"; )"
        R"(list() {{ $smi --query-gpu={},{},{} 2>&1 | tag gpu; )"
        R"(apps=$($smi --query-compute-apps=gpu_uuid,pid,used_memory,process_name 2>&1); printf "%s\n" "$apps" | tag app; )"
        R"(pids=$(printf "%s\n" "$apps" | cut -s -d, -f2 | grep -x " *[1-9][0-9]*"); )"
        R"([ -z "$pids" ] || ps -ww -o pid= -o uid= -o user:32= -o etimes= -o args= -p $pids 2>&1 | tag ps; )"
        R"(echo end; }}; list </dev/null)",
        2 * longest_listed_line, load_fields, slow_fields, text_fields);
    if (interval) {
        script += formatted("; $smi --query-gpu={} -lms {} 2>&1 & while read line; do list </dev/null; done; kill $! ",
                            load_fields, std::min(*interval, longest_loop_interval) / 1ms);
    }
    return script;
}

Decoder::Outcome SmiDecoder::take(std::string_view line, Instant time, Sample& sample) {
    if (line == "end") {
        sample = parse_listing(std::exchange(listing_, {}), time);
        listed_at_ = read_at_ = time;
        list_at_ = time + quiet_listing_period;
        is_asking_ = false;
        return Outcome::new_sample;
    }
    if (!is_one_of(line.substr(0, line.find(' ')), "gpu app ps")) {
        return take_load(line, time, sample);
    }
    if (listing_.size() < most_listed_lines) {
        listing_.emplace_back(without_cut_url(line.substr(0, longest_listed_line), longest_listed_line));
    }
    return Outcome::nothing_new;
}

Decoder::Outcome SmiDecoder::take_load(std::string_view row, Instant time, Sample& sample) {
    const bool is_whole = std::ranges::count(row, ',') == std::ranges::count(load_fields, ',');
    const auto gpu = std::ranges::find(sample.gpus, parse_number<int>(take_cell(row)),
                                       [](const GpuSample& each) { return each.device.index; });
    if (!is_whole || gpu == sample.gpus.end()) {
        return Outcome::nothing_new;
    }
    constexpr ProcessMetric elapsed = "elapsed_seconds";
    for (Process& process : gpu->processes) {
        if (Reading& seconds = process.readings[elapsed]; seconds.known()) {
            seconds = elapsed.checked(seconds.value() + to_seconds(time - gpu->read_at.value_or(time)));
        }
    }
    const Reading used = gpu->readings["memory_used_bytes"];
    take_load_cells(row, time, *gpu);
    const double growth = gpu->readings["memory_used_bytes"].value_or(0) - used.value_or(0);
    if (growth != 0) {
        // A GPU that seems free must not go on seeming so after a job has come.
        const bool is_urgent = gpu->processes.empty() && growth >= notable_unattributed_bytes;
        list_at_ = std::min(list_at_, is_urgent ? time : listed_at_ + busy_listing_period);
    }
    if (gpu + 1 != sample.gpus.end()) {
        return Outcome::nothing_new;
    }
    read_at_ = time;
    return Outcome::new_sample;
}

Instant SmiDecoder::next_request() const {
    if (is_asking_) {
        return never;
    }
    // The loop may have failed, as it does when a GPU is lost. A listing then takes its place.
    return std::min(list_at_, read_at_ + interval_ + 1s);
}

} // namespace gpuscope::remote
