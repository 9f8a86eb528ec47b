// A job for the fake CUPTI. Each argument is a command. Times are milliseconds after the last `base`.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cupti.hpp"

#include <cupti.h>

namespace {

using namespace std::chrono_literals;

std::istringstream* words = nullptr; ///< the rest of the present command
std::uint64_t base = 0;
std::size_t profiler_bytes = 0;

template <class T = std::uint32_t> T next() {
    T value{};
    *words >> value;
    return value;
}

std::string rest() {
    std::string text;
    std::getline(*words >> std::ws, text);
    return text;
}

const char* lasting(const std::string& text) {
    static auto* const texts = new std::set<std::string>();
    return texts->insert(text).first->c_str();
}

template <class Record> void timed(Record record) {
    record.start = base + (next<std::uint64_t>() * 1'000'000);
    record.end = base + (next<std::uint64_t>() * 1'000'000);
    fake::record(&record, sizeof record);
}

CUpti_ActivityKernel9 kernel(const char* name, std::uint32_t gpu, int blocks) {
    return {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            .deviceId = gpu,
            .gridX = blocks,
            .gridY = 1,
            .gridZ = 1,
            .name = name};
}

void memory(CUpti_ActivityMemoryOperationType operation) {
    const CUpti_ActivityMemory3 record{.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                       .memoryOperationType = operation,
                                       .memoryKind = static_cast<CUpti_ActivityMemoryKind>(next()),
                                       .address = next(),
                                       .bytes = next(),
                                       .timestamp = fake::timestamp()};
    fake::record(&record, sizeof record);
}

/// A call of cudaLaunchKernel that returns `result`. If it `runs`, CUPTI gets a kernel's record too.
void launch(const char* name, bool runs, std::uint32_t result = 0) {
    CUpti_ActivityKernel9 record = kernel(name, 0, 1);
    record.correlationId = fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 0, result);
    record.end = fake::timestamp();
    record.start = record.end - 1000;
    if (runs) {
        fake::record(&record, sizeof record);
    }
}

/// THREADS ROUNDS: in each round, each thread launches 20 kernels and then sleeps for a millisecond.
void flood() {
    std::vector<std::jthread> threads(next());
    const std::uint32_t rounds = next();
    for (std::jthread& thread : threads) {
        thread = std::jthread([rounds] {
            for (std::uint32_t round = 0; round < rounds; ++round, std::this_thread::sleep_for(1ms)) {
                for (int i = 0; i < 20; ++i) {
                    launch("tiny", true);
                }
            }
        });
    }
}

void launch_without_record(std::uint32_t result) {
    for (std::uint32_t count = next(); count > 0; --count) {
        launch("unseen", false, result);
    }
}

void capture() {
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000,
                       CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, 1);
    std::thread(launch_without_record, 0).join(); // As PyTorch's autograd thread does.
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000, CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                       1);
}

/// An allocation of 10 ms, a synchronise of 20 ms and a free of 5 ms, through the runtime.
void runtime_calls() {
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, 10);
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                       20);
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, 5);
}

