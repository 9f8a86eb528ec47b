#include "record/attribution.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/device_holders.hpp"

namespace gpuscope::record {
namespace {

/// Listing every descriptor of every process is dear.
constexpr Duration nodes_period = 2s;

bool is_nvidia(const GpuSample& gpu) {
    return gpu.device.vendor == Vendor::nvidia;
}

/// A job that opens a window is drawn by the GPU that has the screen, which is no part of its work.
bool is_use_by_job(const Process& process, const GpuSample& gpu, Vendor main) {
    return process.owner != Owner::stranger &&
           (process.compute || (gpu.device.vendor == main && !gpu.device.integrated));
}

} // namespace

Attribution::Attribution(HostRoot root, const std::map<std::string, std::string>& environment)
    : root_(std::move(root)), own_pid_namespace_(root_.in_own_pid_namespace()),
      variables_(DeviceVariables::read([&](const char* name) { return find_value(environment, name); })),
      bus_order_(find_value(environment, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID") {}

bool Attribution::needs_cuda(const Sample& sample) const {
    // CUDA puts the fastest first, and equal GPUs in the order of the bus.
    return !named_ && !bus_order_ && !sample.cuda && needs_cuda_order(variables_.cuda) &&
           std::ranges::any_of(sample.gpus, [&](const GpuSample& gpu) {
               return is_nvidia(gpu) && gpu.read_at && sample.gpus.front().read_at &&
                      gpu.device.name != sample.gpus.front().device.name;
           });
}

std::ptrdiff_t Attribution::holders(const GpuSample& gpu, const JobTree& tree, Instant time) {
    if (!nodes_read_at_ || time - *nodes_read_at_ >= nodes_period) {
        nodes_read_at_ = time;
        open_nodes_ = transformed(tree.pids(), [&](int pid) { return open_device_nodes(root_, pid); });
    }
    const Reading minor = gpu.properties ? gpu.properties->minor_number : Reading();
    const std::string node = minor.known() ? formatted("/dev/nvidia{}", minor.value()) : "/dev/nvidiactl";
    return std::ranges::count_if(open_nodes_, [&](const std::vector<std::string>& nodes) {
        return std::ranges::count(nodes, node) + std::ranges::count(nodes, "/dev/dxg") > 0;
    });
}

void Attribution::find_owners(GpuSample& gpu, const JobTree& tree, bool reachable, Instant time) {
    std::map<int, Owner>& owners = owners_[gpu.device.index];
    const std::map<int, Owner> before = std::exchange(owners, {});
    std::vector<Process*> new_processes;
    for (Process& process : gpu.processes) {
        if (process.identity) {
            process.owner = tree.includes(*process.identity) ? Owner::job : Owner::stranger;
            driver_knows_our_pids_ = driver_knows_our_pids_ || (process.owner == Owner::job && is_nvidia(gpu));
        } else if (const auto known = before.find(process.pid); known != before.end()) {
            process.owner = known->second; // Also for one that has just ended.
        } else {
            process.owner = Owner::stranger;
            new_processes.push_back(&process);
        }
    }
    // In a container the driver may give the host's PIDs. A process that comes while the job has the GPU open is then
    // taken for the job's, unless there are more of them than the job could account for.
    if (!new_processes.empty() && own_pid_namespace_ && reachable && !driver_knows_our_pids_) {
        nodes_read_at_.reset();
        const auto spare =
            holders(gpu, tree, time) - std::ranges::count(gpu.processes, Owner::presumed_job, &Process::owner);
        for (Process* const process : new_processes) {
            if (spare > 0) {
                process->owner = std::ssize(new_processes) <= spare ? Owner::presumed_job : Owner::unknown;
            }
        }
    }
    for (const Process& process : gpu.processes) {
        owners[process.pid] = process.owner;
    }
}

void Attribution::apply(Sample& sample, const JobTree& tree) {
    const VisibleDevices given = given_devices(variables_, sample);
    const Vendor main = main_vendor(sample);
    for (GpuSample& gpu : sample.gpus) {
        const int index = gpu.device.index;
        // Only NVML can hide the job's processes, or give them other PIDs.
        const bool reachable = is_nvidia(gpu) && (!variables_.cuda || given.includes({index}));
        if (gpu.status == GpuStatus::ok && gpu.read_at) {
            find_owners(gpu, tree, reachable, sample.time);
            // Some drivers list no process at all in a container, or under WSL.
            const bool blind = !driver_knows_our_pids_ && reachable && !used_.contains(index) &&
                               (gpu.processes_unknown != Reason::none || has_unattributed_memory(gpu));
            if (std::ranges::any_of(gpu.processes,
                                    [&](const Process& each) { return is_use_by_job(each, gpu, main); }) ||
                (blind && holders(gpu, tree, sample.time) > 0)) {
                used_.insert(index);
            }
        }
        gpu.given_to_job = named_ ? named_->includes({index}) : given.includes({index});
        gpu.used_by_job = named_ ? gpu.given_to_job : used_.contains(index);
    }
}

} // namespace gpuscope::record
