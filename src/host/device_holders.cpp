#include "host/device_holders.hpp"

#include <set>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope {

std::vector<std::string> open_device_nodes(const HostRoot& root, int pid) {
    std::set<std::string> nodes;
    const std::string folder = root.process(pid, "fd/");
    for (const std::string& fd : list_directory(folder).value_or(std::vector<std::string>())) {
        if (std::string target = read_link(folder + fd); target.starts_with("/dev/nvidia") || target == "/dev/dxg") {
            nodes.insert(std::move(target));
        }
    }
    return {nodes.begin(), nodes.end()};
}

std::vector<DeviceHolder> find_device_holders(const HostRoot& root) {
    std::vector<DeviceHolder> holders;
    for (const std::string& entry : list_directory(root / "/proc").value_or(std::vector<std::string>())) {
        const auto pid = parse_number<int>(entry);
        if (!pid) {
            continue;
        }
        if (auto nodes = open_device_nodes(root, *pid); !nodes.empty()) {
            if (std::string name = read_value(root.process(*pid, "comm")); !name.starts_with("gpuscope-")) {
                holders.push_back({.pid = *pid, .name = std::move(name), .nodes = std::move(nodes)});
            }
        }
    }
    return holders;
}

} // namespace gpuscope
