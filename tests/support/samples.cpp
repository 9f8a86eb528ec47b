#include "support/samples.hpp"

#include "base/text.hpp"

namespace gpuscope {

std::ostream& operator<<(std::ostream& out, Reading reading) {
    return reading.known() ? out << reading.value() : out << reason_id(reading.reason());
}

namespace test {

GpuSample make_gpu(int index) {
    GpuSample gpu{
        .device = {index, formatted("GPU-{:x}abc", index), "NVIDIA H100", formatted("0000:{:02x}:00.0", index)},
        .read_at = start,
        .processes_unknown = Reason::none,
        .xids_unknown = Reason::none};
    gpu.readings.fill(0.0);
    gpu.readings["memory_total_bytes"] = 80 * gibibyte;
    gpu.readings["memory_free_bytes"] = 80 * gibibyte;
    gpu.readings["power_limit_watts"] = 700;
    gpu.readings["pcie_generation"] = 5;
    gpu.readings["pcie_width_lanes"] = 16;
    properties_of(gpu) = {.compute_mode = ComputeMode::shared, .max_pcie_generation = 5, .max_pcie_width_lanes = 16};
    return gpu;
}

Process make_process(int pid, const std::string& name, double memory_gib, std::vector<Ancestor> ancestors) {
    Process process{.pid = pid, .compute = true};
    process.readings["memory_bytes"] = memory_gib * gibibyte;
    process.identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{.key = {pid, 1},
                                                                               .name = name,
                                                                               .command = name,
                                                                               .uid = 1000,
                                                                               .user = "user",
                                                                               .ancestors = std::move(ancestors)});
    return process;
}

Sample make_sample(int gpu_count) {
    Sample sample{
        .time = start, .hostname = "node", .driver = {"580.1", "13.0", "/lib/libnvidia-ml.so.580.1", "580.1"}};
    for (int i = 0; i < gpu_count; ++i) {
        sample.gpus.push_back(make_gpu(i));
    }
    return sample;
}

void add_slices(GpuSample& gpu, int count) {
    gpu.mig = true;
    gpu.readings["utilization_percent"] = Reason::mig;
    gpu.readings["sm_active_percent"] = Reason::mig;
    for (int i = 0; i < count; ++i) {
        gpu.slices.push_back({i, formatted("MIG-{}{}", gpu.device.index, i), "1g.10gb", 7 + i, 0, 0, 10 * gibibyte});
    }
}

Properties& properties_of(GpuSample& gpu) {
    const auto copy = std::make_shared<Properties>(gpu.properties ? *gpu.properties : Properties());
    gpu.properties = copy;
    return *copy;
}

} // namespace test
} // namespace gpuscope
