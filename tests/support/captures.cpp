#include "support/captures.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <nlohmann/json.hpp>
#include <zlib.h>

#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

using Json = nlohmann::json;
/// From the sample before a span to its last.
using Span = std::span<const Json>;

std::vector<Json> records_of(const std::string& name) {
    const std::string path = SOURCE_FOLDER "/tests/data/captures/" + name + ".jsonl.gz";
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    std::vector<Json> records;
    for (std::vector<char> line(1U << 20U);
         gzgets(file.get(), line.data(), static_cast<int>(line.size())) != nullptr;) {
        records.push_back(Json::parse(line.data()));
    }
    return records;
}

double seconds_of(Span span) {
    return span.back()["t"].get<double>() - span.front()["t"].get<double>();
}

/// The counter at the end, less that of the item with the same id at the start, for each second.
double growth(const Json& last, const Json& earlier_items, const char* id, std::initializer_list<const char*> counters,
              Span span) {
    const auto earlier = std::ranges::find_if(earlier_items, [&](const Json& item) { return item[id] == last[id]; });
    double sum = 0;
    for (const char* counter : counters) {
        sum += last.value(counter, 0.0) - (earlier == earlier_items.end() ? 0 : earlier->value(counter, 0.0));
    }
    return std::max(sum, 0.0) / seconds_of(span);
}

double process_growth(const Json& process, std::initializer_list<const char*> counters, Span span) {
    return growth(process, span.front()["host"], "pid", counters, span);
}

std::shared_ptr<const ProcessIdentity> identity_of(const Json& process) {
    return make_process(process["pid"], process["comm"], 0).identity;
}

void read_gpm(GpuReadings& readings, Span span) {
    constexpr std::array<std::pair<GpuMetric, const char*>, 9> counters{
        {{"sm_active_percent", "sm"},
         {"sm_occupancy_percent", "occupancy"},
         {"tensor_active_percent", "tensor"},
         {"fp64_active_percent", "fp64"},
         {"fp32_active_percent", "fp32"},
         {"fp16_active_percent", "fp16"},
         {"dram_active_percent", "dram"},
         {"pcie_rx_bytes_per_second", "pcie_rx_mib_s"},
         {"pcie_tx_bytes_per_second", "pcie_tx_mib_s"}}};
    for (const auto& [metric, key] : counters) {
        double sum = 0;
        double count = 0;
        for (const Json& sample : span.subspan(1)) {
            if (sample.contains("gpm") && sample["gpm"]["dram"].is_number()) {
                sum += sample["gpm"][key].get<double>();
                count += 1;
            }
        }
        readings[metric] =
            count > 0 ? Reading(sum / count * (metric.info().unit == Unit::percent ? 1 : mebibyte)) : Reason::failed;
    }
}

/// In place of the spot check: the last 100 ms of the byte counters, which wrap.
void read_pcie_counters(GpuReadings& readings, Span span) {
    const auto rate = [&](const char* key) {
        return static_cast<std::uint32_t>(span.back()[key].get<std::uint32_t>() -
                                          span.last(2).front()[key].get<std::uint32_t>()) /
               seconds_of(span.last(2));
    };
    readings["pcie_rx_bytes_per_second"] = rate("pcie_rx_count");
    readings["pcie_tx_bytes_per_second"] = rate("pcie_tx_count");
}

/// The driver credits each 200 ms to one process; the sampler asks it for a mean over some seconds.
double share_of(const Json& pid, Span so_far) {
    double sum = 0;
    double slices = 0;
    for (const Json& sample : so_far.last(std::min<std::size_t>(so_far.size(), 50))) {
        slices += sample["process_utilization"].empty() ? 0 : 1;
        for (const Json& record : sample["process_utilization"]) {
            sum += record["pid"] == pid ? record["sm"].get<double>() : 0;
        }
    }
    return slices > 0 ? sum / slices : 0;
}

