// The files are those of the kernel's documents amdgpu/thermal and amdgpu/driver-misc.

#include "gpu/amd/backend.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gpu/amd/kfd.hpp"
#include "gpu/amd/metrics_table.hpp"
#include "gpu/drm/card_reader.hpp"
#include "host/sysfs.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::amd {
namespace {

using sysfs::either;

/// Some chips report heat or the power limit while they idle. A reason counts only this near to its limit.
constexpr double heat_margin_celsius = 15;
constexpr double capped_power_percent = 50;

MetricsTable read_metrics_table(const DrmCard& card) {
    return parse_metrics_table(read_file(card.device + "/gpu_metrics").value_or(""));
}

/// Only an APU measures the voltage of its northbridge, and its gpu_metrics has a format of its own.
bool is_apu(const DrmCard& card) {
    return !card.is_accelerator &&
           (exists(card.sensors() + "in1_input") || (!card.is_asleep() && read_metrics_table(card).is_of_apu));
}

/// The highest clock in a file such as pp_dpm_sclk, of the lines that have `mark`. The present one is "1: 2660Mhz *".
Reading highest_level(const std::string& path, std::string_view mark = "") {
    Reading highest = Reason::unsupported;
    const std::string levels = lower_case(sysfs::text(path));
    for (std::string_view line : split(levels, '\n')) {
        take_until(line, ':');
        const auto level = parse_number<double>(trim(take_until(line, 'm')));
        highest = level > highest.value_or(0) && contains(line, mark) ? Reading(level.value_or(0)) : highest;
    }
    return highest;
}

bool is_near_heat_limit(const std::string& sensors) {
    return std::ranges::any_of(std::array{"temp1", "temp2", "temp3"}, [&](const char* sensor) {
        constexpr double usual_limit = 100'000; // An APU does not give its own.
        return sysfs::number(sensors + sensor + "_input").value_or(0) + (1000 * heat_margin_celsius) >=
               sysfs::number(sensors + sensor + "_crit").value_or(usual_limit);
    });
}

Reading confirmed_reasons(Reading reasons, const GpuReadings& readings, const std::string& sensors) {
    auto mask = static_cast<std::uint64_t>(reasons.value_or(0));
    if ((mask & ~power_cap_bit) != 0 && !is_near_heat_limit(sensors)) {
        mask &= power_cap_bit;
    }
    const Reading load =
        either(percent_of(readings["power_watts"], readings["power_limit_watts"]), readings["utilization_percent"]);
    mask &= load.value_or(0) < capped_power_percent ? ~power_cap_bit : ~std::uint64_t{0};
    return reasons.known() ? Reading(static_cast<double>(mask)) : reasons;
}

class AmdReader final : public drm::CardReader {
public:
    AmdReader(drm::Card found, std::vector<KfdNode> nodes) : CardReader(std::move(found)), nodes_(std::move(nodes)) {}

private:
    [[nodiscard]] Reading number(const char* file) const { return sysfs::number(card().device + file); }

    /// An APU has a small part of the host's memory to itself, and borrows the rest (GTT). Programs use both.
    [[nodiscard]] Reading memory(const char* vram, const char* gtt) const {
        Reading bytes = number(vram);
        add_known(bytes, card().shares_host_memory && bytes.known() ? number(gtt) : Reading());
        return bytes;
    }

    [[nodiscard]] Reading used_memory() const override { return memory("/mem_info_vram_used", "/mem_info_gtt_used"); }

    [[nodiscard]] Reading momentary_utilization() const override {
        return may_read_sensors() ? number("/gpu_busy_percent") : Reading();
    }

    void read_memory(GpuReadings& readings) const override {
        readings["memory_used_bytes"] = used_memory();
        readings["memory_total_bytes"] = memory("/mem_info_vram_total", "/mem_info_gtt_total");
    }

