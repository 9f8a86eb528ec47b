#include "health/faults.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "health/xid.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::health {
namespace {

using Rule = std::optional<Notice> (*)(const GpuSample&, const Sample&);

/// How long an Xid stays on its GPU's row. The list of events keeps it after that.
constexpr Duration xid_prominence = 10min;
/// A stuck counter reads 100%, while the card draws what it does at rest: at most this share of its limit.
constexpr double stuck_percent = 99;
constexpr double resting_power = 0.35;
/// A small card rests at a larger share: a T4 at 30 W of 70.
constexpr double resting_watts = 40;
/// Of its limit. A card that draws less is not held back by that limit, whatever the driver says.
constexpr double capped_power = 0.5;
/// A card that is this busy is not idle, whatever the driver says.
constexpr double full_percent = 90;
/// Laptops' drivers report heat while they rest. No card is slowed by heat below this.
constexpr double cool_celsius = 70;
/// A card leaves the performance states P0 to P2 only to save power.
constexpr double last_working_state = 2;
/// Of the highest clock. Stuck cards run at a quarter of it, and no card's base clock is below 0.37 (a T4's).
constexpr double stuck_clock_share = 0.35;
constexpr double highest_clock_of_any_card_mhz = 3300;

constexpr const char* reboot_remedy = "End the machine's jobs, and reboot it.";

/// The rules for a stuck clock, a stuck counter and a slow link rest on how NVIDIA's cards behave. Others lower their
/// clocks and links while they work.
bool is_nvidia(const GpuSample& gpu) {
    return gpu.device.vendor == Vendor::nvidia;
}

bool only_draws(const GpuSample& gpu) {
    return !gpu.processes.empty() && std::ranges::none_of(gpu.processes, &Process::compute);
}

/// Whether the driver gives a reason for a low clock that the other readings bear out.
bool explains_low_clock(const GpuSample& gpu) {
    const GpuReadings& readings = gpu.readings;
    const bool draws_little =
        readings["power_watts"].reason() == Reason::implausible ||
        percent_of(readings["power_watts"], readings["power_limit_watts"]).value_or(100) < 100 * capped_power;
    const bool works = readings["utilization_percent"].value_or(0) >= full_percent &&
                       std::ranges::any_of(gpu.processes, &Process::compute);
    const std::uint64_t refuted = (draws_little ? power_cap_bit : 0) | (works ? idle_bit : 0);
    return (static_cast<std::uint64_t>(readings["clock_reasons_mask"].value_or(0)) & ~refuted) != 0;
}

std::string reset_remedy_for(const GpuSample& gpu) {
    return is_nvidia(gpu) ? std::string(reset_remedy) : reboot_remedy;
}

std::string remedy_for_driver_errors(const GpuSample& gpu) {
    return formatted("Look for {} in `dmesg`. {}", is_nvidia(gpu) ? "Xid lines" : "the driver's errors",
                     reset_remedy_for(gpu));
}

std::optional<Notice> unreadable(const GpuSample& gpu, const Sample& sample) {
    if (gpu.status == GpuStatus::lost) {
        return Notice{"lost", Severity::critical, "lost", formatted("Lost: {}.", gpu.problem.cause),
                      gpu.problem.remedy.empty() ? remedy_for_driver_errors(gpu) : gpu.problem.remedy};
    }
    if (gpu.status != GpuStatus::stale || is_unreached(gpu)) {
        return std::nullopt;
    }
    const auto seconds = (sample.time - gpu.silent_since) / 1s;
    return Notice{"stale", Severity::critical, formatted("stale {} s", seconds),
                  formatted("Stale: the driver has not answered for {} s.", seconds), remedy_for_driver_errors(gpu)};
}

/// The most serious of the recent ones, and of those the latest.
std::optional<Notice> recent_xid(const GpuSample& gpu, const Sample& sample) {
    const Event* worst = nullptr;
    for (const Event& event : sample.events) {
        if (event.kind == EventKind::xid && event.gpu_index == gpu.device.index &&
            sample.time - event.time < xid_prominence &&
            (worst == nullptr || severity_of(xid_kind(event.xid)) >= severity_of(xid_kind(worst->xid)))) {
            worst = &event;
        }
    }
    if (worst == nullptr) {
        return std::nullopt;
    }
    const XidKind kind = xid_kind(worst->xid);
    return Notice{"xid", severity_of(kind), formatted("Xid {}", worst->xid), event_text(*worst) + ".",
                  xid_remedy(kind)};
}

std::optional<Notice> memory_errors(const GpuSample& gpu, const Sample& /*sample*/) {
    const double errors = gpu.readings["ecc_uncorrected_errors"].value_or(0);
    if (errors == 0) {
        return std::nullopt;
    }
    return Notice{"ecc", Severity::critical, "ECC errors",
                  formatted("Uncorrected memory errors since the driver was loaded: {:.0f}.", errors),
                  reset_remedy_for(gpu)};
}

std::optional<Notice> bad_memory(const GpuSample& gpu, const Sample& /*sample*/) {
    if (gpu.properties && gpu.properties->remapping_failed.value_or(0) > 0) {
        return Notice{"bad-memory", Severity::critical, "bad memory", "Bad memory could not be replaced by spare rows.",
                      "Take the card out of use, and have it replaced."};
    }
    if (gpu.properties && gpu.properties->repair_pending.value_or(0) > 0) {
        return Notice{"bad-memory", Severity::warning, "needs reset",
                      "Bad memory was found. It will be replaced by spare rows at the next reset.",
                      std::string(reset_remedy)};
    }
    return std::nullopt;
}

std::optional<Notice> recovery(const GpuSample& gpu, const Sample& /*sample*/) {
    switch (static_cast<int>(gpu.readings["recovery_action"].value_or(0))) {
    case 0:
        return std::nullopt;
    case 2:
    case 7:
        return Notice{"recovery", Severity::critical, "needs reboot",
                      "The driver says that the machine needs a reboot.", reboot_remedy};
    case 3:
        return Notice{
            "recovery", Severity::critical, "needs drain",
            "The driver says that all traffic between this GPU and others must stop.",
            "End the jobs that use it together with other GPUs. The driver will then say what else it needs."};
    case 5:
        return Notice{"recovery", Severity::critical, "needs IMEX",
                      "The driver says that IMEX, which shares GPU memory between machines, must be recovered.",
                      "An administrator can check `systemctl status nvidia-imex` and its log on each machine of the "
                      "NVLink domain."};
    case 6:
        return Notice{"recovery", Severity::critical, "needs bus reset",
                      "The driver says that the GPU's PCIe bus needs a reset.", reboot_remedy};
    default:
        return Notice{"recovery", Severity::critical, "needs reset", "The driver says that the GPU needs a reset.",
                      std::string(reset_remedy)};
    }
}

/// nvidia-smi shows such a card with ERR! in its columns.
std::optional<Notice> failing_sensors(const GpuSample& gpu, const Sample& /*sample*/) {
    const std::array reasons{gpu.readings["utilization_percent"].reason(), gpu.readings["temperature_celsius"].reason(),
                             gpu.readings["power_watts"].reason()};
    if (gpu.status != GpuStatus::ok || std::ranges::count(reasons, Reason::failed) < 2) {
        return std::nullopt;
    }
    return Notice{"sensors", Severity::warning, "sensor errors",
                  "The driver returns errors for the GPU's utilisation, temperature or power.",
                  remedy_for_driver_errors(gpu)};
}

std::optional<Notice> fabric(const GpuSample& gpu, const Sample& /*sample*/) {
    const double state = gpu.readings["fabric_state"].value_or(0);
    if (state == 0) {
        return std::nullopt;
    }
    return Notice{"fabric", Severity::critical, state == 1 ? "no fabric" : "fabric error",
                  state == 1 ? "The GPU has not joined its NVLink fabric, so CUDA cannot start on it."
                             : "The GPU's NVLink fabric reports an error.",
                  "An administrator can check `systemctl status nvidia-fabricmanager` and its log. If that service is "
                  "running, end the machine's jobs and reboot it."};
}

std::optional<Notice> unlicensed(const GpuSample& gpu, const Sample& /*sample*/) {
    if (gpu.readings["unlicensed"].value_or(0) == 0) {
        return std::nullopt;
    }
    return Notice{
        "unlicensed", Severity::critical, "no licence",
        "This virtual GPU has no licence. The driver slows it down severely 20 minutes after the machine starts.",
        "An administrator can check `systemctl status nvidia-gridd`, its token in "
        "/etc/nvidia/ClientConfigToken, and whether the licence server can be reached."};
}

std::optional<Notice> not_ready(const GpuSample& gpu, const Sample& sample) {
    if (gpu.readings["confidential_not_ready"].value_or(0) > 0) {
        return Notice{
            "not-ready", Severity::critical, "not ready",
            "The GPU is in confidential computing mode, and accepts no work until it is set to the ready state.",
            "An administrator can run its attestation and, once that has passed, run `nvidia-smi conf-compute -srs "
            "1`."};
    }
    if (is_nvidia(gpu) && sample.cuda && sample.cuda->not_ready && gpu.readings["fabric_state"].value_or(0) == 0) {
        return Notice{"not-ready", Severity::critical, "not ready", sample.cuda->failure.value().cause,
                      sample.cuda->failure.value().remedy};
    }
    return std::nullopt;
}

std::optional<Notice> throttled(const GpuSample& gpu, const Sample& /*sample*/) {
    const bool rests = !is_loaded(gpu) && gpu.readings["power_watts"].value_or(resting_watts) < resting_watts &&
                       gpu.readings["temperature_celsius"].value_or(cool_celsius) < cool_celsius;
    const std::uint64_t reasons =
        slowing_reasons(gpu.readings["clock_reasons_mask"]) & ~(rests ? software_thermal_bit : 0);
    for (const ClockReason& reason : known_clock_reasons) {
        if ((reasons & reason.bit) != 0) {
            return Notice{"throttled", Severity::warning, std::string(reason.text), lowered_clocks_text(reasons),
                          std::string(throttled_remedy)};
        }
    }
    return std::nullopt;
}

std::optional<Notice> stuck_clock(const GpuSample& gpu, const Sample& /*sample*/) {
    if (!has_stuck_clock(gpu)) {
        return std::nullopt;
    }
    return Notice{
        "stuck-clock", Severity::warning, "stuck clock",
        formatted("Under load the clock is stuck at {} of {} MHz. Neither heat nor the power limit explains that.",
                  gpu.readings["sm_clock_mhz"].value(), gpu.properties->max_sm_clock_mhz.value()),
        std::string(stuck_clock_remedy)};
}

std::optional<Notice> degraded_link(const GpuSample& gpu, const Sample& /*sample*/) {
    return loaded_link(gpu).fault();
}

std::optional<Notice> stuck_utilization(const GpuSample& gpu, const Sample& /*sample*/) {
    if (!has_stuck_utilization(gpu)) {
        return std::nullopt;
    }
    return Notice{"stuck-utilization", Severity::info, "stuck counter",
                  "The utilisation counter is stuck: it reads 100%, but nothing is on the GPU. The card is free.",
                  std::string(stuck_utilization_remedy)};
}

constexpr auto lasting_rules =
    std::to_array<Rule>({recovery, memory_errors, bad_memory, failing_sensors, fabric, unlicensed, not_ready});
constexpr auto passing_rules =
    std::to_array<Rule>({unreadable, recent_xid, throttled, stuck_clock, degraded_link, stuck_utilization});

void apply(std::span<const Rule> rules, const GpuSample& gpu, const Sample& sample, std::vector<Notice>& found) {
    for (const Rule rule : rules) {
        if (auto fault = rule(gpu, sample)) {
            found.push_back(std::move(*fault));
        }
    }
}

} // namespace

