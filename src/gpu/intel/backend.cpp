// The files are those of the kernel's sysfs-driver-intel-i915-hwmon and -xe-hwmon, and of each driver's "GT", which is
// the part of the chip that computes and draws.

#include "gpu/intel/backend.hpp"

#include <algorithm>

#include "gpu/drm/card_reader.hpp"
#include "gpu/intel/memory.hpp"
#include "host/sysfs.hpp"
#include "model/clock_reasons.hpp"
#include "model/counter_rate.hpp"

namespace gpuscope::intel {
namespace {

struct GtFiles {
    std::string idle_ms;
    std::string clock;
    std::string highest_clock;
    std::string throttle; ///< how the paths of its reasons begin
};

GtFiles gt_files(const DrmCard& card) {
    if (card.driver == "xe") {
        const std::string gt = card.device + "/tile0/gt0/";
        return {gt + "gtidle/idle_residency_ms", gt + "freq0/act_freq", gt + "freq0/rp0_freq",
                gt + "freq0/throttle/reason_"};
    }
    const std::string gt = card.folder + "/gt/gt0/"; // Kernels before 5.19 do not have it.
    return {(exists(gt) ? gt : card.folder + "/power/") + "rc6_residency_ms", card.folder + "/gt_act_freq_mhz",
            card.folder + "/gt_RP0_freq_mhz", gt + "throttle_reason_"};
}

/// Intel's processors have their graphics at this address.
bool is_built_in(const DrmCard& card) {
    return card.pci_address.starts_with("0000:00:02.");
}

class IntelReader final : public drm::CardReader {
public:
    explicit IntelReader(drm::Card found) : CardReader(std::move(found)), gt_(gt_files(card())) {}

    [[nodiscard]] Duration utilization_period() const override { return 0s; } // Its counter misses nothing.

private:
    void read_memory(GpuReadings& readings) const override {
        readings["memory_used_bytes"] = memory_.used_bytes;
        readings["memory_total_bytes"] = memory_.total_bytes;
    }

    void read_sensors(GpuReadings& readings, const gpu::ReadPlan& /*plan*/, Instant time) override {
        readings["sm_clock_mhz"] = sysfs::number(gt_.clock);
        readings["utilization_percent"] = read_utilization(readings["sm_clock_mhz"], time);
        readings["clock_reasons_mask"] = read_clock_reasons();

        // Channel 1 is the whole card and 2 its chip. Cards have either or both, and one that does not work gives 0.
        const std::string sensors = card().sensors();
        const auto sensor = [&](std::initializer_list<const char*> files, double factor) -> Reading {
            for (const char* const file : files) {
                if (const Reading value = sysfs::number(sensors + file);
                    value.reason() != Reason::unsupported && value != 0.0) {
                    return value.scaled(factor);
                }
            }
            return Reason::unsupported;
        };
        readings["temperature_celsius"] = sensor({"temp1_input", "temp2_input"}, 1e-3);
        readings["memory_temperature_celsius"] = sensor({"temp3_input"}, 1e-3);
        readings["power_limit_watts"] = sensor({"power1_max", "power2_max", "power1_cap", "power2_cap"}, 1e-6);
        readings["energy_counter_joules"] = sensor({"energy1_input", "energy2_input"}, 1e-6);
        const Reading watts = energy_.update(time, readings["energy_counter_joules"]);
        readings["power_watts"] = watts == 0.0 ? Reason::not_read : watts; // The counter has not been updated yet.

        if (!card().shares_host_memory) {
            memory_ = query_memory(card().root / card().render_node(), card().driver == "xe");
            read_memory(readings);
        }
    }

    /// The share of the time in which the GT was not in its sleep state. It stays awake for a moment after its work.
    Reading read_utilization(Reading clock, Instant time) {
        const std::string switch_file = gt_.idle_ms.substr(0, gt_.idle_ms.rfind('/')) + "/rc6_enable";
        Reading idle_ms = sysfs::number(gt_.idle_ms);
        // That counter stands still while the whole card sleeps.
        add_known(idle_ms,
                  idle_ms.known() ? sysfs::number(card().device + "/power/runtime_suspended_time") : Reading());
        const Reading idle_share = idle_.update(time, idle_ms.scaled(1e-3));
        if (sysfs::number(switch_file) == 0.0) {
            return Reason::unsupported;
        }
        if (idle_share == 0.0 && clock == 0.0) {
            return Reason::not_read; // It sleeps now, so its counter has not been updated yet.
        }
        return idle_share.known() ? Reading(100 * std::max(1 - idle_share.value(), 0.0)) : idle_share;
    }

    [[nodiscard]] Reading read_clock_reasons() const {
        constexpr auto reasons = std::to_array<std::pair<const char*, std::uint64_t>>({
            {"pl1", power_cap_bit},
            {"pl2", power_cap_bit},
            {"pl4", power_cap_bit},
            {"vr_tdc", power_cap_bit},
            {"thermal", software_thermal_bit},
            {"ratl", software_thermal_bit},
            {"vr_thermalert", hardware_thermal_bit},
            {"prochot", hardware_thermal_bit},
        });
        std::uint64_t mask = 0;
        Reading any = Reason::unsupported;
        for (const auto& [file, bit] : reasons) {
            const Reading holds = sysfs::number(gt_.throttle + file);
            add_known(any, holds);
            mask |= holds.value_or(0) > 0 ? bit : 0;
        }
        return any.known() ? Reading(static_cast<double>(mask)) : any;
    }

    [[nodiscard]] bool shows_work() const override {
        return card().driver == "i915" && sysfs::number(gt_.clock).value_or(0) > 0;
    }

    void describe(Properties& properties) const override {
        properties.max_sm_clock_mhz = sysfs::number(gt_.highest_clock);
    }

    GtFiles gt_;
    CounterRate idle_;
    CounterRate energy_;
    CardMemory memory_{Reason::unsupported, Reason::unsupported};
};

} // namespace

bool is_present(const HostRoot& root) {
    return drm::has_card(root, Vendor::intel);
}

gpu::Driver load_driver() {
    std::vector<std::function<std::unique_ptr<gpu::DeviceReader>()>> makers;
    int usable = 0;
    for (drm::Card& card : drm::find_cards(Vendor::intel, is_built_in)) { // Level Zero has the same order.
        if (card.is_usable()) {
            card.identity.runtime_indices = {usable++};
        }
        makers.emplace_back([card] { return std::make_unique<IntelReader>(card); });
    }
    return gpu::driver_of(std::move(makers));
}

} // namespace gpuscope::intel
