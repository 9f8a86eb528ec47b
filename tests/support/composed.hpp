#pragma once

#include <gmock/gmock.h>

#include "support/diagnoses.hpp"
#include "support/memory_recording.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {

/// A made-up job with a rank on each GPU, read once a second. Until a test changes it, it is healthy: full-chip FP32
/// kernels on 10 GiB, with blocking waits. Rank n is the process "python" with PID 100 + n.
class Composed : public testing::Test {
protected:
    using Change = std::function<void(Sample&, double seconds)>;

    void compose(Duration length, int gpu_count, Change change);
    /// Makes the report. Failures then show its text.
    const Diagnosis& diagnose(Instant from = Instant(), Instant to = never);
    const Diagnosis& diagnose(Duration length, int gpu_count, Change change);

    [[nodiscard]] const Assessment& assessment() const { return report.diagnosis.assessment; }
    [[nodiscard]] Verdict verdict() const { return report.diagnosis.assessment.verdict; }
    [[nodiscard]] std::vector<std::string_view> found() const { return ids_of(report.diagnosis.findings); }
    [[nodiscard]] const Finding& the(std::string_view id) const { return finding(report.diagnosis, id); }

    std::optional<MemoryRecording> recording;
    Report report;

private:
    std::optional<testing::ScopedTrace> trace_;
};

/// Kernels for that percentage of the time, on `fill` of the chip.
void run_kernels(GpuSample& gpu, double percent, double fill = 1);
void drop_gpm(GpuSample& gpu);
/// The job's process holds that much, and the card shows `unattributed_gib` more.
void hold_memory(GpuSample& gpu, double gib, double unattributed_gib = 0);
/// Sets the CPU of a rank's main thread, and the job's total with it.
BusyThread& use_cpu(Sample& sample, int rank, double percent);
/// A process of the job that is on no GPU.
JobProcess& add_worker(Sample& sample, int pid, const std::string& name, double percent);
Process& add_stranger(GpuSample& gpu, Reading percent, double gib = 1);
/// The job's processes are not on that GPU.
void leave(GpuSample& gpu);
void load_frameworks(Sample& sample, std::string_view ids);

} // namespace gpuscope::test