GpuSample gpu_of(const Json& header, Span so_far, Span span, bool has_gpm) {
    const Json& last = span.back();
    const auto number = [&](const char* key) { return last[key].get<double>(); };
    GpuSample gpu = make_gpu(0);
    gpu.device.name = header["name"];
    gpu.used_by_job = true;
    properties_of(gpu).max_sm_clock_mhz = 1980;
    GpuReadings& readings = gpu.readings;
    readings.fill(Reason::unsupported);
    readings["utilization_percent"] = number("util_gpu");
    readings["memory_utilization_percent"] = number("util_memory");
    readings["memory_used_bytes"] = number("memory_used");
    readings["memory_total_bytes"] = header["memory_total"].get<double>();
    readings["memory_reserved_bytes"] = header["memory_reserved"].get<double>();
    readings["power_watts"] = number("power_mw") / 1000;
    readings["power_limit_watts"] = header["power_limit_mw"].get<double>() / 1000;
    readings["energy_counter_joules"] = number("energy_mj") / 1000;
    readings["sm_clock_mhz"] = number("clock_sm");
    readings["clock_reasons_mask"] = number("clock_reasons");
    readings["pcie_generation"] = header["pcie_gen"].get<double>();
    readings["pcie_width_lanes"] = header["pcie_width"].get<double>();
    if (span.size() > 1) {
        has_gpm ? read_gpm(readings, span) : read_pcie_counters(readings, span);
    }
    for (const Json& listed : last["compute_processes"]) {
        Process& process =
            gpu.processes.emplace_back(Process{.pid = listed["pid"], .compute = true, .owner = Owner::job});
        process.readings["memory_bytes"] = listed["used_memory"].get<double>();
        process.readings["utilization_percent"] = share_of(listed["pid"], so_far);
        for (const Json& host : last["host"]) {
            if (host["pid"] == listed["pid"] && span.size() > 1) {
                process.identity = identity_of(host);
                process.readings["cpu_percent"] = process_growth(host, {"utime", "stime"}, span);
            }
        }
    }
    return gpu;
}

void read_totals(JobReadings& readings, Span span) {
    const auto total = [&](std::initializer_list<const char*> counters) {
        double sum = 0;
        for (const Json& process : span.back()["host"]) {
            sum += process_growth(process, counters, span);
        }
        return sum;
    };
    readings["cpu_percent"] = total({"utime", "stime"});
    readings["disk_read_bytes_per_second"] = total({"read_bytes"});
    readings["disk_write_bytes_per_second"] = total({"write_bytes"});
}

void read_threads(JobSample& job, Span span) {
    Json earlier = Json::array();
    for (const Json& process : span.front()["host"]) {
        earlier.insert(earlier.end(), process["threads"].begin(), process["threads"].end());
    }
    job.processes.clear();
    double blocked = 0;
    for (const Json& host : span.back()["host"]) {
        JobProcess& process = job.processes.emplace_back(identity_of(host));
        process.readings["cpu_percent"] = process_growth(host, {"utime", "stime"}, span);
        for (const Json& thread : host["threads"]) {
            blocked += thread["state"] == "D" ? 1 : 0;
            if (const double percent = growth(thread, earlier, "tid", {"utime", "stime"}, span); percent >= 5) {
                process.threads.emplace_back(thread["tid"], thread["comm"]).readings["cpu_percent"] = percent;
            }
        }
    }
    job.readings["blocked_threads"] = blocked;
}

} // namespace

CapturedRecording::CapturedRecording(const std::string& name, int stride, bool has_gpm)
    : MemoryRecording(0s, 1, stride * 100ms) {
    std::vector<Json> records = records_of(name);
    const Json header = records.at(0);
    facts.machine["cpus"] = header["host_cores"].dump();
    facts.end = start + from_seconds(records.back()["t"]);
    for (const Json& record : records) {
        if (record["kind"] == "step") {
            if (!marked.occurrences.empty()) {
                marked.occurrences.back().end = start + from_seconds(record["t"]);
            }
            add_step(record["name"], from_seconds(record["t"]), facts.end - start);
        }
    }
    std::erase_if(records, [](const Json& record) { return record["kind"] != "sample"; });
    Sample sample = make_sample(1);
    sample.anchor = facts.start;
    sample.job.readings["allowed_cpus"] = header["host_cores"].get<double>();
    std::vector<double> gaps;
    std::size_t threads_read = 0;
    for (std::size_t i = 0, before = 0; i < records.size(); ++i) {
        if (i % static_cast<std::size_t>(stride) != 0 && i + 1 < records.size()) {
            continue;
        }
        const Span so_far = Span(records).first(i + 1);
        const Span span = so_far.subspan(std::exchange(before, i));
        sample.time = start + from_seconds(records[i]["t"]);
        GpuSample& gpu = sample.gpus[0] = gpu_of(header, so_far, span, has_gpm);
        gpu.read_at = sample.time;
        gaps.push_back(std::max(0.0, gpu.readings["memory_used_bytes"].value() - process_memory_bytes(gpu).value()));
        gpu.readings["memory_unattributed_bytes"] =
            std::ranges::min(std::span(gaps).last(std::min<std::size_t>(gaps.size(), 3)));
        if (i > 0) {
            sample.job.read_at = sample.time;
            read_totals(sample.job.readings, span);
        }
        if (i > 0 && (threads_read == 0 || i - threads_read >= 10)) {
            sample.job.processes_read_at = sample.time;
            read_threads(sample.job, so_far.subspan(std::exchange(threads_read, i)));
        }
        samples_.push_back(sample);
    }
}

Result<void> CapturedRecording::read(Instant from, Instant to, const Visitor& visit) {
    for (const Sample& sample : samples_) {
        if (sample.time >= from && sample.time <= to) {
            visit(sample);
        }
    }
    return {};
}

} // namespace gpuscope::test