/// As torch.profiler starts.
void start_profiler() {
    CUpti_SubscriberHandle handle = nullptr;
    cuptiSubscribe(&handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
    cuptiActivityRegisterCallbacks(
        [](std::uint8_t** buffer, std::size_t* size, std::size_t*) {
            *buffer = static_cast<std::uint8_t*>(std::malloc(*size = 4096));
        },
        [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
            profiler_bytes += used;
            std::free(buffer);
        });
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void range_in_domain() {
    nvtxDomainHandle_t domain = nvtxDomainCreateA(next<std::string>().c_str());
    nvtxEventAttributes_t event{
        .version = NVTX_VERSION, .size = sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    event.message.registered = nvtxDomainRegisterStringA(domain, rest().c_str());
    nvtxDomainRangePushEx(domain, &event);
    nvtxDomainRangePop(domain);
}

void print_flags() {
    cuDevicePrimaryCtxRetain_params context{};
    fake::call(CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, &context);
    cuEventCreate_params event{.Flags = CU_EVENT_DISABLE_TIMING};
    fake::call(CUPTI_DRIVER_TRACE_CBID_cuEventCreate, &event);
    std::printf("%u %u\n", fake::context_flags(), event.Flags);
}

std::map<std::string, std::function<void()>> commands() {
    return {
        {"init", [] { cuInit(0); }},
        {"base", [] { base = fake::timestamp(); }},
        {"sleep", [] { std::this_thread::sleep_for(next() * 1ms); }},
        {"shell", [] { std::ignore = std::system(rest().c_str()); }}, // NOLINT(bugprone-command-processor)
        {"kernel",                                                    // NAME GPU BLOCKS FROM TO
         [] {
             const char* const name = lasting(next<std::string>());
             const std::uint32_t gpu = next();
             timed(kernel(name, gpu, next<int>()));
         }},
        {"copy", // KIND SOURCE DESTINATION BYTES FROM TO, in CUPTI's numbers
         [] {
             timed(CUpti_ActivityMemcpy5{CUPTI_ACTIVITY_KIND_MEMCPY, static_cast<std::uint8_t>(next()),
                                         static_cast<std::uint8_t>(next()), static_cast<std::uint8_t>(next()), 0,
                                         next()});
         }},
        {"migrate", // KIND VALUE SOURCE DESTINATION FROM TO
         [] {
             timed(CUpti_ActivityUnifiedMemoryCounter2{.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                                       .counterKind =
                                                           static_cast<CUpti_ActivityUnifiedMemoryCounterKind>(next()),
                                                       .value = next(),
                                                       .srcId = next(),
                                                       .dstId = next()});
         }},
        {"allocate", [] { memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION); }}, // KIND ADDRESS BYTES
        {"free", [] { memory(CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE); }},
        {"wait", [] { fake::call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz, nullptr, next<int>()); }},
        {"retain", [] { fake::call(CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, nullptr, next<int>()); }},
        {"context",
         [] {
             const CUpti_Activity made{CUPTI_ACTIVITY_KIND_CONTEXT};
             fake::record(&made, sizeof made);
         }},
        {"first-call", // It makes the context, in 30 ms.
         [] {
             const CUpti_Activity made{CUPTI_ACTIVITY_KIND_CONTEXT};
             fake::record(&made, sizeof made);
             fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaEventCreate_v3020,
                                CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, 30);
         }},
        {"flood", flood},
        {"lose", [] { launch_without_record(0); }}, // COUNT, like the next two
        {"fail", [] { launch_without_record(1); }},
        {"capture", capture},
        {"runtime-calls", runtime_calls},
        {"overflow", [] { std::puts(fake::overflow() ? "denied a buffer" : "flushed"); }},
        {"hold", [] { fake::hold(next() != 0); }},
        {"drop", [] { fake::drop(next()); }},
        {"spoil", fake::spoil},
        {"profiler", start_profiler},
        {"profiled",
         [] { cuptiActivityFlushAll(0), std::puts(profiler_bytes > 0 ? "it has records" : "it has none"); }},
        {"until-untraced",
         [] {
             while (fake::records_kernels()) {
                 std::this_thread::sleep_for(10ms);
             }
         }},
        {"flags", print_flags},
        {"set-flags",
         [] {
             cuCtxSetFlags_params context{.flags = next()};
             fake::call(CUPTI_DRIVER_TRACE_CBID_cuCtxSetFlags, &context);
             std::printf("%u\n", context.flags);
         }},
        {"push", [] { nvtxRangePushA(rest().c_str()); }},
        {"pop", [] { nvtxRangePop(); }},
        {"wide", [] { std::thread(nvtxRangeEnd, nvtxRangeStartW(L"größe 😀")).join(); }},
        {"domain", range_in_domain},
        {"ranges",
         [] {
             for (std::uint32_t count = next(); count > 0; --count) {
                 nvtxRangePushA(("aten::add, seq = " + std::to_string(count)).c_str());
                 nvtxRangePop();
             }
         }},
        {"fork", // The child does the rest.
         [] {
             if (const int child = fork(); child != 0) {
                 waitpid(child, nullptr, 0);
                 std::exit(0);
             }
         }},
        {"_exit", [] { _exit(next<int>()); }},
        {"close-all",
         [] {
             for (int fd = 3; fd < 256; ++fd) {
                 close(fd);
             }
         }},
    };
}

} // namespace

int main(int count, char** arguments) {
    const auto known = commands();
    for (int i = 1; i < count; ++i) {
        std::istringstream line(arguments[i]);
        words = &line;
        const auto command = next<std::string>();
        if (command == "exec") { // with the rest
            arguments[i] = arguments[0];
            execv(arguments[0], arguments + i);
        }
        known.at(command)();
        std::fflush(stdout);
        words = nullptr;
    }
}
