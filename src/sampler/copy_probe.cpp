#include "sampler/copy_probe.hpp"

#include <algorithm>
#include <span>
#include <thread>

#include "base/lists.hpp"
#include "gpu/cuda/copier.hpp"
#include "platform/clock.hpp"
#include "platform/helper.hpp"
#include "platform/poll_set.hpp"
#include "sampler/snapshot.hpp"

namespace gpuscope {
namespace {

using Action = cuda::CopierOrder::Action;

/// An idle GPU lowers its link and its clocks, and the driver makes its staging buffers at the first pageable copy.
constexpr Duration warm_up = 100ms;
constexpr Duration longest_ending = 5s;

/// One GPU's copier.
struct Worker {
    std::string uuid;
    std::optional<Helper> helper; ///< none once it has failed
    bool awaited = false;
    cuda::CopierAnswer answer;
    CopyResult result;

    void send(const std::string& message) {
        answer = {};
        awaited = helper.has_value();
        if (helper) {
            (void)helper->channel().send(message); // If it has died, its last words are still to be read.
        }
    }

    void fail(Failure failure) {
        result.failure = std::move(failure);
        answer = {};
        awaited = false;
        helper.reset();
    }

    void receive() {
        const auto received = decode<cuda::CopierAnswer>(helper->channel().receive().value_or(""));
        if (!received) {
            fail({"The process that made the copies crashed or was killed.",
                  "If host memory is short, give a smaller --size. Otherwise look for Xid lines in `dmesg`."});
        } else if (received->failure) {
            fail(*received->failure);
        } else {
            answer = *received;
            awaited = false;
        }
    }
};

/// The driver creates contexts one after another, so `patience` starts anew with each answer.
void await(std::span<Worker> workers, Duration patience) {
    Instant deadline = now() + patience;
    while (std::ranges::any_of(workers, &Worker::awaited)) {
        PollSet poll;
        for (const Worker& worker : workers) {
            if (worker.awaited) {
                poll.watch(worker.helper->channel().fd());
            }
        }
        const bool overdue = now() >= deadline; // Before the look: we may have been stopped, and the answer be there.
        poll.wake_by(deadline);
        poll.wait();
        for (Worker& worker : workers) {
            if (worker.awaited && poll.ready(worker.helper->channel().fd())) {
                worker.receive();
                deadline = now() + patience;
            } else if (worker.awaited && overdue) {
                worker.fail({"The CUDA driver did not answer in time.",
                             "If it is only slow, raise --timeout. Otherwise look for Xid lines in `dmesg`."});
            }
        }
    }
}

void order(std::span<Worker> workers, const cuda::CopierOrder& what, Duration timeout) {
    for (Worker& worker : workers) {
        worker.send(encode(what));
    }
    await(workers, what.span + timeout);
}

void measure(std::span<Worker> workers, CopyRates CopyResult::* rates, Duration span, Duration timeout) {
    for (std::size_t i = 0; i < copy_kinds.size(); ++i) {
        order(workers, {Action::start, copy_kinds[i], std::min(warm_up, span)}, timeout);
        order(workers, {Action::measure, copy_kinds[i], span}, timeout);
        for (Worker& worker : workers) {
            (worker.result.*rates)[i] = worker.answer.bytes_per_second;
        }
    }
    order(workers, {}, timeout);
}

/// A link shows its real speed and width only under load.
void read_links(std::span<Worker> workers, const SamplerOptions& options) {
    order(workers, {Action::start, copy_kinds.front(), warm_up}, options.start_timeout);
    const Sample sample = take_snapshot(options, {});
    order(workers, {}, options.start_timeout);
    for (Worker& worker : workers) {
        const auto gpu =
            std::ranges::find(sample.gpus, worker.uuid, [](const GpuSample& each) { return each.device.uuid; });
        if (worker.helper && gpu != sample.gpus.end()) {
            worker.result.pcie_generation = gpu->readings["pcie_generation"];
            worker.result.pcie_width_lanes = gpu->readings["pcie_width_lanes"];
            worker.result.shared = gpu->processes.size() > 1; // In a container, our own has a PID that we do not know.
        }
    }
}

std::vector<Worker> start(const std::vector<GpuSample>& gpus, std::size_t copy_bytes, Duration timeout) {
    std::vector<Worker> workers;
    for (const GpuSample& gpu : gpus) {
        Worker& worker = workers.emplace_back(Worker{.uuid = gpu.device.uuid});
        if (auto helper = Helper::start(cuda::copier_role)) {
            worker.helper = std::move(*helper);
            worker.send(encode(cuda::CopierSetup{gpu.slices.empty() ? gpu.device.uuid : gpu.slices.front().uuid,
                                                 gpu.properties ? gpu.properties->local_cpus : "", copy_bytes}));
        } else {
            worker.fail(helper.error());
        }
    }
    await(workers, timeout);
    for (Worker& worker : workers) {
        worker.result.allowed_cpus = worker.answer.allowed_cpus;
        worker.result.near_cpus = worker.answer.near_cpus;
    }
    return workers;
}

} // namespace

std::vector<CopyResult> measure_copies(const std::vector<GpuSample>& gpus, const CopyPlan& plan,
                                       SamplerOptions options) {
    options.only_gpus = transformed(gpus, [](const GpuSample& gpu) { return gpu.device.index; });
    std::vector<Worker> workers = start(gpus, plan.copy_bytes, options.start_timeout);
    const auto working = [&] {
        return std::ranges::count_if(workers, [](const Worker& worker) { return worker.helper.has_value(); });
    };
    if (working() > 0) {
        read_links(workers, options);
    }
    for (Worker& worker : workers) {
        measure({&worker, 1}, &CopyResult::alone, plan.span, options.start_timeout);
    }
    if (working() > 1) {
        measure(workers, &CopyResult::together, plan.span, options.start_timeout);
    }
    std::vector<CopyResult> results;
    for (Worker& worker : workers) {
        worker.helper.reset();
        results.push_back(std::move(worker.result));
    }
    // A context takes a moment to go, and the next command should find the GPU free.
    for (const Instant limit = now() + std::min(longest_ending, options.start_timeout);
         collect_helpers() > 0 && now() < limit;) {
        std::this_thread::sleep_for(5ms);
    }
    return results;
}

} // namespace gpuscope
