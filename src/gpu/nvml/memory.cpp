#include "gpu/nvml/memory.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/metric_table.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::nvml {
namespace {

Memory checked(unsigned long long used, unsigned long long free, Reading reserved, unsigned long long total) {
    const auto whole = static_cast<double>(total);
    if (whole == 0 || whole > most_bytes) {
        return {Reason::implausible, Reason::implausible, Reason::implausible, Reason::implausible};
    }
    const auto part = [&](Reading bytes) { return bytes.value_or(0) <= whole ? bytes : Reason::implausible; };
    return {part(static_cast<double>(used)), part(static_cast<double>(free)), part(reserved), whole};
}

} // namespace

Memory read_memory(const Api& api, nvmlDevice_t device) {
    nvmlMemory_v2_t v2{.version = nvmlMemory_v2};
    Reason reason = reason_of(api.memory(device, &v2));
    if (reason == Reason::none) {
        // nvml.h says that the reserve is part of `used`, and release 580 leaves it out. The sum tells which holds.
        const bool has_reserve = v2.used >= v2.reserved && v2.used + v2.free + (v2.reserved / 2) > v2.total;
        return checked(v2.used - (has_reserve ? v2.reserved : 0), v2.free, static_cast<double>(v2.reserved), v2.total);
    }
    if (reason == Reason::unsupported) {
        nvmlMemory_t v1{};
        reason = reason_of(api.memory_v1(device, &v1));
        if (reason == Reason::none) {
            return checked(v1.used, v1.free, Reason::unsupported, v1.total);
        }
    }
    return {reason, reason, reason, reason};
}

FileCache::FileCache(const Api& api, nvmlDevice_t device) {
    if (const Reading node = number(api.memory_node, device); node.known()) {
        meminfo_.emplace(HostRoot::from_environment() /
                         formatted("/sys/devices/system/node/node{}/meminfo", node.value()));
    }
}

// A line is: Node 1 Active(file): 1024 kB
Memory FileCache::counted_as_free(Memory memory) const {
    if (!meminfo_ || !memory.used.known() || !memory.free.known()) {
        return memory;
    }
    double cached = 0;
    for (std::string_view line : split(meminfo_->read().value_or(""), '\n')) {
        if (contains(take_until(line, ':'), "(file)")) {
            cached += parse_number<double>(take_word(line)).value_or(0) * kibibyte;
        }
    }
    cached = std::min(cached, memory.used.value());
    return {memory.used.value() - cached, memory.free.value() + cached, memory.reserved, memory.total};
}

} // namespace gpuscope::nvml
