#include "host/cards.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/sysfs.hpp"

namespace gpuscope {

std::string DrmCard::render_node() const {
    const auto node = std::ranges::find_if(nodes, [](const std::string& each) { return contains(each, "render"); });
    return node == nodes.end() ? "" : *node;
}

std::string DrmCard::sensors() const {
    const std::vector<std::string> folders = sysfs::entries(device + "/hwmon", "hwmon");
    return (folders.empty() ? device + "/hwmon" : folders.front()) + "/";
}

bool DrmCard::is_asleep() const {
    return sysfs::text(device + "/power/runtime_status").starts_with("suspend");
}

std::vector<DrmCard> drm_cards(const HostRoot& root) {
    std::vector<DrmCard> cards;
    for (const std::string& folder : sysfs::entries(root / "/sys/class/drm", "card")) {
        if (contains(base_name(folder), "-")) {
            continue; // a connector
        }
        const std::string uevent = sysfs::text(folder + "/device/uevent");
        const auto field = [&](std::string_view key) { return std::string(value_of(uevent, key).value_or("")); };
        DrmCard card{.vendor = field("DRIVER=") == "amdgpu" ? Vendor::amd : Vendor::intel,
                     .driver = field("DRIVER="),
                     .folder = folder,
                     .device = folder + "/device",
                     .pci_address = field("PCI_SLOT_NAME="),
                     .pci_id = lower_case(field("PCI_ID=")),
                     .is_accelerator = field("PCI_CLASS=") == "120000"};
        if (is_one_of(card.driver, "amdgpu i915 xe") && !card.pci_address.empty()) {
            for (const std::string& node : sysfs::entries(card.device + "/drm")) {
                card.nodes.push_back(formatted("/dev/dri/{}", base_name(node)));
            }
            cards.push_back(std::move(card));
        }
    }
    std::ranges::stable_sort(cards, {}, &DrmCard::pci_address);
    return cards;
}

std::string tegra_gpu(const HostRoot& root) {
    // NVIDIA's nvgpu driver makes this link: JetPack 4 and 5 in the first place, and JetPack 6 in the second.
    for (const char* const folder : {"/sys/devices/gpu.0", "/sys/devices/platform/gpu.0"}) {
        if (exists(root / folder + "/load")) {
            return root / folder;
        }
    }
    for (const std::string& clock : sysfs::entries(root / "/sys/class/devfreq")) {
        if (is_one_of(clock.substr(clock.rfind('.') + 1), "gpu gp10b gv11b ga10b") && exists(clock + "/device/load")) {
            return clock + "/device";
        }
    }
    return "";
}

std::string node_refusal(const HostRoot& root, const std::string& node) {
    return faccessat(AT_FDCWD, (root / node).c_str(), R_OK | W_OK, 0) == 0 ? "" : error_text(errno);
}

bool may_use_card(const HostRoot& root, const std::string& node) {
    return (!root.prefix.empty() && !exists(root / "/dev/dri")) || node_refusal(root, node).empty();
}

} // namespace gpuscope
