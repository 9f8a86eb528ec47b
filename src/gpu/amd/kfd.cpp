#include "gpu/amd/kfd.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "host/cards.hpp"
#include "host/proc_stat.hpp"
#include "host/sysfs.hpp"

namespace gpuscope::amd {

std::vector<KfdNode> kfd_nodes(const HostRoot& root) {
    std::vector<KfdNode> nodes;
    int usable = 0;
    for (const std::string& folder : sysfs::entries(root / "/sys/class/kfd/kfd/topology/nodes")) {
        const std::string properties = sysfs::text(folder + "/properties");
        const auto number = [&](std::string_view key) {
            return static_cast<std::uint64_t>(number_after(properties, key).value_or(0));
        };
        if (number("simd_count ") == 0) {
            continue; // a CPU
        }
        const std::uint64_t location = number("location_id ");
        const bool is_usable = may_use_card(root, formatted("/dev/dri/renderD{}", number("drm_render_minor ")));
        nodes.push_back({sysfs::text(folder + "/gpu_id"),
                         formatted("{:04x}:{:02x}:{:02x}", number("domain "), location / 256 % 256, location / 8 % 32),
                         usable, is_usable});
        usable += is_usable ? 1 : 0;
    }
    return nodes;
}

void add_kfd_processes(const HostRoot& root, const std::vector<KfdNode>& nodes, std::vector<Process>& processes) {
    const std::string all = root / "/sys/class/kfd/kfd/proc";
    for (const int pid : nodes.empty() ? std::vector<int>() : numbers_in(all)) {
        const std::string folder = formatted("{}/{}", all, pid);
        Reading bytes = Reason::unsupported;
        for (const KfdNode& node : nodes) {
            add_known(bytes, sysfs::number(formatted("{}/vram_{}", folder, node.id)));
        }
        // A process has those files for every GPU that it can see. Only memory or a queue shows that it uses this one.
        const auto is_here = [&](const std::string& queue) {
            return std::ranges::count(nodes, sysfs::text(queue + "/gpuid"), &KfdNode::id) > 0;
        };
        if (bytes.value_or(0) == 0 && std::ranges::none_of(sysfs::entries(folder + "/queues"), is_here)) {
            continue;
        }
        const auto known = std::ranges::find(processes, pid, &Process::pid);
        Process& process = known != processes.end() ? *known : processes.emplace_back(Process{.pid = pid});
        process.graphics = process.graphics && process.compute;
        process.compute = true;
        Reading& memory = process.readings["memory_bytes"];
        memory = memory.value_or(-1) > bytes.value_or(-1) ? memory : bytes; // fdinfo counts the same buffers, and more.
        process.readings["utilization_percent"] = Reason::unsupported;
    }
}

} // namespace gpuscope::amd
