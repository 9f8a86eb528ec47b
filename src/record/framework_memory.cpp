#include "record/framework_memory.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "record/marks/line.hpp"

namespace gpuscope::record {
namespace {

/// A process repeats its figures every second or so, unless a long call holds the GIL.
constexpr Duration figures_life = 5s;
constexpr std::size_t most_figures = 4096;

} // namespace

bool FrameworkMemory::take(std::string_view line, Instant time) {
    take_until(line, '\t');
    const std::optional<int> pid = marks::pid_of_writer(take_until(line, '\t'));
    if (!pid || take_until(line, '\t') != "memory") {
        return false;
    }
    if (latest_.size() < most_figures) {
        Figures& figures = latest_[{std::string(take_word(line)), *pid}];
        figures.time = time;
        for (const ProcessMetric metric : framework_metrics) {
            const double bytes = parse_number<double>(take_word(line)).value_or(-1);
            figures.readings[metric] = bytes < 0 ? Reason::unsupported : metric.checked(bytes);
        }
    }
    return true;
}

void FrameworkMemory::apply(Sample& sample) {
    std::erase_if(latest_, [&](const auto& entry) { return sample.time - entry.second.time > figures_life; });
    for (GpuSample& gpu : sample.gpus) {
        const auto first = latest_.lower_bound({gpu.device.uuid, INT_MIN});
        const auto count = std::distance(first, latest_.upper_bound({gpu.device.uuid, INT_MAX}));
        // In a container the driver's PIDs may not be those that the processes know themselves by.
        const bool is_plain = count == 1 && std::ranges::count_if(gpu.processes, &Process::in_job) == 1;
        for (Process& process : gpu.processes) {
            const auto own = is_plain ? first : latest_.find({gpu.device.uuid, process.pid});
            const bool has_ended = process.owner == Owner::job && !process.identity;
            if (own != latest_.end() && process.in_job() && !has_ended) {
                copy_framework_metrics(own->second.readings, process.readings);
            }
        }
    }
}

} // namespace gpuscope::record
