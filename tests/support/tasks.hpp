#pragma once

#include <cmath>

#include "base/text.hpp"
#include "inputs/tasks/team.hpp"
#include "model/trace.hpp"
#include "support/composed.hpp"
#include "support/recordings.hpp"

namespace gpuscope::test {

/// Task `rank` of a job with two on each host. It sees the host's two GPUs, and works on one as PID 100 + that.
/// Its times are `shift` later than a MemoryRecording's.
class Rank : public Recording {
public:
    Rank(int rank, int size, Duration length) : own(length, 2), gpu(rank % 2) {
        own.facts.hostname = formatted("node{}", rank / 2);
        own.facts.machine = {{"cpus", "96"}, {"cpu_affinity", std::to_string(gpu)}};
        own.facts.environment = {
            {"SLURM_JOB_ID", "123"}, {"SLURM_PROCID", std::to_string(rank)}, {"SLURM_NTASKS", std::to_string(size)}};
        own.shape = [this](Sample& sample, Duration offset) {
            fill(sample, to_seconds(offset));
            return true;
        };
    }

    [[nodiscard]] const RecordingInfo& info() const override {
        if (info_.end != own.facts.end + shift) {
            info_ = own.facts;
            info_.start = {start + shift, own.facts.start.unix_time + shift};
            info_.end += shift;
        }
        return info_;
    }
    [[nodiscard]] const Steps& steps() const override { return own.marked; }
    [[nodiscard]] const std::vector<Event>& events() const override { return own.happened; }
    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        return own.read(from - shift, to - shift, visit);
    }
    Result<void> read_trace(const TraceVisitor& visit) override {
        visit({.from = start + shift, .to = start + shift + 1s, .lane = {100, "python"}});
        return {};
    }
    Result<std::shared_ptr<const StackTable>> stack_table() override { return own.stack_table(); }
    /// Only samples.
    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override {
        const auto pass_on = [&](StackSample sample) {
            sample.time += shift;
            visit.sample(sample);
        };
        return visit.sample ? own.read_stacks(from - shift, to - shift, {.sample = pass_on}) : Result<void>();
    }
    Result<bool> refresh() override { return own.refresh(); }

    /// After `shift` has been set.
    void mark(const std::string& name, Duration from, Duration to) { own.add_step(name, from + shift, to + shift); }

    MemoryRecording own;
    int gpu;
    Duration shift{};
    std::function<void(Sample&, double seconds)> change = [](Sample&, double) {};

private:
    void fill(Sample& sample, double seconds) const {
        sample.time += shift;
        sample.anchor = info().start;
        sample.host_read_at = sample.job.read_at = sample.job.processes_read_at = sample.time;
        sample.job.readings["cpu_percent"] = 2;
        sample.job.readings["blocked_threads"] = 0.0;
        sample.job.readings["allowed_cpus"] = 8;
        sample.job.readings["memory_limit_bytes"] = 64 * gibibyte;
        for (GpuSample& each : sample.gpus) {
            each.read_at = sample.time;
            each.device.uuid += "-" + own.facts.hostname;
            each.used_by_job = each.device.index == gpu;
            Process& process = each.processes.emplace_back(make_process(100 + each.device.index, "python", 10));
            process.owner = each.used_by_job ? Owner::job : Owner::stranger;
            process.readings["cpu_percent"] = 2;
            if (each.used_by_job) {
                sample.job.processes.emplace_back(process.identity).readings["cpu_percent"] = 2;
            }
            run_kernels(each, 100);
            hold_memory(each, 10);
            // 625 W, on a counter that each task reads at times of its own.
            const double read_at = seconds - std::fmod(seconds, 5 + (2 * gpu));
            each.readings["energy_counter_joules"] = 1e6 + (625 * (read_at + to_seconds(shift)));
        }
        change(sample, seconds);
    }

    mutable RecordingInfo info_;
};

class Tasks : public testing::Test {
protected:
    void launch(int size, Duration length = 70s) {
        for (int rank = 0; rank < size; ++rank) {
            auto recording = std::make_unique<Rank>(rank, size, length);
            ranks.push_back(recording.get());
            collection.parts.emplace_back(formatted("{}.gpuscope", ranks.size()), std::move(recording));
        }
    }
    Recording& merge() { return *(merged = tasks::combine(std::move(collection)).value()); }
    const Report& diagnose() {
        report = make_report(merge()).value();
        trace_.emplace(__FILE__, __LINE__, text_of(report));
        return report;
    }
    [[nodiscard]] std::vector<std::string_view> found() const { return ids_of(report.diagnosis.findings); }
    [[nodiscard]] std::vector<std::string> labels() const {
        std::vector<std::string> all;
        all.reserve(report.gpus.size());
        for (const ReportedGpu& gpu : report.gpus) {
            all.push_back(gpu.device.label());
        }
        return all;
    }
    /// The second task of each host works on the first one's GPU, as PID 101.
    void share_gpus() {
        for (Rank* const rank : ranks) {
            rank->change = [second = rank->gpu == 1](Sample& sample, double) {
                GpuSample& shared = sample.gpus[0];
                shared.processes.push_back(sample.gpus[1].processes.front());
                shared.used_by_job = true;
                sample.gpus[1].used_by_job = false;
                shared.processes[0].readings["utilization_percent"] = 50;
                shared.processes[1].readings["utilization_percent"] = 50;
                shared.processes[1].owner = second ? Owner::job : Owner::stranger;
                hold_memory(shared, 10);
                leave(sample.gpus[1]);
            };
        }
    }

    tasks::Collection collection{.from_folder = true};
    std::vector<Rank*> ranks;
    std::unique_ptr<Recording> merged;
    Report report;

private:
    std::optional<testing::ScopedTrace> trace_;
};

} // namespace gpuscope::test
