// One parser serves all releases: each field that it reads has the same offset and size in CUDA 12.1 to 13.2.

#include "injected/parser.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpuscope::injected {
namespace {

constexpr Call context_call{TraceKind::setup, "context", 10 * millisecond};

struct NamedCalls {
    std::string_view names; ///< with a space on both sides of each
    Call call;
};

constexpr auto named_calls = std::to_array<NamedCalls>({
    {" cuCtxSynchronize cuStreamSynchronize cuEventSynchronize cuMemcpy cuMemcpyDtoH cuMemcpyHtoD cuMemcpy2D "
     "cuMemcpy2DUnaligned cuMemcpy3D cudaDeviceSynchronize cudaThreadSynchronize cudaStreamSynchronize "
     "cudaEventSynchronize cudaMemcpy cudaMemcpy2D cudaMemcpy3D cudaMemcpyToSymbol cudaMemcpyFromSymbol ",
     {TraceKind::blocked, "blocked"}},
    // To or from pageable memory, these wait too.
    {" cuMemcpyAsync cuMemcpyDtoHAsync cuMemcpyHtoDAsync cudaMemcpyAsync ",
     {TraceKind::blocked, "blocked", 100 * microsecond}},
    {" cuCtxCreate ", {TraceKind::setup, "context"}},
    {" cuCtxDestroy ", {TraceKind::setup, "context_end"}},
    // Mostly these only count a reference.
    {" cuDevicePrimaryCtxRetain ", context_call},
    {" cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset cudaDeviceReset ",
     {TraceKind::setup, "context_end", 10 * millisecond}},
    {" cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData "
     "cuLibraryLoadFromFile ",
     {TraceKind::setup, "module"}},
    {" cuModuleUnload cuLibraryUnload ", {TraceKind::setup, "module_end"}},
    {" cuMemAlloc cuMemAllocPitch cuMemAllocHost cuMemHostAlloc cuMemHostRegister cuMemAllocManaged cuMemCreate "
     "cudaMalloc cudaMallocPitch cudaMalloc3D cudaMallocHost cudaHostAlloc cudaHostRegister cudaMallocManaged ",
     {TraceKind::setup, "allocation"}},
    {" cuMemFree cuMemFreeHost cuMemHostUnregister cuMemRelease cudaFree cudaFreeHost cudaHostUnregister ",
     {TraceKind::setup, "free"}},
    {" cuLaunchKernel cuLaunchKernelEx cuLaunchCooperativeKernel cuGraphLaunch cudaLaunchKernel cudaLaunchKernelExC "
     "cudaLaunchCooperativeKernel cudaGraphLaunch ",
     {.role = Role::launch}},
    {" cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpy2DAsync cuMemcpy3DAsync cuMemcpyPeer cuMemcpyPeerAsync cuMemcpy3DPeer "
     "cuMemcpy3DPeerAsync cuMemcpyBatchAsync cuMemsetD8 cuMemsetD8Async cuMemsetD16 cuMemsetD16Async cuMemsetD32 "
     "cuMemsetD32Async cuMemsetD2D8 cuMemsetD2D8Async cuMemsetD2D32 cuMemsetD2D32Async ",
     {.only_for_stack = true}},
    {" cuStreamBeginCapture cuStreamBeginCaptureToGraph cudaStreamBeginCapture cudaStreamBeginCaptureToGraph ",
     {.role = Role::capture_begin}},
    {" cuStreamEndCapture cudaStreamEndCapture ", {.role = Role::capture_end}},
});

Interval span_of(const auto& record) {
    return {static_cast<Nanos>(record.start), static_cast<Nanos>(record.end)};
}

int gpu_of(std::uint32_t device) {
    return static_cast<int>(std::min<std::uint32_t>(device, trace::most_gpus));
}

/// The name for the kind of the host's memory.
const char* by_kind(unsigned kind, const char* pageable, const char* pinned, const char* managed) {
    if (kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED || kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC) {
        return managed;
    }
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? pinned : pageable;
}

template <class Type> const Type& as(const CUpti_Activity& activity) {
    return *reinterpret_cast<const Type*>(&activity);
}

} // namespace

