#pragma once

// Is the hardware well? Each fault has one rule here. The monitor, `doctor`, `pick`, `bandwidth`, /metrics, the alerts
// and reports all ask it, so they cannot disagree. docs/reference/health.md lists the faults for users.

#include <functional>
#include <optional>
#include <vector>

#include "health/link.hpp"
#include "model/notice.hpp"
#include "model/sample.hpp"

namespace gpuscope::health {

inline constexpr std::string_view reset_remedy =
    "An administrator can reset it: end its jobs, stop every monitor that has it open (gpuscope's own service, DCGM "
    "and other exporters), and run `nvidia-smi --gpu-reset -i INDEX`. A reboot works too.";

/// All that is wrong with a GPU just now, the most serious first.
std::vector<Notice> faults(const GpuSample& gpu, const Sample& sample);
/// The faults that do not come and go with the load, and that somebody has to repair.
std::vector<Notice> lasting_faults(const GpuSample& gpu, const Sample& sample);
/// The fault for which no new job should be put on it, if it has one.
std::optional<Notice> reason_to_avoid(const GpuSample& gpu, const Sample& sample);

// The rules that depend on the load. Reports add them up over time.

/// Utilisation reads 100% on a card that nothing runs on. `reading` gives each of its metrics.
bool is_counter_stuck(const std::function<Reading(GpuMetric)>& reading);
/// Its utilisation; 0 where the counter is stuck.
Reading true_utilization(const GpuSample& gpu);
/// From this utilisation on, a GPU counts as loaded.
inline constexpr double loaded_percent = 50;
/// Clocks and the link are lowered to save power, so they are judged only then.
bool is_loaded(const GpuSample& gpu);
/// Those bits of its clock reasons that mean heat or a failing power supply.
std::uint64_t slowing_reasons(Reading clock_reasons_mask);
/// A sentence that names those clock reasons.
std::string lowered_clocks_text(std::uint64_t reasons);
/// Under load it runs at a fraction of its clock, and the driver gives no reason that the other readings confirm.
bool has_stuck_clock(const GpuSample& gpu);
/// Like `has_stuck_clock`, but it also works before the GPU's properties have been read.
bool may_have_stuck_clock(const GpuSample& gpu);
/// It reads 100%, and nothing is on it.
bool has_stuck_utilization(const GpuSample& gpu);
/// The result is empty unless the GPU is under load.
LoadedLink loaded_link(const GpuSample& gpu);

inline constexpr std::string_view throttled_remedy =
    "Have its cooling and power checked: fans, dust, airflow and cables. Until then, use another GPU.";
inline constexpr std::string_view stuck_utilization_remedy =
    "No action is needed. The counter usually recovers when the next program runs.";
inline constexpr std::string_view stuck_clock_remedy =
    "If somebody has locked the clock, an administrator can free it with `nvidia-smi --reset-gpu-clocks`. Otherwise "
    "shut the machine down, unplug its power for a minute, and have its power supply checked if that does not help.";

} // namespace gpuscope::health
