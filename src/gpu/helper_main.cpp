#include "gpu/backend.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "platform/clock.hpp"
#include "platform/helper.hpp"

namespace gpuscope::gpu {
namespace {

constexpr int threads_per_gpu = 2;
/// A GPU that has not answered for this long may be hanging.
constexpr Duration suspect_after = 1s;

/// Answers requests. Whichever thread is free takes the next one straight from the socket, so no thread is woken just
/// to wake another. A GPU that hangs blocks at most two threads: the one that samples it between requests, and the one
/// that has its open request. That is why there are two for each GPU.
class RequestLoop {
public:
    RequestLoop(const Driver& driver, const Channel& channel)
        : driver_(driver), channel_(channel), slots_(static_cast<std::size_t>(driver.hello.gpu_count)) {}

    [[noreturn]] void run() {
        while (const auto bytes = channel_.receive()) {
            const auto request = decode<ReadRequest>(*bytes);
            if (!request) {
                break;
            }
            Slot& slot = slots_.at(static_cast<std::size_t>(request->driver_index));
            const unsigned number = ++slot.requests;
            slot.responsive_until = std::min(slot.responsive_until.load(), now() + suspect_after);
            ReadResult result = answer(*request, slot);
            result.driver_index = request->driver_index;
            const bool responsive = !result.problem;
            slot.responsive_until = responsive ? never : Instant();
            if (!channel_.send(encode<HelperMessage>(std::move(result)))) {
                break;
            }
            if (responsive) {
                sample_until_next_request(slot, number, request->plan);
            }
        }
        std::_Exit(0); // The driver is not shut down: the kernel cleans up too, and does not wait for stuck threads.
    }

private:
    struct Slot {
        std::mutex mutex;
        std::atomic<unsigned> requests = 0;
        std::atomic<Instant> responsive_until; ///< Once this has been set, `reader` no longer changes.
        std::unique_ptr<DeviceReader> reader;
    };

    ReadResult answer(const ReadRequest& request, Slot& slot) {
        const std::scoped_lock lock(slot.mutex);
        if (!slot.reader) {
            auto opened = driver_.open(request.driver_index);
            if (!opened) {
                return {.time = now(), .problem = opened.error()};
            }
            slot.reader = std::move(*opened);
            if (!channel_.send(encode<HelperMessage>(Identified{request.driver_index, slot.reader->device()}))) {
                std::_Exit(0);
            }
        }
        ReadResult result = slot.reader->read(request.plan);
        if (request.plan.properties && !result.problem && !result.asleep) {
            result.properties = slot.reader->properties(responsive_gpus());
        }
        return result;
    }

    /// It ends sooner if the plan's spans end sooner.
    static void sample_until_next_request(Slot& slot, unsigned request_number, const ReadPlan& plan) {
        const Instant start = now();
        const auto after = [&](Instant last, Duration period, Duration span) {
            return period > 0s && std::max(last + period, now()) <= start + span ? last + period : never;
        };
        const Duration utilization_period = slot.reader->utilization_period();
        Instant utilization_at = after(start, utilization_period, plan.utilization_span);
        Instant memory_at = after(start, plan.memory_period, plan.memory_span);
        for (Instant next; (next = std::min(utilization_at, memory_at)) != never;) {
            std::this_thread::sleep_for(next - now());
            const std::scoped_lock lock(slot.mutex);
            if (slot.requests != request_number) {
                return;
            }
            if (next == utilization_at) {
                slot.reader->sample_utilization();
                utilization_at = after(next, utilization_period, plan.utilization_span);
            }
            if (next == memory_at) {
                slot.reader->sample_memory();
                memory_at = after(next, plan.memory_period, plan.memory_span);
            }
        }
    }

    /// Asking for the PCIe path to a GPU that hangs would hang too, and make the GPU that asks stale.
    [[nodiscard]] std::vector<const DeviceReader*> responsive_gpus() const {
        std::vector<const DeviceReader*> gpus;
        for (const Slot& slot : slots_) {
            if (slot.responsive_until.load() > now()) {
                gpus.push_back(slot.reader.get());
            }
        }
        return gpus;
    }

    const Driver& driver_;
    const Channel& channel_;
    std::vector<Slot> slots_;
};

} // namespace

void helper_main(const Backend& backend) {
    const Channel channel = become_helper(backend.helper_role);
    const Driver driver = backend.load();
    if (!channel.send(encode<HelperMessage>(driver.hello)) || driver.hello.failure) {
        std::_Exit(0);
    }
    RequestLoop loop(driver, channel);
    for (int i = 1; i < threads_per_gpu * driver.hello.gpu_count; ++i) {
        std::thread([&loop] { loop.run(); }).detach();
    }
    loop.run();
}

} // namespace gpuscope::gpu
