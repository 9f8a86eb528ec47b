// CUPTI, and the part of the CUDA driver that a traced job needs. It has two GPUs.
// FAKE_CUPTI_VERSION makes it an older release. It aborts wherever that release is known to hang or crash.

#include "cupti.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <cupti_version.h>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#undef cuDeviceGetUuid

namespace {

constexpr std::size_t slot_bytes = 256;
constexpr std::size_t huge_backlog_bytes = std::size_t{127} << 20U;
constexpr std::uint32_t cuda_12_5 = 23;
constexpr std::uint32_t cuda_12_9 = 27;
constexpr std::uint32_t cuda_13_0 = 130000;
constexpr std::uint32_t cuda_13_0_update_1 = 130001;

std::uint32_t version() {
    const char* const named = std::getenv("FAKE_CUPTI_VERSION");
    return named == nullptr ? CUPTI_API_VERSION : static_cast<std::uint32_t>(std::stoul(named));
}

void fail_if(bool fails, const char* what) {
    if (fails) {
        std::fprintf(stderr, "The real CUPTI could hang or crash here: %s\n", what);
        std::abort();
    }
}

struct Buffer {
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
};

struct State {
    std::recursive_mutex mutex;
    CUpti_BuffersCallbackRequestFunc request = nullptr;
    CUpti_BuffersCallbackCompleteFunc complete = nullptr;
    std::set<CUpti_ActivityKind> kinds;
    std::set<CUpti_CallbackId> recorded_calls;
    std::set<CUpti_CallbackId> recorded_runtime_calls;
    std::map<std::thread::id, Buffer> filling;
    std::vector<Buffer> full;
    std::size_t full_bytes = 0;
    CUpti_CallbackFunc subscriber = nullptr;
    void* subscriber_data = nullptr;
    std::set<CUpti_CallbackId> called_back;
    bool migration_configured = false;
    bool buffer_for_each_thread = version() >= cuda_13_0;
    bool timestamps_on_host = false;
    bool holds = false;
    bool forced = false;
    std::size_t dropped = 0;
    std::atomic<CUpti_TimestampCallbackFunc> clock = fake::timestamp;
    std::atomic<std::uint32_t> last_correlation = 0;
    std::atomic<unsigned> context_flags = CU_CTX_MAP_HOST;
    std::atomic<bool> initialized = false;
};

thread_local bool in_callback = false;

State& state() {
    static auto* const only = new State();
    return *only;
}

CUptiResult locked(const auto& action) {
    const std::scoped_lock lock(state().mutex);
    action(state());
    return CUPTI_SUCCESS;
}

void switch_member(auto& set, auto member, bool on) {
    if (on) {
        set.insert(member);
    } else {
        set.erase(member);
    }
}

void deliver_full(State& cupti) {
    cupti.full_bytes = 0;
    for (const Buffer& buffer : std::exchange(cupti.full, {})) {
        cupti.complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    }
}

void set_aside(State& cupti, Buffer& buffer) {
    if (buffer.bytes != nullptr) {
        cupti.full_bytes += buffer.size;
        cupti.full.push_back(std::exchange(buffer, {}));
    }
}

void store(State& cupti, const void* activity, std::size_t size) {
    Buffer& buffer = cupti.filling[cupti.buffer_for_each_thread ? std::this_thread::get_id() : std::thread::id()];
    if (buffer.used + slot_bytes > buffer.size) {
        set_aside(cupti, buffer);
        if (!cupti.holds) {
            deliver_full(cupti);
        }
        std::size_t most_records = 0;
        cupti.request(&buffer.bytes, &buffer.size, &most_records);
        if (buffer.bytes == nullptr) {
            fail_if(version() < cuda_12_9, "it got no buffer");
            ++cupti.dropped;
            return;
        }
    }
    std::memcpy(buffer.bytes + std::exchange(buffer.used, buffer.used + slot_bytes), activity, size);
}

void call_back(CUpti_CallbackId id, CUpti_ApiCallbackSite site, void* arguments) {
    locked([&](State& cupti) {
        if (cupti.called_back.contains(id)) {
            const CUpti_CallbackData data{.callbackSite = site, .functionParams = arguments};
            in_callback = true;
            cupti.subscriber(cupti.subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
            in_callback = false;
        }
    });
}

CUpti_ActivityAPI timed_call(CUpti_CallbackId id, int milliseconds) {
    CUpti_ActivityAPI api{.kind = CUPTI_ACTIVITY_KIND_DRIVER, .cbid = id};
    state().clock.load()();
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    api.end = state().clock.load()();
    api.start = api.end - (static_cast<std::uint64_t>(milliseconds) * 1'000'000); // however long the sleep took
    api.threadId = static_cast<std::uint32_t>(syscall(SYS_gettid));
    api.correlationId = ++state().last_correlation;
    return api;
}

} // namespace

namespace fake {

std::uint64_t timestamp() {
    return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() /
                                      std::chrono::nanoseconds(1));
}

void record(const void* activity, std::size_t size) {
    locked([&](State& cupti) {
        if (cupti.kinds.contains(static_cast<const CUpti_Activity*>(activity)->kind)) {
            store(cupti, activity, size);
        }
    });
}

void call(CUpti_CallbackId id, void* arguments, int milliseconds) {
    call_back(id, CUPTI_API_ENTER, arguments);
    const CUpti_ActivityAPI api = timed_call(id, milliseconds);
    locked([&](State& cupti) {
        if (cupti.recorded_calls.contains(id) || cupti.kinds.contains(CUPTI_ACTIVITY_KIND_DRIVER)) {
            store(cupti, &api, sizeof api);
        }
    });
    call_back(id, CUPTI_API_EXIT, arguments);
}

std::uint32_t runtime_call(CUpti_CallbackId id, CUpti_CallbackId driver_id, int milliseconds, std::uint32_t result) {
    CUpti_ActivityAPI api = timed_call(driver_id, milliseconds);
    api.returnValue = result;
    locked([&](State& cupti) {
        // The driver's call shows only if it was chosen by name, and the runtime's is not recorded.
        if (cupti.recorded_runtime_calls.contains(id) || cupti.kinds.contains(CUPTI_ACTIVITY_KIND_RUNTIME)) {
            api.kind = CUPTI_ACTIVITY_KIND_RUNTIME;
            api.cbid = id;
            store(cupti, &api, sizeof api);
        } else if (cupti.recorded_calls.contains(driver_id)) {
            store(cupti, &api, sizeof api);
        }
    });
    return api.correlationId;
}

void hold(bool holds) {
    locked([&](State& cupti) {
        cupti.holds = holds;
        if (!holds) {
            deliver_full(cupti);
        }
    });
}

void drop(std::size_t records) {
    locked([&](State&) { state().dropped += records; });
}

void spoil() {
    const CUpti_Activity unreadable{CUPTI_ACTIVITY_KIND_INVALID};
    locked([&](State& cupti) { store(cupti, &unreadable, sizeof unreadable); });
}

bool records_kernels() {
    const std::scoped_lock lock(state().mutex);
    return state().kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

bool overflow() {
    const CUpti_Activity filler{CUPTI_ACTIVITY_KIND_MARKER};
    for (State& cupti = state();;) {
        std::unique_lock lock(cupti.mutex);
        if (cupti.dropped > 0 || cupti.forced) {
            return cupti.dropped > 0;
        }
        store(cupti, &filler, sizeof filler);
        if (cupti.full_bytes > huge_backlog_bytes) { // Gives the tracer time to act.
            lock.unlock();
            std::this_thread::sleep_for(std::chrono::microseconds(20));
        }
    }
}

unsigned context_flags() {
    return state().context_flags;
}

} // namespace fake

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not in our style.
extern "C" {

/// For a test in Python: a kernel called "one" has just run. False if kernels are not being recorded.
bool fake_kernel() {
    CUpti_ActivityKernel9 kernel{
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .gridX = 1, .gridY = 1, .gridZ = 1, .name = "one"};
    kernel.end = fake::timestamp();
    kernel.start = kernel.end - 1000;
    fake::record(&kernel, sizeof kernel);
    return fake::records_kernels();
}

CUresult cuInit(unsigned /*flags*/) {
    const char* const path = std::getenv("CUDA_INJECTION64_PATH");
    void* const tool = path == nullptr ? nullptr : dlopen(path, RTLD_NOW);
    if (tool != nullptr) {
        reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
    }
    state().initialized = true;
    return CUDA_SUCCESS;
}

void fake_launch(const char* kernel, int nodes, int microseconds) {
    CUpti_ActivityKernel9 record{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = kernel};
    record.correlationId =
        fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    record.end = fake::timestamp();
    record.start = record.end - (static_cast<std::uint64_t>(microseconds) * 1000);
    for (int node = 0; node < nodes; ++node) {
        fake::record(&record, sizeof record);
    }
}

void fake_launch_on_thread(const char* kernel) {
    std::thread(fake_launch, kernel, 1, 1).join();
}

void fake_fill() {
    CUpti_ActivityMemset4 record{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 1};
    record.correlationId =
        fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMemset_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2);
    record.start = (record.end = fake::timestamp()) - 1000;
    fake::record(&record, sizeof record);
}

void fake_synchronize(int milliseconds) {
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                       milliseconds);
}

