#include "health/pick.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "health/faults.hpp"

namespace gpuscope {
namespace {

/// A desktop's compositor stays below this.
constexpr double busy_percent = 10;
/// More used memory than this share means a job, even one that the driver does not list.
constexpr double occupied_share = 0.1;

/// A candidate, or why it is none.
using Judgement = tl::expected<Picked, std::string>;

/// A sleeping NVIDIA GPU is woken to be judged. The others are known to be free without that.
bool sleeps_unused(const GpuSample& gpu) {
    return gpu.status == GpuStatus::asleep && gpu.device.vendor != Vendor::nvidia;
}

std::optional<std::string> why_unusable(const GpuSample& gpu, const Sample& sample, const PickRequest& request) {
    if (gpu.device.integrated && !request.takes_integrated) {
        return "is integrated graphics";
    }
    if (gpu.device.vendor != Vendor::nvidia && gpu.device.runtime_indices.empty() &&
        (gpu.read_at || sleeps_unused(gpu))) {
        return "is not open to this user";
    }
    if (sleeps_unused(gpu)) {
        return std::nullopt;
    }
    if (auto why = why_no_compute(gpu)) {
        return why;
    }
    if (const auto fault = health::reason_to_avoid(gpu, sample)) {
        return formatted("has a fault ({})", fault->brief);
    }
    if (gpu.processes_unknown != Reason::none && !gpu.readings["utilization_percent"].known()) {
        return "reports neither its utilisation nor its processes";
    }
    if (const double utilization = health::true_utilization(gpu).value_or(0); utilization > busy_percent) {
        return formatted("is {:.0f}% busy", utilization);
    }
    return std::nullopt;
}

Judgement judge(const GpuSample& gpu, const Slice* slice, const Sample& sample, const PickRequest& request) {
    const Reading used = slice != nullptr     ? slice->memory_used_bytes
                         : sleeps_unused(gpu) ? Reading(0.0)
                                              : gpu.readings["memory_used_bytes"];
    const Reading total = slice != nullptr ? slice->memory_total_bytes : gpu.readings["memory_total_bytes"];
    const std::string& uuid = slice != nullptr ? slice->uuid : gpu.device.uuid;
    // Intel's driver and a Jetson's tell the used memory only to root, and have no UUIDs.
    const bool tells_little = gpu.device.vendor == Vendor::intel || gpu.memory_shared_with_host || sleeps_unused(gpu);
    if (!tells_little && (!used.known() || !total.known() || (uuid.empty() && gpu.device.vendor == Vendor::nvidia))) {
        return tl::unexpected("does not report its memory or UUID");
    }
    Reading free = slice != nullptr ? Reading() : gpu.readings["memory_free_bytes"];
    if (gpu.memory_shared_with_host) {
        const double on_host =
            sample.host["memory_total_bytes"].value_or(0) - sample.host["memory_used_bytes"].value_or(most_bytes);
        free = std::clamp(on_host, 0.0, free.value_or(most_bytes));
    } else if (!free.known() && used.known() && total.known()) {
        free = total.value() - used.value();
    }
    const auto users = static_cast<std::size_t>(std::ranges::count_if(gpu.processes, [&](const Process& process) {
        return process.compute && (slice == nullptr || process.slice == slice->index);
    }));
    const bool exclusive = gpu.properties && gpu.properties->compute_mode != ComputeMode::shared &&
                           gpu.properties->compute_mode != ComputeMode::unknown;
    const bool shared = users > 0 || percent_of(used, total).value_or(0) > 100 * occupied_share;
    // Sharing needs evidence that the others are idle, and a GPU that admits a second process.
    const bool may_share = request.memory_bytes && !exclusive && gpu.readings["utilization_percent"].known();
    if (shared && !may_share) {
        return tl::unexpected(users > 0 ? formatted("has {}", counted(users, "process", "processes"))
                                        : formatted("has {} in use", bytes_text(used.value())));
    }
    if (free.value_or(0) < request.memory_bytes.value_or(0)) {
        return tl::unexpected(free.known() ? formatted("has only {} free", bytes_text(free.value()))
                                           : "tells its free memory only to root");
    }
    const Device& device = gpu.device;
    const int number = device.runtime_indices.empty() ? device.index : device.runtime_indices.front();
    // The partitions of an AMD card share its UUID.
    const std::string id = uuid.empty() || device.runtime_indices.size() > 1 ? std::to_string(number) : uuid;
    return Picked{device.index, id, number, device.vendor, slice != nullptr, shared, free.value_or(0)};
}

/// The GPU, or under MIG each of its slices, with its name.
std::vector<std::pair<std::string, Judgement>> judge_gpu(const GpuSample& gpu, const Sample& sample,
                                                         const PickRequest& request) {
    const std::string name = std::to_string(gpu.device.index);
    if (const auto why = why_unusable(gpu, sample, request)) {
        return {{name, tl::unexpected(*why)}};
    }
    if (!gpu.mig) {
        return {{name, judge(gpu, nullptr, sample, request)}};
    }
    if (request.count > 1) {
        return {{name, tl::unexpected("is in MIG mode, and a process can use only one slice")}};
    }
    return transformed(gpu.slices, [&](const Slice& slice) {
        return std::pair(formatted("{}:{}", name, slice.index), judge(gpu, &slice, sample, request));
    });
}

} // namespace

std::optional<std::string> why_not_free(const GpuSample& gpu, const Sample& sample) {
    if (gpu.device.vendor == Vendor::nvidia && sample.cuda && sample.cuda->refused) {
        return "cannot start CUDA";
    }
    const auto all = judge_gpu(gpu, sample, {});
    const bool any_free = std::ranges::any_of(all, [](const auto& each) { return each.second.has_value(); });
    return any_free ? std::nullopt : std::optional(all.front().second.error());
}

bool could_ever_pick(const Sample& sample, const PickRequest& request) {
    const auto is_large_enough = [&](const GpuSample& gpu) {
        const bool hides_free_memory = request.memory_bytes && gpu.device.vendor == Vendor::intel &&
                                       !gpu.memory_shared_with_host &&
                                       gpu.readings["memory_used_bytes"].reason() == Reason::no_permission;
        return !hides_free_memory && gpu.device.vendor == request.vendor.value_or(main_vendor(sample)) &&
               (!gpu.device.integrated || request.takes_integrated) &&
               gpu.readings["memory_total_bytes"].value_or(most_bytes) >= request.memory_bytes.value_or(0);
    };
    return std::cmp_greater_equal(std::ranges::count_if(sample.gpus, is_large_enough), request.count);
}

std::pair<bool, long> picking_order(const Picked& gpu) {
    // Differences of less than a GiB are no reason to leave the order of the indices.
    return {gpu.shared, -static_cast<long>(gpu.free_bytes / gibibyte)};
}

std::optional<std::string> why_no_compute(const GpuSample& gpu) {
    if (gpu.status != GpuStatus::ok) {
        return formatted("is {}", status_id(gpu.status));
    }
    if (gpu.properties && gpu.properties->compute_mode == ComputeMode::prohibited) {
        return "prohibits compute";
    }
    if (gpu.mig && gpu.slices.empty()) {
        return "is in MIG mode with no slice";
    }
    return std::nullopt;
}

Result<std::vector<Picked>> pick_gpus(const Sample& machine, const PickRequest& request) {
    const Vendor vendor = request.vendor.value_or(main_vendor(machine));
    Sample sample = machine;
    std::erase_if(sample.gpus, [&](const GpuSample& gpu) { return gpu.device.vendor != vendor; });
    if (vendor == Vendor::nvidia && sample.cuda && sample.cuda->refused) {
        return tl::unexpected(sample.cuda->failure.value());
    }
    if (!sample.gpus.empty() && !request.takes_integrated &&
        std::ranges::all_of(sample.gpus, [](const GpuSample& gpu) { return gpu.device.integrated; })) {
        const int index = sample.gpus.front().device.index;
        return fail(formatted("GPU {} is the processor's integrated graphics, which is picked only on request.", index),
                    formatted("To compute on it, add --gpu {}.", index));
    }
    std::vector<Picked> candidates;
    std::vector<std::string> refusals;
    for (const GpuSample& gpu : sample.gpus) {
        for (const auto& [name, judgement] : judge_gpu(gpu, sample, request)) {
            if (judgement) {
                candidates.push_back(*judgement);
            } else {
                refusals.push_back(formatted("GPU {} {}", name, judgement.error()));
            }
        }
    }
    if (candidates.size() < request.count) {
        const bool any_fault = std::ranges::any_of(
            sample.gpus, [&](const GpuSample& gpu) { return health::reason_to_avoid(gpu, sample).has_value(); });
        return fail(formatted("Asked for {}, but found {} free{}{}.", counted(request.count, "GPU", "GPUs"),
                              candidates.size(), refusals.empty() ? "" : ": ", join(refusals, "; ")),
                    formatted("{}{}",
                              request.count > sample.gpus.size() ? "Ask for fewer GPUs."
                              : request.memory_bytes ? "Ask for fewer GPUs or less memory, or add --wait."
                                                     : "Ask for fewer GPUs, add --wait, or give --memory to share an "
                                                       "idle GPU that has enough free memory.",
                              any_fault ? " `gpuscope doctor` says what to do about a fault." : ""));
    }
    std::ranges::stable_sort(candidates, {}, picking_order);
    candidates.resize(request.count);
    return candidates;
}

} // namespace gpuscope
