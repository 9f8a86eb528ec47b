#include "floor.hpp"

#include <thread>

#include "gpu/backend.hpp"
#include "platform/clock.hpp"
#include "sampler/gpu_tracker.hpp"

namespace gpuscope::bench {

Failure call_the_driver_for_ever(Duration interval) {
    const gpu::Driver driver = gpu::backends().front().load();
    if (driver.hello.failure) {
        return *driver.hello.failure;
    }
    struct Gpu {
        std::unique_ptr<gpu::DeviceReader> reader;
        GpuTracker tracker{Device()};
        Duration utilization_span{};
    };
    std::vector<Gpu> gpus;
    for (int index = 0; index < driver.hello.gpu_count; ++index) {
        auto reader = driver.open(index);
        if (!reader) {
            return reader.error();
        }
        gpus.push_back({std::move(*reader)});
    }
    const Duration period = gpus.front().reader->utilization_period();
    const Demand demand{.continuous = true, .interval = interval, .xids = true};
    for (Instant tick = now();; tick += interval) {
        std::this_thread::sleep_for(tick - now());
        for (Gpu& gpu : gpus) {
            const gpu::ReadPlan wanted = gpu.tracker.plan(tick, demand);
            gpu.tracker.accept(gpu.reader->read(wanted), wanted, Reason::not_read);
            gpu.utilization_span = wanted.utilization_span;
        }
        for (Duration after = period; after < interval; after += period) {
            for (Gpu& gpu : gpus) {
                if (after <= gpu.utilization_span) {
                    std::this_thread::sleep_for(tick + after - now());
                    gpu.reader->sample_utilization();
                }
            }
        }
    }
}

} // namespace gpuscope::bench
