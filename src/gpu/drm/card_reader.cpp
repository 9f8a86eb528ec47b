#include "gpu/drm/card_reader.hpp"

#include <algorithm>
#include <cmath>

#include <fcntl.h>

#include "base/text.hpp"
#include "gpu/drm/names.hpp"
#include "host/sysfs.hpp"

namespace gpuscope::drm {
namespace {

/// The driver's own memory stays below this. More that no listed process holds is a process that we cannot see.
constexpr double most_driver_bytes = 512 * 0x1p20;
/// Below this a card counts as idle. A resting card is not quite at 0%, because our own reading keeps it busy.
constexpr double resting_percent = 3;
constexpr double working_percent = 20;

bool works(const Process& process) {
    return process.readings["utilization_percent"].value_or(process.compute ? 100 : 0) > 0;
}

} // namespace

bool Card::is_usable() const {
    return render_node().empty() || may_use_card(root, render_node());
}

bool has_card(const HostRoot& root, Vendor vendor) {
    return std::ranges::count(drm_cards(root), vendor, &DrmCard::vendor) > 0;
}

std::vector<Card> find_cards(Vendor vendor, bool (*is_integrated)(const DrmCard&)) {
    const HostRoot root = HostRoot::from_environment();
    const auto clients = std::make_shared<Clients>(root, std::vector<std::string>{"/dev/dri/", "/dev/kfd"});
    const std::vector<DrmCard> all = drm_cards(root);
    std::vector<Card> cards;
    for (const DrmCard& each : all) {
        if (each.vendor != vendor) {
            continue;
        }
        const bool integrated = is_integrated(each);
        const Device identity{
            .name = card_name(root, each), .pci_address = each.pci_address, .vendor = vendor, .integrated = integrated};
        Card& card = cards.emplace_back(Card{each, root, identity, integrated, {}, clients});
        for (const DrmCard& other : all) {
            if (other.folder != each.folder) {
                card.foreign_nodes.insert(card.foreign_nodes.end(), other.nodes.begin(), other.nodes.end());
            }
        }
    }
    std::ranges::stable_sort(cards, {}, &Card::shares_host_memory);
    return cards;
}

Reading pcie_generation(Reading gigatransfers) {
    if (gigatransfers.value_or(0) <= 0) {
        return Reason::unsupported;
    }
    return gigatransfers.value() < 8 ? std::round(gigatransfers.value() / 2.5)
                                     : std::round(std::log2(gigatransfers.value()));
}

CardReader::CardReader(Card card)
    : SysfsReader(card.identity, card.device), card_(std::move(card)),
      usage_(card_.root, card_, card_.shares_host_memory, card_.foreign_nodes) {}

/// None if it will not: sleep is switched off, or it drives a screen.
std::optional<Duration> CardReader::time_to_fall_asleep() const {
    const Reading delay_ms = sysfs::number(card_.device + "/power/autosuspend_delay_ms");
    if (delay_ms.value_or(-1) < 0 || sysfs::text(card_.device + "/power/control") != "auto" ||
        std::ranges::any_of(sysfs::entries(card_.folder, "card"), [](const std::string& connector) {
            return sysfs::text(connector + "/enabled") == "enabled";
        })) {
        return std::nullopt;
    }
    return std::min<Duration>(from_seconds(delay_ms.value() / 1000), 30s) + 1500ms;
}

// A card has a small PCIe switch of its own, and the GPU's link is only the one to that switch.
Reading CardReader::link(std::string_view file) const {
    const std::string above = card_.device + "/../..";
    const bool has_switch =
        sysfs::text(above + "/vendor") == sysfs::text(card_.device + "/vendor") && exists(above + "/../vendor");
    const Reading value = sysfs::number(formatted("{}/{}", has_switch ? above : card_.device, file));
    const bool is_real = !card_.shares_host_memory && (has_switch || card_.vendor == Vendor::amd);
    return is_real && value.value_or(0) > 0 ? value : Reason::unsupported;
}

void CardReader::read_into(gpu::ReadResult& result, const gpu::ReadPlan& plan) {
    GpuReadings& readings = result.readings;
    if (plan.wake && card_.is_asleep()) {
        const Descriptor opened(open((card_.root / card_.render_node()).c_str(), O_RDONLY | O_CLOEXEC));
    }
    read_memory(readings);
    result.shares_host_memory = card_.shares_host_memory;
    result.asleep = card_.is_asleep();
    if (result.asleep) {
        rests_until_.reset();
        return;
    }
    // Reading the sensors of an idle card starts its countdown to sleep again. So they are left alone for longer than
    // that, unless something else shows that the card has work. With xe, even reading fdinfo counts as use.
    const bool rests =
        rests_until_ > result.time && readings["memory_used_bytes"] == last_.readings["memory_used_bytes"];
    if (rests && card_.driver == "xe") {
        result.processes = last_.processes;
        result.processes_unknown = last_.processes_unknown;
    } else {
        read_processes(result);
    }
    const bool has_work = std::ranges::any_of(result.processes, works);
    // A job may go on at any moment, and its readings must not miss that.
    const bool is_in_use = has_work || std::ranges::any_of(result.processes, &Process::compute);
    if (rests && !is_in_use && !shows_work()) {
        readings = last_.readings;
        return;
    }
    readings["pcie_generation"] = pcie_generation(link("current_link_speed"));
    readings["pcie_width_lanes"] = link("current_link_width");
    read_sensors(readings, plan, result.time);
    const double utilization = readings["utilization_percent"].value_or(resting_percent);
    const auto pause = utilization < resting_percent && !is_in_use && !plan.wake ? time_to_fall_asleep() : std::nullopt;
    rests_until_ = pause ? std::optional(result.time + *pause) : std::nullopt;
    const bool is_explained = has_work || utilization < working_percent;
    is_newly_unexplained_ = std::exchange(was_explained_, is_explained) && !is_explained;
    last_ = result;
}

void CardReader::read_processes(gpu::ReadResult& result) {
    const Clients::Found found = card_.clients->find(result.time, std::exchange(is_newly_unexplained_, false));
    result.processes = usage_.read(found.nodes, result.time);
    add_processes(result.processes);
    double unlisted_bytes = result.readings["memory_used_bytes"].value_or(most_bytes);
    for (const Process& process : result.processes) {
        unlisted_bytes -= process.readings["memory_bytes"].value_or(0);
    }
    result.processes_unknown = Reason::none;
    if (unlisted_bytes > most_driver_bytes && (!found.all_searched || card_.root.in_own_pid_namespace())) {
        result.processes_unknown = found.all_searched ? Reason::not_visible : Reason::no_permission;
    }
}

Properties CardReader::properties(std::span<const DeviceReader* const> /*peers*/) const {
    Properties properties = gpu::no_properties();
    properties.max_pcie_generation = pcie_generation(link("max_link_speed"));
    properties.max_pcie_width_lanes = link("max_link_width");
    properties.local_cpus = sysfs::text(card_.device + "/local_cpulist");
    if (const Reading node = sysfs::number(card_.device + "/numa_node"); node.value_or(-1) >= 0) {
        properties.numa_node = node;
    }
    describe(properties);
    return properties;
}

} // namespace gpuscope::drm
