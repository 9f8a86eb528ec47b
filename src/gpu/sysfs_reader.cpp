#include "gpu/sysfs_reader.hpp"

#include <algorithm>

#include "platform/clock.hpp"
#include "platform/file.hpp"

namespace gpuscope::gpu {

ReadResult SysfsReader::read(const ReadPlan& plan) {
    ReadResult result{.time = now(), .errors_unknown = Reason::unsupported};
    if (!is_folder(folder_)) {
        result.problem = {"the kernel no longer lists it"};
        return result;
    }
    result.readings.fill(Reason::unsupported);
    read_into(result, plan);
    drop_implausible(result.readings);
    if (const Reading used = result.readings["memory_used_bytes"], total = result.readings["memory_total_bytes"];
        used.known() && total.known()) {
        result.readings["memory_free_bytes"] = std::max(total.value() - used.value(), 0.0);
    }
    result.dropped_readings =
        static_cast<std::uint32_t>(std::ranges::count(result.readings.items(), Reason::implausible, &Reading::reason));
    for (Process& process : result.processes) {
        drop_implausible(process.readings);
    }

    const std::vector<Point> earlier = std::exchange(utilization_, {});
    if (Reading& utilization = result.readings["utilization_percent"];
        utilization.known() && !earlier.empty() && result.time - earlier.back().time < 1s) {
        std::ranges::for_each(earlier, [&](const Point& point) { add_known(utilization, point.reading); });
        utilization = utilization.scaled(1 / static_cast<double>(earlier.size() + 1));
    }
    const Reading used = result.readings["memory_used_bytes"];
    const double larger_end = std::max(std::exchange(last_memory_, used).value_or(0), used.value_or(most_bytes));
    if (const Point peak = std::exchange(memory_peak_, {}); peak.reading.value_or(0) > larger_end) {
        result.memory_spike = peak;
    }
    return result;
}

void SysfsReader::sample_utilization() {
    if (const Reading percent = GpuMetric("utilization_percent").checked(momentary_utilization()); percent.known()) {
        utilization_.push_back({now(), percent});
    }
}

void SysfsReader::sample_memory() {
    const Reading used = GpuMetric("memory_used_bytes").checked(used_memory());
    if (used.value_or(0) > memory_peak_.reading.value_or(0)) {
        memory_peak_ = {now(), used};
    }
}

Driver driver_of(std::vector<std::function<std::unique_ptr<DeviceReader>()>> makers) {
    Hello hello{.gpu_count = static_cast<int>(makers.size())};
    if (makers.empty()) {
        hello.failure = {"The kernel no longer lists the GPU.", "Look for its driver's errors in `dmesg`."};
    }
    return {hello, [makers = std::move(makers)](int index) -> Result<std::unique_ptr<DeviceReader>> {
                return makers.at(static_cast<std::size_t>(index))();
            }};
}

Properties no_properties() {
    Properties properties;
    boost::pfr::for_each_field(properties, []<class T>(T& member) {
        if constexpr (std::is_same_v<T, Reading>) {
            member = Reason::unsupported;
        }
    });
    return properties;
}

} // namespace gpuscope::gpu
