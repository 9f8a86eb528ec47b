#include "model/sample.hpp"

#include <algorithm>

namespace gpuscope {

Reading process_memory_bytes(const GpuSample& gpu) {
    if (gpu.processes_unknown != Reason::none) {
        return gpu.processes_unknown;
    }
    double sum = 0;
    for (const Process& process : gpu.processes) {
        const Reading memory = process.readings["memory_bytes"];
        if (!memory.known()) {
            return memory;
        }
        sum += memory.value();
    }
    return sum;
}

bool has_vendor(const Sample& sample, Vendor vendor) {
    return std::ranges::any_of(sample.gpus, [&](const GpuSample& gpu) { return gpu.device.vendor == vendor; });
}

Vendor main_vendor(const Sample& sample) {
    const auto first = std::ranges::min_element(
        sample.gpus, {}, [](const GpuSample& gpu) { return std::pair(gpu.device.integrated, gpu.device.vendor); });
    return first == sample.gpus.end() ? Vendor::nvidia : first->device.vendor;
}

bool is_bystander(const GpuSample& gpu, const Sample& sample) {
    return gpu.device.integrated && std::ranges::none_of(gpu.processes, &Process::compute) &&
           (sample.failure ||
            std::ranges::any_of(sample.gpus, [](const GpuSample& each) { return !each.device.integrated; }));
}

const GpuSample* find_gpu(const Sample& sample, int index) {
    const auto gpu = std::ranges::find(sample.gpus, index, [](const GpuSample& each) { return each.device.index; });
    return gpu == sample.gpus.end() ? nullptr : &*gpu;
}

const CudaDevice* find_cuda_device(const Sample& sample, const Device& device) {
    if (!sample.cuda || device.vendor != Vendor::nvidia) {
        return nullptr;
    }
    if (device.uuid.empty() && device.pci_address.empty() && sample.cuda->devices.size() == 1) {
        return &sample.cuda->devices.front(); // a Jetson's
    }
    const auto found = std::ranges::find(sample.cuda->devices, device.uuid, &CudaDevice::uuid);
    return found == sample.cuda->devices.end() ? nullptr : &*found;
}

} // namespace gpuscope
