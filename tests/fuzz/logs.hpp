#pragma once

// The input is a log, or has a section for each of its files. A section named after an option holds that one's value.

#include "fuzz/promises.hpp"
#include "inputs/logs/log.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test::fuzz {

/// False if the section is no option. Values are held to what the command line lets through.
inline bool take_option(const Section& section, logs::Options& options) {
    const std::string_view value = trim(section.text);
    if (section.name == "--columns") {
        const std::vector<std::string_view> names = split(value, ',');
        options.columns.assign(names.begin(), names.end());
    } else if (section.name == "--interval") {
        options.interval = std::max(parse_number<int>(value).value_or(1), 1) * 1ms;
    } else if (section.name == "--date-order") {
        options.date_order = value == "dmy" ? logs::DateOrder::day_first : logs::DateOrder::month_first;
    } else if (section.name == "--gpu-count") {
        options.gpu_count = std::clamp(parse_number<int>(value).value_or(1), 1, logs::most_gpus);
    } else {
        return false;
    }
    return true;
}

inline void check_logged(const Sample& sample) {
    require(!sample.gpus.empty(), "a sample has a GPU");
    int before = -1;
    for (const GpuSample& gpu : sample.gpus) {
        require(std::exchange(before, gpu.device.index) < gpu.device.index && before < logs::most_gpus,
                "GPUs come by index, each once");
        require(gpu.read_at && *gpu.read_at <= sample.time, "no GPU is read after its sample");
        require_in_range(gpu.readings);
        for (const Process& process : gpu.processes) {
            require_in_range(process.readings);
            require(process.pid >= 0 && std::ranges::count(gpu.processes, process.pid, &Process::pid) == 1,
                    "a GPU lists a process once");
        }
    }
}

inline std::size_t run_logs(std::string_view input) {
    constexpr std::size_t most_files = 4;
    static const Sandbox sandbox;
    logs::Options options;
    std::vector<std::string> paths;
    for (const Section& section : sections_of(input)) {
        if (!take_option(section, options) && paths.size() < most_files) {
            const std::string name = formatted("/{}.csv", paths.size());
            sandbox.write(name, std::string(section.text));
            paths.push_back(sandbox.path(name));
        }
    }
    std::vector<Instant> times;
    const auto log = logs::read(paths, options, [&](const Sample& sample) {
        require(sample.time >= (times.empty() ? sample.anchor.instant : times.back() + 1ms),
                "samples come from the start on, a millisecond or more apart");
        times.push_back(sample.time);
        check_logged(sample);
    });
    if (!log) {
        require_explained(log.error());
        return 0;
    }
    const RecordingInfo& info = log->info;
    require(!times.empty() && times.size() <= input.size() && std::ssize(times) == info.health.ticks,
            "a log has samples, which are counted");
    require(info.end >= times.back() && info.interval >= 1ms, "a log ends after its samples, and has an interval");
    require(std::ranges::is_sorted(log->marks, {}, &Mark::time), "marks come by time");
    for (const Mark& mark : log->marks) {
        require(mark.time >= info.start.instant && mark.time <= info.end, "a mark lies within its log");
    }
    std::ranges::for_each(info.notes, require_printable);
    return times.size();
}

} // namespace gpuscope::test::fuzz