std::vector<Call> traced_calls(const Cupti& cupti, bool with_stacks) {
    std::vector<Call> calls(most_calls);
    for (CUpti_CallbackId id = 1; id < most_calls; ++id) {
        const std::string word = ' ' + cupti.call_name(id) + ' ';
        for (const NamedCalls& named : named_calls) {
            if (named.names.find(word) != std::string_view::npos && (with_stacks || !named.call.only_for_stack)) {
                calls[id] = named.call;
                // Recording a call of the runtime hides the driver's calls within it, which say more. But CUPTI hides
                // those of an allocation anyway while it records memory.
                calls[id].selected = id < first_runtime_call || named.call.allocates();
            }
        }
    }
    return calls;
}

const Parser::Name& Parser::name(const char* text) {
    const auto [found, is_new] = names_.try_emplace(text);
    if (is_new) {
        const std::string_view whole = text == nullptr ? "(unnamed)" : text;
        found->second = {outbox_.text(whole), is_collective_kernel(whole)};
    }
    return found->second;
}

Record Parser::kernel(const CUpti_ActivityKernel9& kernel) {
    const Name& named = name(kernel.name);
    return {.what = {named.collective ? TraceKind::collective : TraceKind::kernel, named.id, gpu_of(kernel.deviceId)},
            .work = named.collective ? Work::collectives : Work::kernels,
            .span = span_of(kernel),
            .amount = std::int64_t{kernel.gridX} * kernel.gridY * kernel.gridZ,
            .correlation = kernel.correlationId};
}

Record Parser::copy(const auto& copy) {
    const char* route = "device";
    Work work = Work::device_copies;
    if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA) {
        route = by_kind(copy.srcKind, "in_pageable", "in_pinned", "in_managed");
        work = Work::copies_in;
    } else if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH) {
        route = by_kind(copy.dstKind, "out_pageable", "out_pinned", "out_managed");
        work = Work::copies_out;
    } else if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
        route = "peer";
    } else if (copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH) {
        route = "host";
        work = Work::untraced;
    }
    return {.what = {TraceKind::copy, name(route).id, gpu_of(copy.deviceId)},
            .work = work,
            .span = span_of(copy),
            .amount = static_cast<std::int64_t>(copy.bytes),
            .correlation = copy.correlationId};
}

std::optional<Record> Parser::memory(const CUpti_ActivityMemory3& memory) {
    const bool on_device = memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE ||
                           memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_ARRAY ||
                           memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC;
    const char* const kind = on_device ? "device" : by_kind(memory.memoryKind, nullptr, "pinned", "managed");
    if (kind == nullptr) {
        return std::nullopt;
    }
    const auto time = static_cast<Nanos>(memory.timestamp);
    const bool allocates = memory.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
    return Record{.what = {TraceKind::memory, name(kind).id, on_device ? gpu_of(memory.deviceId) : trace::no_gpu},
                  .span = {time, time},
                  .amount = allocates ? static_cast<std::int64_t>(memory.bytes) : 0,
                  .owner = memory.address};
}

std::optional<Record> Parser::migration(const CUpti_ActivityUnifiedMemoryCounter2& counter) {
    Record record{.span = span_of(counter), .amount = static_cast<std::int64_t>(counter.value)};
    const auto of = [&](const char* text, int gpu, Work work) {
        record.what = {TraceKind::migration, name(text).id, gpu};
        record.work = work;
        record.counts = work != Work::untraced;
        return record;
    };
    switch (counter.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        return of("in", gpu_of(counter.dstId), Work::copies_in);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        return of("out", gpu_of(counter.srcId), Work::copies_out);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        return of("peer", gpu_of(counter.dstId), Work::device_copies);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT: // `value` counts groups of faults.
        return of("gpu_faults", gpu_of(counter.srcId), Work::untraced);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT: // `value` is an address, and it has no end.
        record.span.to = record.span.from;
        record.amount = 1;
        return of("cpu_faults", trace::no_gpu, Work::untraced);
    default:
        return std::nullopt;
    }
}