std::vector<Notice> lasting_faults(const GpuSample& gpu, const Sample& sample) {
    std::vector<Notice> found;
    apply(lasting_rules, gpu, sample, found);
    return found;
}

std::vector<Notice> faults(const GpuSample& gpu, const Sample& sample) {
    std::vector<Notice> found;
    apply(passing_rules, gpu, sample, found);
    apply(lasting_rules, gpu, sample, found);
    std::ranges::stable_sort(found, std::greater(), &Notice::severity);
    return found;
}

std::optional<Notice> reason_to_avoid(const GpuSample& gpu, const Sample& sample) {
    for (Notice& fault : faults(gpu, sample)) {
        // An Xid that is only a warning has ended one program, and left the GPU sound.
        if (fault.severity > (fault.id == "xid" ? Severity::warning : Severity::info)) {
            return std::move(fault);
        }
    }
    return std::nullopt;
}

bool is_counter_stuck(const std::function<Reading(GpuMetric)>& reading) {
    // A process that the driver does not list would still show by its memory.
    if (reading("utilization_percent").value_or(0) < stuck_percent ||
        reading("memory_used_bytes").value_or(most_bytes) >= notable_unattributed_bytes) {
        return false;
    }
    const Reading power = percent_of(reading("power_watts"), reading("power_limit_watts"));
    const Reading traffic = reading("memory_utilization_percent");
    return (power.known() || traffic.known()) && traffic.value_or(0) == 0 &&
           reading("sm_active_percent").value_or(0) < 1 &&
           (power.value_or(0) < 100 * resting_power || reading("power_watts").value() < resting_watts);
}

