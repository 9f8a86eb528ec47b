#include "server/history.hpp"
#include "support/recordings.hpp"

namespace gpuscope::test {
namespace {

using server::History;

/// A process comes at second 100, and GPU 0 is lost from 150 to 159.
Sample sample_at(int second, int gpu_count = 2) {
    Sample sample = make_sample(gpu_count);
    static const Sample constant = make_sample(16);
    static const Process process = make_process(7, "python", 1);
    sample.anchor = {start};
    sample.time = start + (second * 1s);
    sample.host_read_at = start + (second / 2 * 2s);
    for (GpuSample& gpu : sample.gpus) {
        gpu.properties = constant.gpus.front().properties;
        gpu.read_at = sample.time;
        gpu.readings["utilization_percent"] = second % 7 == 0 ? Reading(Reason::failed) : second % 100;
        gpu.readings["power_watts"] = second;
        if (second >= 100) {
            gpu.processes = {process};
            gpu.processes[0].readings["cpu_percent"] = second;
        }
    }
    sample.gpus[0].status = second / 10 == 15 ? GpuStatus::lost : GpuStatus::ok;
    return sample;
}

History filled(int seconds, int gpu_count, std::size_t most_bytes = History::usual_most_bytes) {
    History history(sample_at(0), 1s, most_bytes);
    for (int second = 0; second < seconds; ++second) {
        history.add(sample_at(second, gpu_count));
    }
    return history;
}

TEST(History, GivesBackWhatItWasGivenFromAnywhere) {
    History history = filled(200, 2);
    const server::BorrowedRecording borrowed = history.copy();
    history.add(sample_at(200));
    const std::vector<Sample> samples = samples_of(*borrowed.recording, start + 37s);
    ASSERT_EQ(samples.size(), 163U);
    for (int second = 37; const Sample& sample : samples) {
        const Sample wanted = sample_at(second++);
        EXPECT_EQ(sample.time, wanted.time);
        EXPECT_EQ(sample.host_read_at, wanted.host_read_at);
        EXPECT_EQ(sample.gpus[0].status, wanted.gpus[0].status);
        EXPECT_EQ(sample.gpus[1].read_at, wanted.gpus[1].read_at);
        EXPECT_EQ(sample.gpus[1].readings, wanted.gpus[1].readings);
        ASSERT_EQ(sample.gpus[1].processes.size(), wanted.gpus[1].processes.size());
        for (const Process& process : sample.gpus[1].processes) {
            EXPECT_EQ(process.readings, wanted.gpus[1].processes[0].readings);
        }
    }
}

TEST(History, KeepsAnHourOfSixteenGpusInAFewMegabytes) {
    const History history = filled(4000, 16);
    const server::BorrowedRecording borrowed = history.copy();
    EXPECT_GE(history.info().end - borrowed.first, 1h);
    EXPECT_LT(history.info().end - borrowed.first, 1h + 2min);
    EXPECT_LT(history.bytes(), 8'000'000U);
}

TEST(History, ForgetsSoonerRatherThanOutgrowItsMemory) {
    const History history = filled(1000, 2, 100'000);
    const server::BorrowedRecording borrowed = history.copy();
    EXPECT_LE(history.bytes(), 100'000U);
    EXPECT_GT(borrowed.first, start + 500s);
    const std::vector<Sample> samples = samples_of(*borrowed.recording);
    EXPECT_EQ(samples.front().time, borrowed.first);
    EXPECT_EQ(samples.back().gpus[0].readings["power_watts"], 999.0);
}

} // namespace
} // namespace gpuscope::test
