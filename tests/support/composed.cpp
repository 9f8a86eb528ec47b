#include "support/composed.hpp"

#include <algorithm>

#include "present/wording/conclusions.hpp"

namespace gpuscope::test {
namespace {

void add_up_memory(GpuSample& gpu) {
    GpuReadings& readings = gpu.readings;
    readings["memory_used_bytes"] = process_memory_bytes(gpu).value() + readings["memory_unattributed_bytes"].value();
    readings["memory_reserved_bytes"] = gibibyte / 2;
    readings["memory_free_bytes"] = (79.5 * gibibyte) - readings["memory_used_bytes"].value();
}

void make_healthy(Sample& sample) {
    sample.job.processes_read_at = sample.time;
    sample.job.readings["cpu_percent"] = sample.job.readings["blocked_threads"] = 0.0;
    sample.job.readings["allowed_cpus"] = 96;
    for (GpuSample& gpu : sample.gpus) {
        gpu.given_to_job = gpu.used_by_job = true;
        properties_of(gpu).max_sm_clock_mhz = 2000;
        gpu.readings["sm_clock_mhz"] = 2000;
        Process& process = gpu.processes.emplace_back(make_process(100 + gpu.device.index, "python", 10));
        process.owner = Owner::job;
        sample.job.processes.emplace_back(process.identity).threads.emplace_back(process.pid, "python");
        sample.job.processes.back().readings["host_memory_bytes"] = gibibyte;
        run_kernels(gpu, 100);
        hold_memory(gpu, 10);
        use_cpu(sample, gpu.device.index, 2);
    }
}

} // namespace

void Composed::compose(Duration length, int gpu_count, Change change) {
    recording.emplace(length, gpu_count);
    recording->facts.machine["cpus"] = "96";
    recording->shape = [change = std::move(change)](Sample& sample, Duration offset) {
        make_healthy(sample);
        change(sample, to_seconds(offset));
        return true;
    };
}

const Diagnosis& Composed::diagnose(Instant from, Instant to) {
    report = make_report(*recording, from, to).value();
    trace_.emplace(__FILE__, __LINE__, text_of(report));
    for (const Finding& each : report.diagnosis.findings) {
        EXPECT_TRUE(each.rule != nullptr || std::ranges::any_of(wording::finding_wordings(),
                                                                [&](const wording::Wording& row) {
                                                                    return row.id == each.id && row.form == each.form;
                                                                }))
            << each.id << " has no wording for its form " << each.form;
    }
    return report.diagnosis;
}

const Diagnosis& Composed::diagnose(Duration length, int gpu_count, Change change) {
    compose(length, gpu_count, std::move(change));
    return diagnose();
}

void run_kernels(GpuSample& gpu, double percent, double fill) {
    GpuReadings& readings = gpu.readings;
    readings["utilization_percent"] = percent;
    readings["sm_active_percent"] = readings["sm_occupancy_percent"] = percent * fill;
    readings["fp32_active_percent"] = 0.9 * percent * fill;
    readings["dram_active_percent"] = readings["memory_utilization_percent"] = 0.3 * percent * fill;
    readings["power_watts"] = 125 + (5 * percent * fill);
    if (!gpu.processes.empty()) {
        gpu.processes.front().readings["utilization_percent"] = percent;
    }
}

void drop_gpm(GpuSample& gpu) {
    for (const GpuMetric metric : GpuMetric::all()) {
        if (metric.info().help.ends_with("Needs GPM.")) {
            gpu.readings[metric] = Reason::unsupported;
        }
    }
}

void hold_memory(GpuSample& gpu, double gib, double unattributed_gib) {
    if (!gpu.processes.empty()) {
        gpu.processes.front().readings["memory_bytes"] = gib * gibibyte;
    }
    gpu.readings["memory_unattributed_bytes"] = unattributed_gib * gibibyte;
    add_up_memory(gpu);
}

BusyThread& use_cpu(Sample& sample, int rank, double percent) {
    JobProcess& process = sample.job.processes.at(static_cast<std::size_t>(rank));
    const double before = std::exchange(process.readings["cpu_percent"], percent).value_or(0);
    sample.job.readings["cpu_percent"] = sample.job.readings["cpu_percent"].value() + percent - before;
    for (Process& on_gpu : sample.gpus.at(static_cast<std::size_t>(rank)).processes) {
        on_gpu.readings["cpu_percent"] = on_gpu.owner == Owner::job ? Reading(percent) : Reading();
    }
    process.threads.front().readings["cpu_percent"] = percent;
    return process.threads.front();
}

JobProcess& add_worker(Sample& sample, int pid, const std::string& name, double percent) {
    JobProcess& process = sample.job.processes.emplace_back(make_process(pid, name, 0).identity);
    process.readings["cpu_percent"] = process.threads.emplace_back(pid, name).readings["cpu_percent"] = percent;
    process.readings["host_memory_bytes"] = gibibyte;
    sample.job.readings["cpu_percent"] = sample.job.readings["cpu_percent"].value() + percent;
    return process;
}

Process& add_stranger(GpuSample& gpu, Reading percent, double gib) {
    Process& process = gpu.processes.emplace_back(make_process(900, "miner", gib));
    process.owner = Owner::stranger;
    process.readings["utilization_percent"] = percent;
    add_up_memory(gpu);
    return process;
}

void leave(GpuSample& gpu) {
    gpu.processes.clear();
    run_kernels(gpu, 0);
    hold_memory(gpu, 0);
}

void load_frameworks(Sample& sample, std::string_view ids) {
    for (JobProcess& process : sample.job.processes) {
        const auto loaded = std::make_shared<ProcessIdentity>(*process.identity);
        loaded->frameworks = Frameworks::parse(ids);
        for (GpuSample& gpu : sample.gpus) {
            for (Process& on_gpu : gpu.processes) {
                on_gpu.identity = on_gpu.identity == process.identity ? loaded : on_gpu.identity;
            }
        }
        process.identity = loaded;
    }
}

} // namespace gpuscope::test