    void read_sensors(GpuReadings& readings, const gpu::ReadPlan& plan, Instant /*time*/) override {
        const std::string sensors = card().sensors();
        const auto sensor = [&](const char* file, double factor) {
            return sysfs::number(sensors + file).scaled(factor);
        };
        const auto unless_zero = [](Reading value) { return value == 0.0 ? Reason::unsupported : value; };
        readings["utilization_percent"] = number("/gpu_busy_percent");
        readings["memory_utilization_percent"] = number("/mem_busy_percent");
        // The first is at the chip's edge. An MI300 has only the second, at its hottest spot.
        readings["temperature_celsius"] = either(sensor("temp1_input", 1e-3), sensor("temp2_input", 1e-3));
        readings["memory_temperature_celsius"] = unless_zero(sensor("temp3_input", 1e-3));
        // The second die of an MI250 gives 0, because the first counts both.
        readings["power_watts"] = unless_zero(either(sensor("power1_average", 1e-6), sensor("power1_input", 1e-6)));
        readings["power_limit_watts"] = unless_zero(sensor("power1_cap", 1e-6));
        readings["fan_percent"] = sensor("pwm1", 100.0 / 255);
        readings["sm_clock_mhz"] = sensor("freq1_input", 1e-6);
        readings["memory_clock_mhz"] = sensor("freq2_input", 1e-6);
        readings["pcie_replays"] = number("/pcie_replay_count");

        const MetricsTable table = read_metrics_table(card());
        readings["clock_reasons_mask"] =
            confirmed_reasons(clock_reasons_between(std::exchange(table_, table), table), readings, sensors);
        readings["energy_counter_joules"] = unless_zero(table.energy_joules);
        if (card().shares_host_memory) {
            readings["memory_clock_mhz"] =
                either(table.memory_clock_mhz, highest_level(card().device + "/pp_dpm_mclk", "*"));
        }
        if (table.link_width_lanes.value_or(0) > 0) {
            readings["pcie_width_lanes"] = table.link_width_lanes;
            readings["pcie_generation"] = drm::pcie_generation(table.link_gigatransfers);
        }
        if (plan.slow) {
            memory_errors_ = sysfs::text(card().device + "/ras/umc_err_count");
        }
        readings["ecc_corrected_errors"] = number_after(memory_errors_, "ce:");
        readings["ecc_uncorrected_errors"] = number_after(memory_errors_, "ue:");
    }

    void add_processes(std::vector<Process>& processes) const override {
        if (!card().root.in_own_pid_namespace()) { // KFD gives the host's PIDs.
            add_kfd_processes(card().root, nodes_, processes);
        }
    }

    void describe(Properties& properties) const override {
        properties.vbios = sysfs::text(card().device + "/vbios_version");
        properties.max_sm_clock_mhz = highest_level(card().device + "/pp_dpm_sclk");
        properties.max_memory_clock_mhz = highest_level(card().device + "/pp_dpm_mclk");
        const std::string sensors = card().sensors();
        properties.slowdown_celsius =
            sysfs::number(sensors + (exists(sensors + "temp1_input") ? "temp1_crit" : "temp2_crit")).scaled(1e-3);
        properties.ecc_enabled = memory_errors_.empty() ? Reason::unsupported : Reading(1);
    }

    std::vector<KfdNode> nodes_;
    MetricsTable table_;
    std::string memory_errors_;
};

} // namespace

bool is_present(const HostRoot& root) {
    return drm::has_card(root, Vendor::amd);
}

gpu::Driver load_driver() {
    const HostRoot root = HostRoot::from_environment();
    const std::vector<KfdNode> all_nodes = kfd_nodes(root);
    const bool has_kfd = exists(root / "/sys/class/kfd/kfd/topology");
    std::vector<std::function<std::unique_ptr<gpu::DeviceReader>()>> makers;
    for (drm::Card& card : drm::find_cards(Vendor::amd, is_apu)) {
        std::vector<KfdNode> nodes = all_nodes;
        std::erase_if(nodes, [&](const KfdNode& node) { return !card.pci_address.starts_with(node.pci_device); });
        for (const KfdNode& node : nodes) {
            if (node.is_usable) {
                card.identity.runtime_indices.push_back(node.runtime_index);
            }
        }
        if (!has_kfd && card.is_usable()) { // ROCm will most likely number it so, once it can be used.
            card.identity.runtime_indices = {static_cast<int>(makers.size())};
        }
        if (const auto id = parse_number<std::uint64_t>(sysfs::text(card.device + "/unique_id"), 16); id > 0U) {
            card.identity.uuid = formatted("GPU-{:016x}", id.value_or(0)); // as ROCm writes it
        }
        makers.emplace_back([card, nodes] { return std::make_unique<AmdReader>(card, nodes); });
    }
    return gpu::driver_of(std::move(makers));
}

} // namespace gpuscope::amd
