#include "support/recordings.hpp"

#include "store/copy.hpp"
#include "store/reader.hpp"

namespace gpuscope::test {

Stored::Stored()
    : info{.hostname = "node",
           .start = {start, 1'800'000'000s + 123456us},
           .end = start,
           .interval = 1s,
           .complete = true} {
    first.anchor = info.start;
}

Sample& Stored::tick(Duration since_start) {
    Sample& sample = samples.emplace_back(Sample(samples.empty() ? first : samples.back()));
    info.end = sample.time = start + since_start;
    for (GpuSample& gpu : sample.gpus) {
        gpu.read_at = sample.time;
        gpu.memory_spike.reset();
    }
    return sample;
}

void Stored::add_step(const std::string& name, Duration from, Duration to, const std::string& writer) {
    steps.push_back({std::ssize(steps) + 1, name, writer, 0, start + from, start + to});
}

void Stored::write() {
    const auto source = [&](const Recording::Visitor& visit) {
        std::ranges::for_each(samples, visit);
        return store::Remainder{info, steps};
    };
    file = store::write_recording(file, IfExists::replace, source).value().publish().value();
}

std::unique_ptr<Recording> Stored::stored() {
    write();
    return store::open_recording(file).value();
}

std::vector<Sample> samples_of(Recording& recording, Instant from, Instant to) {
    std::vector<Sample> samples;
    EXPECT_TRUE(recording.read(from, to, [&](const Sample& sample) { samples.push_back(sample); }));
    return samples;
}

} // namespace gpuscope::test