bool has_stuck_utilization(const GpuSample& gpu) {
    return is_nvidia(gpu) &&
           std::ranges::all_of(gpu.processes, [](const Process& each) { return each.graphics && !each.compute; }) &&
           !gpu.memory_shared_with_host && is_counter_stuck([&](GpuMetric metric) { return gpu.readings[metric]; });
}

Reading true_utilization(const GpuSample& gpu) {
    return has_stuck_utilization(gpu) ? Reading(0.0) : gpu.readings["utilization_percent"];
}

bool is_loaded(const GpuSample& gpu) {
    // MIG has no utilisation. Its cards keep their clocks and link up for as long as a program is on them.
    return gpu.mig ? std::ranges::any_of(gpu.processes, &Process::compute)
                   : true_utilization(gpu).value_or(0) >= loaded_percent;
}

std::uint64_t slowing_reasons(Reading clock_reasons_mask) {
    const auto mask = static_cast<std::uint64_t>(clock_reasons_mask.value_or(0));
    std::uint64_t reasons = 0;
    for (const ClockReason& reason : known_clock_reasons) {
        reasons |= reason.alarming ? mask & reason.bit : 0;
    }
    return reasons;
}

std::string lowered_clocks_text(std::uint64_t reasons) {
    return formatted("Clocks are held down by: {}.", clock_reasons_text(reasons));
}

