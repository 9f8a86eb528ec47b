#include "gpu/nvml/helper_main.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "gpu/nvml/describe.hpp"
#include "gpu/nvml/gpu_reader.hpp"
#include "gpu/nvml/start.hpp"
#include "platform/clock.hpp"
#include "platform/helper.hpp"

namespace gpuscope::nvml {
namespace {

constexpr int threads_per_gpu = 2;
/// A GPU that has not answered for this long may hang.
constexpr Duration suspect_after = 1s;

/// Answers requests. Whichever thread is free takes the next one straight from the socket, so no
/// thread is woken just to wake another. A GPU that hangs holds two threads at most, the one that
/// glances at it and the one with its open request, and there are two for each.
class Server {
public:
    Server(const Api& api, const Channel& channel, int gpu_count)
        : api_(api), channel_(channel), slots_(static_cast<std::size_t>(gpu_count)) {}

    [[noreturn]] void serve() {
        while (const auto bytes = channel_.receive()) {
            const auto request = decode<Request>(*bytes);
            if (!request) {
                break;
            }
            Slot& slot = slots_.at(static_cast<std::size_t>(request->nvml_index));
            const unsigned number = ++slot.requests;
            slot.sound_until = std::min(slot.sound_until.load(), now() + suspect_after);
            Report report = answer(*request, slot);
            slot.sound_until = report.problem ? Instant() : never;
            if (!channel_.send(encode<Message>(std::move(report)))) {
                break;
            }
            glance(slot, number, request->wanted);
        }
        std::_Exit(0); // Not nvmlShutdown: the kernel cleans up as well, and does not wait for stuck threads first.
    }

private:
    struct Slot {
        std::mutex mutex;
        std::atomic<unsigned> requests = 0;
        std::atomic<Instant> sound_until; ///< Once that has been set, `gpu` no longer changes.
        OpenGpu gpu{};
        std::optional<GpuReader> reader;
    };

    Report answer(const Request& request, Slot& slot) {
        const std::scoped_lock lock(slot.mutex);
        if (!slot.reader) {
            if (const nvmlReturn_t status = open(request.nvml_index, slot.gpu); status != NVML_SUCCESS) {
                return {.nvml_index = request.nvml_index, .time = now(), .problem = gpu_problem(status)};
            }
            slot.reader.emplace(api_, slot.gpu.handle);
        }
        Report report = slot.reader->read(request.wanted);
        report.nvml_index = request.nvml_index;
        if (request.wanted.properties && !report.problem) {
            report.properties = describe(api_, slot.gpu, sound_gpus());
        }
        return report;
    }

    /// For as long as is wanted, or until the GPU's next request has come.
    static void glance(Slot& slot, unsigned request_number, const Wanted& wanted) {
        const Instant start = now();
        const auto after = [&](Instant last, Duration period, Duration span) {
            return period > 0s && std::max(last + period, now()) <= start + span ? last + period : never;
        };
        Instant utilization_at = after(start, glance_period, wanted.glance_span);
        Instant memory_at = after(start, wanted.memory_period, wanted.memory_span);
        for (Instant next; (next = std::min(utilization_at, memory_at)) != never;) {
            std::this_thread::sleep_for(next - now());
            const std::scoped_lock lock(slot.mutex);
            if (!slot.reader || slot.requests != request_number) {
                return;
            }
            if (next == utilization_at) {
                slot.reader->glance();
                utilization_at = after(next, glance_period, wanted.glance_span);
            }
            if (next == memory_at) {
                slot.reader->glance_at_memory();
                memory_at = after(next, wanted.memory_period, wanted.memory_span);
            }
        }
    }

    nvmlReturn_t open(int nvml_index, OpenGpu& gpu) {
        if (const nvmlReturn_t status = api_.handle(static_cast<unsigned>(nvml_index), &gpu.handle);
            status != NVML_SUCCESS) {
            return status;
        }
        gpu.device = identify(api_, gpu.handle);
        if (!channel_.send(encode<Message>(Identified{nvml_index, gpu.device}))) {
            std::_Exit(0);
        }
        return NVML_SUCCESS;
    }

    /// Asking for the way to a GPU that hangs would hang too, and make the asking one stale.
    [[nodiscard]] std::vector<OpenGpu> sound_gpus() const {
        std::vector<OpenGpu> gpus;
        for (const Slot& slot : slots_) {
            if (slot.sound_until.load() > now()) {
                gpus.push_back(slot.gpu);
            }
        }
        return gpus;
    }

    const Api& api_;
    const Channel& channel_;
    std::vector<Slot> slots_;
};

} // namespace

void helper_main() {
    const Channel channel = become_helper(helper_role);
    const Started started = start();
    if (!channel.send(encode<Message>(started.hello)) || !started.api) {
        std::_Exit(0);
    }
    Server server(*started.api, channel, started.hello.gpu_count);
    for (int i = 1; i < threads_per_gpu * started.hello.gpu_count; ++i) {
        std::thread([&server] { server.serve(); }).detach();
    }
    server.serve();
}

} // namespace gpuscope::nvml