std::optional<Record> Parser::overhead(const CUpti_ActivityOverhead& overhead) {
    const auto setup = [&](const char* text, bool counts) {
        return Record{.what = {TraceKind::setup, name(text).id},
                      .work = Work::setup,
                      .counts = counts,
                      .span = span_of(overhead)};
    };
    switch (overhead.overheadKind) {
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
        return setup("compile", true);
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
        return setup("function", true);
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING: // Counted by its call, where that is recorded.
        return setup("module", nested_calls_hidden_);
    default:
        return std::nullopt;
    }
}

/// The runtime makes its context within whichever call first needs one, which is the next long call to be recorded.
const Call& Parser::identify(const CUpti_ActivityAPI& call, CUpti_CallbackId first) {
    const Call& known = calls_[call.cbid < first_runtime_call ? first + call.cbid : 0];
    const bool made_context =
        call.end >= call.start + static_cast<std::uint64_t>(context_call.least) && context_untimed_.exchange(false);
    return made_context && !known.allocates() ? context_call : known;
}

std::optional<Record> Parser::call(const CUpti_ActivityAPI& call, CUpti_CallbackId first) {
    const Call& known = identify(call, first);
    if (known.role != Role::summed) { // A capture ends even if its end reports an error.
        const bool happened = call.returnValue == 0 || known.role == Role::capture_end;
        return happened
                   ? std::optional(Record{.role = known.role, .span = span_of(call), .correlation = call.correlationId})
                   : std::nullopt;
    }
    if (known.name == nullptr || call.end < call.start + static_cast<std::uint64_t>(known.least)) {
        return std::nullopt;
    }
    const std::string_view what = known.name;
    if (known.allocates() && call.correlationId != 0 &&
        std::exchange(last_allocation_, call.correlationId) == call.correlationId) {
        return std::nullopt; // The runtime's call and the driver's within it.
    }
    return Record{.what = {known.kind, name(known.name).id},
                  .work = known.kind == TraceKind::setup ? Work::setup : Work::untraced,
                  .counts = what != "context", // Contexts have records of their own.
                  .span = span_of(call),
                  .owner = call.threadId,
                  .correlation = call.correlationId};
}

std::optional<Record> Parser::parse(const CUpti_Activity& activity) {
    switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return kernel(as<CUpti_ActivityKernel9>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return copy(as<CUpti_ActivityMemcpy5>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return copy(as<CUpti_ActivityMemcpyPtoP4>(activity));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
        const auto& fill = as<CUpti_ActivityMemset4>(activity);
        return Record{.what = {TraceKind::copy, name("fill").id, gpu_of(fill.deviceId)},
                      .work = Work::device_copies,
                      .span = span_of(fill),
                      .amount = static_cast<std::int64_t>(fill.bytes),
                      .correlation = fill.correlationId};
    }
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return memory(as<CUpti_ActivityMemory3>(activity));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return migration(as<CUpti_ActivityUnifiedMemoryCounter2>(activity));
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return overhead(as<CUpti_ActivityOverhead>(activity));
    case CUPTI_ACTIVITY_KIND_DRIVER:
        return call(as<CUpti_ActivityAPI>(activity), 0);
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        return call(as<CUpti_ActivityAPI>(activity), first_runtime_call);
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        context_untimed_ = nested_calls_hidden_;
        return Record{.what = {TraceKind::setup, name("context").id}};
    default:
        return std::nullopt;
    }
}

} // namespace gpuscope::injected
