#include "gpu/drm/names.hpp"

#include "base/text.hpp"
#include "host/sysfs.hpp"

namespace gpuscope::drm {
namespace {

constexpr std::size_t largest_list_bytes = std::size_t{16} << 20U;

/// The host's list, or else that of the container that we run in. Every line has a line break before it.
std::string read_list(const HostRoot& root, std::initializer_list<const char*> paths) {
    for (const std::string& prefix : {root.prefix, std::string()}) {
        for (const char* const path : paths) {
            if (auto list = read_file(prefix + path, largest_list_bytes)) {
                return "\n" + *list;
            }
        }
    }
    return "";
}

/// Its lines are "73BF,<tab>C0,<tab>AMD Radeon RX 6900 XT". The revision tells apart the cards that share a chip.
std::string name_from_libdrm(const HostRoot& root, const DrmCard& card, std::string_view device_id) {
    const std::string list = read_list(root, {"/opt/amdgpu/share/libdrm/amdgpu.ids", "/usr/share/libdrm/amdgpu.ids"});
    const std::string revision = sysfs::text(card.device + "/revision");
    const std::string key = formatted("\n{},\t{},\t", device_id, revision.substr(revision.find('x') + 1));
    const std::size_t found = lower_case(list).find(key);
    std::string_view rest = found == std::string::npos ? "" : std::string_view(list).substr(found + key.size());
    return std::string(take_until(rest, '\n'));
}

/// A vendor's line is followed by its devices', such as "<tab>56a5  DG2 [Arc A380]".
std::string name_from_pci_ids(const HostRoot& root, std::string_view vendor_id, std::string_view device_id) {
    const std::string list = read_list(root, {"/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids"});
    std::string_view rest =
        std::string_view(list).substr(std::min(list.find(formatted("\n{}  ", vendor_id)), list.size()));
    take_until(rest, '\n');
    take_until(rest, '\n');
    const std::string key = formatted("\t{}  ", device_id);
    while (rest.starts_with('\t') || rest.starts_with('#')) {
        if (std::string_view line = take_until(rest, '\n'); line.starts_with(key)) {
            line.remove_prefix(contains(line, "[") ? line.find('[') + 1 : key.size());
            return std::string(take_until(line, ']'));
        }
    }
    return "";
}

} // namespace

std::string card_name(const HostRoot& root, const DrmCard& card) {
    std::string_view device_id = card.pci_id;
    const std::string_view vendor_id = take_until(device_id, ':');
    std::string name;
    if (card.vendor == Vendor::amd) {
        name = name_from_libdrm(root, card, device_id);
        name = name.empty() ? sysfs::text(card.device + "/product_name") : name;
    }
    name = name.empty() ? name_from_pci_ids(root, vendor_id, device_id) : name;
    name = name.empty() ? "GPU " + card.pci_id : name;
    const std::string_view vendor = about(card.vendor).name;
    return name.starts_with(vendor) ? name : formatted("{} {}", vendor, name);
}

} // namespace gpuscope::drm
