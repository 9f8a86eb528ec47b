#include "gpu/nvml/process_list.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace gpuscope::nvml {
namespace {

using ListFunction = decltype(Api::compute_processes);

// Records are 16, 24 or 32 bytes long, and the symbol does not say which: release 535.54 grew the
// one behind _v3. All begin like the first version. So the buffer has room for the longest, is
// filled with a pattern, and how much of the pattern is gone tells the length.
constexpr std::size_t record_step = 8;
constexpr std::size_t longest_record = 32;
constexpr std::uint64_t untouched = 0xa5a5'a5a5'a5a5'a5a5;
constexpr unsigned first_list_capacity = 128;
constexpr unsigned most_processes = 2048; // The result must fit one message.
constexpr auto not_available = static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE);
constexpr unsigned highest_pid = 1U << 22U;

std::size_t record_size(const std::vector<std::uint64_t>& buffer, std::size_t count, std::size_t capacity) {
    const auto last =
        std::ranges::find_if(std::views::reverse(buffer), [](std::uint64_t word) { return word != untouched; });
    const std::size_t written = static_cast<std::size_t>(buffer.rend() - last) * sizeof(std::uint64_t);
    // More than `count` records could fill means that the driver cleared the whole array.
    const std::size_t records = written > count * longest_record ? capacity : count;
    std::size_t size = sizeof(nvmlProcessInfo_v1_t);
    while (size * records < written) {
        size += record_step;
    }
    return size;
}

tl::expected<std::vector<nvmlProcessInfo_v1_t>, Reason> fetch(const ListFunction& list, nvmlDevice_t device) {
    for (unsigned capacity = first_list_capacity; capacity <= most_processes; capacity *= 4) {
        std::vector<std::uint64_t> buffer(capacity * longest_record / sizeof(std::uint64_t), untouched);
        unsigned count = capacity;
        const nvmlReturn_t status = list(device, &count, reinterpret_cast<nvmlProcessInfo_t*>(buffer.data()));
        if (status == NVML_ERROR_INSUFFICIENT_SIZE || (status == NVML_SUCCESS && count >= capacity / 2)) {
            // With the array less than half full, a cleared one cannot be taken for longer records.
            if (capacity < most_processes || count > capacity) {
                continue;
            }
        }
        if (status != NVML_SUCCESS) {
            return tl::unexpected(reason_of(status));
        }
        std::vector<nvmlProcessInfo_v1_t> records(count);
        const std::size_t words = count == 0 ? 0 : record_size(buffer, count, capacity) / sizeof(std::uint64_t);
        for (std::size_t i = 0; i < records.size(); ++i) {
            std::memcpy(&records[i], &buffer[i * words], sizeof records[i]);
        }
        return records;
    }
    return tl::unexpected(Reason::failed);
}

} // namespace

ProcessList read_processes(const Api& api, nvmlDevice_t device, Reading memory_total_bytes) {
    ProcessList list;
    std::map<unsigned, Process> by_pid;
    const auto merge = [&](const ListFunction& function, bool Process::* flag) {
        const auto records = fetch(function, device);
        if (!records) {
            return records.error();
        }
        for (const nvmlProcessInfo_v1_t& record : *records) {
            if (record.pid == 0 || record.pid > highest_pid) {
                ++list.dropped;
                continue;
            }
            Reading memory = static_cast<double>(record.usedGpuMemory);
            if (record.usedGpuMemory == not_available) {
                memory = Reason::unsupported; // Under WSL, Windows manages the memory and does not tell.
            } else if (memory.value() > memory_total_bytes.value_or(most_bytes)) {
                memory = Reason::implausible;
                ++list.dropped;
            }
            Process& process = by_pid[record.pid];
            process.pid = static_cast<int>(record.pid);
            process.*flag = true;
            // Each list gives the process's whole memory, so it counts once.
            Reading& known = process.readings["memory_bytes"];
            known = memory.value_or(-1) >= known.value_or(-1) ? memory : known;
        }
        return Reason::none;
    };
    list.unknown = merge(api.compute_processes, &Process::compute);
    // Many GPUs have neither of these lists. But one that fails may hide memory that is not unattributed.
    for (const Reason reason :
         {merge(api.graphics_processes, &Process::graphics), merge(api.mps_processes, &Process::mps_client)}) {
        list.unknown = list.unknown == Reason::none && reason == Reason::failed ? reason : list.unknown;
    }
    for (auto& [pid, process] : by_pid) {
        process.compute = process.compute || process.mps_client;
        list.processes.push_back(std::move(process));
    }
    return list;
}

} // namespace gpuscope::nvml