void fake_allocate(int milliseconds) {
    fake::runtime_call(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, milliseconds);
}

CUresult cuDriverGetVersion(int* version) {
    *version = 13000;
    fake::call(CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    *count = 2;
    return state().initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
    *uuid = {};
    uuid->bytes[15] = static_cast<char>(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 132 : 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* flags, int* active) {
    fail_if(in_callback, "a driver call within a callback");
    *flags = state().context_flags;
    *active = 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice /*device*/, unsigned flags) {
    fail_if(in_callback, "a driver call within a callback");
    state().context_flags = flags;
    return CUDA_SUCCESS;
}

CUptiResult cuptiGetVersion(std::uint32_t* number) {
    *number = version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
    *text = result == CUPTI_ERROR_NOT_SUPPORTED ? "CUPTI_ERROR_NOT_SUPPORTED" : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
    *time = state().clock.load()();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    state().clock = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
    static const auto* const driver = new std::map<std::uint32_t, const char*>{
        {CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz, "cuStreamSynchronize_ptsz"},
        {CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize"},
        {CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain"},
        {CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, "cuMemFree_v2"},
        {CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, "cuMemsetD8_v2"},
        {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
        {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, "cuStreamBeginCapture_v2"},
        {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, "cuStreamEndCapture"}};
    static const auto* const runtime = new std::map<std::uint32_t, const char*>{
        {CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, "cudaDeviceSynchronize_v3020"},
        {CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020, "cudaMalloc_v3020"},
        {CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, "cudaFree_v3020"},
        {CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, "cudaLaunchKernel_v7000"},
        {CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000, "cudaStreamBeginCapture_v10000"},
        {CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000, "cudaStreamEndCapture_v10000"}};
    const auto& names = domain == CUPTI_CB_DOMAIN_DRIVER_API ? *driver : *runtime;
    *name = names.contains(id) ? names.at(id) : nullptr;
    return *name == nullptr ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType /*type*/) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
    const std::scoped_lock lock(state().mutex);
    if (state().subscriber != nullptr) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    state().subscriber = callback;
    state().subscriber_data = data;
    *handle = nullptr;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
    return locked([](State& cupti) {
        cupti.subscriber = nullptr;
        cupti.called_back.clear();
    });
}

CUptiResult cuptiEnableCallback(std::uint32_t on, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain /*domain*/,
                                CUpti_CallbackId id) {
    return locked([&](State& cupti) { switch_member(cupti.called_back, id, on != 0); });
}

CUptiResult cuptiFinalize() {
    fail_if(true, "cuptiFinalize waits for the GPU, which may be waiting for the host");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, std::size_t* /*size*/, void* value) {
    return locked([&](State& cupti) {
        const bool on = *static_cast<std::uint8_t*>(value) != 0;
        if (attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER) {
            cupti.buffer_for_each_thread = on;
        } else if (attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED) {
            cupti.timestamps_on_host = on;
        }
    });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    return locked([&](State& cupti) {
        cupti.request = request;
        cupti.complete = complete;
    });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    const std::scoped_lock lock(state().mutex);
    if (std::getenv("FAKE_CUPTI_REFUSES") != nullptr ||
        (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !state().migration_configured)) {
        return CUPTI_ERROR_NOT_SUPPORTED;
    }
    fail_if(version() < cuda_13_0_update_1 && !state().timestamps_on_host, "graphs, with timestamps on the GPU");
    state().kinds.insert(kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    fail_if(version() < cuda_13_0_update_1 && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "disabling kernels");
    return locked([&](State& cupti) { cupti.kinds.erase(kind); });
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, std::uint8_t on) {
    fail_if(version() < cuda_12_5, "a function that it lacks");
    return locked([&](State& cupti) { switch_member(cupti.recorded_runtime_calls, id, on != 0); });
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, std::uint8_t on) {
    fail_if(version() < cuda_12_5, "a function that it lacks");
    return locked([&](State& cupti) { switch_member(cupti.recorded_calls, id, on != 0); });
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig* /*counters*/,
                                                       std::uint32_t count) {
    return locked([&](State& cupti) { cupti.migration_configured = count > 0 && state().initialized; });
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
    return locked([&](State& cupti) {
        // With a huge backlog the job would run out of memory, which is worse than the risk.
        fail_if(version() < cuda_13_0_update_1 && cupti.full_bytes < huge_backlog_bytes, "a flush");
        cupti.forced = cupti.forced || flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
        if (!cupti.holds || flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) {
            for (auto& [thread, buffer] : cupti.filling) {
                set_aside(cupti, buffer);
            }
            deliver_full(cupti);
        }
    });
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
    std::uint8_t* const next = *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + slot_bytes;
    *record = reinterpret_cast<CUpti_Activity*>(next);
    if (next >= buffer + used) {
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    }
    return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
    return locked([&](State&) { *dropped = std::exchange(state().dropped, 0); });
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
