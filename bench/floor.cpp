#include "floor.hpp"

#include <deque>
#include <thread>

#include "gpu/nvml/gpu_reader.hpp"
#include "gpu/nvml/start.hpp"
#include "platform/clock.hpp"
#include "sampler/gpu_tracker.hpp"

namespace gpuscope::bench {

Failure call_the_driver_for_ever(Duration interval) {
    const nvml::Started started = nvml::start();
    if (!started.api) {
        return started.hello.failure.value_or(Failure{"The driver did not start."});
    }
    struct Gpu {
        Gpu(const nvml::Api& api, nvmlDevice_t handle) : reader(api, handle), tracker({}) {}

        nvml::GpuReader reader;
        GpuTracker tracker;
        Duration glance_span{};
    };
    std::deque<Gpu> gpus;
    for (int index = 0; index < started.hello.gpu_count; ++index) {
        if (nvmlDevice_t handle = nullptr; started.api->handle(static_cast<unsigned>(index), &handle) == NVML_SUCCESS) {
            gpus.emplace_back(*started.api, handle);
        }
    }
    const Demand demand{.continuous = true, .interval = interval, .xids = true};
    for (Instant tick = now();; tick += interval) {
        std::this_thread::sleep_for(tick - now());
        for (Gpu& gpu : gpus) {
            const nvml::Wanted wanted = gpu.tracker.plan(tick, demand);
            gpu.tracker.accept(gpu.reader.read(wanted), wanted, Reason::not_read);
            gpu.glance_span = wanted.glance_span;
        }
        for (Duration after = nvml::glance_period; after < interval; after += nvml::glance_period) {
            for (Gpu& gpu : gpus) {
                if (after <= gpu.glance_span) {
                    std::this_thread::sleep_for(tick + after - now());
                    gpu.reader.glance();
                }
            }
        }
    }
}

} // namespace gpuscope::bench