bool may_have_stuck_clock(const GpuSample& gpu) {
    const Reading highest = gpu.properties ? gpu.properties->max_sm_clock_mhz : highest_clock_of_any_card_mhz;
    // A desktop alone can keep a card half busy at its lowest clock.
    return is_nvidia(gpu) &&
           percent_of(gpu.readings["sm_clock_mhz"], highest).value_or(100) < 100 * stuck_clock_share &&
           is_loaded(gpu) && !only_draws(gpu) && gpu.readings["clock_reasons_mask"].known() && !explains_low_clock(gpu);
}

bool has_stuck_clock(const GpuSample& gpu) {
    return gpu.properties && may_have_stuck_clock(gpu);
}

LoadedLink loaded_link(const GpuSample& gpu) {
    const GpuReadings& readings = gpu.readings;
    if (!is_nvidia(gpu) || !is_loaded(gpu) || gpu.device.bypasses_pcie() ||
        (only_draws(gpu) && readings["performance_state"].value_or(0) > last_working_state)) {
        return {};
    }
    return {
        readings["pcie_generation"], readings["pcie_width_lanes"], gpu.properties.get(),
        std::max(readings["pcie_rx_bytes_per_second"].value_or(0), readings["pcie_tx_bytes_per_second"].value_or(0))};
}

} // namespace gpuscope::health
