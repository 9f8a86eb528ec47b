#include "injected/cupti.hpp"

#include <memory>

#include <cupti.h>

#include "injected/basics.hpp"

namespace gpuscope::injected {
namespace {

constexpr Nanos flag_timeout = second;

unsigned blocking(unsigned flags) {
    return (flags & ~unsigned{CU_CTX_SCHED_MASK}) | CU_CTX_SCHED_BLOCKING_SYNC;
}

/// The driver reads a call's arguments from here after the callback.
template <class Arguments> Arguments& arguments_of(const CUpti_CallbackData& call) {
    return *static_cast<Arguments*>(const_cast<void*>(call.functionParams));
}

template <class Arguments> void set_blocking(const CUpti_CallbackData& call) {
    unsigned& flags = arguments_of<Arguments>(call).flags;
    flags = blocking(flags);
}

/// NVIDIA supports no such driver call within a callback, so another thread makes it. If the driver ever keeps that
/// thread waiting for the job's own, the job goes on after a second and is not held up again.
void make_primary_context_block(const Cupti& cupti, CUdevice device) {
    static std::atomic<bool> timed_out = false;
    try {
        const auto done = std::make_shared<Latch>();
        const auto set_flag = [&cupti, device, done] {
            unsigned flags = 0;
            int active = 0;
            if (cupti.primary_state(device, &flags, &active) == CUDA_SUCCESS && flags != blocking(flags)) {
                cupti.set_primary_flags(device, blocking(flags));
            }
            done->set();
        };
        if (run_on_new_thread(set_flag) && !timed_out && !done->wait(flag_timeout)) {
            timed_out = true;
        }
    } catch (const std::exception&) {
        return; // Out of memory. The job's waits go on spinning.
    }
}

void on_call(void* library, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id, const void* data) {
    const Cupti& cupti = *static_cast<const Cupti*>(library);
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (call.callbackSite != CUPTI_API_ENTER) {
        return;
    }
    if (id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain) {
        make_primary_context_block(cupti, arguments_of<cuDevicePrimaryCtxRetain_params>(call).dev);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxSetFlags_v2) {
        set_blocking<cuDevicePrimaryCtxSetFlags_v2_params>(call);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxSetFlags) { // It replaces all of a living context's flags.
        set_blocking<cuCtxSetFlags_params>(call);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v2) {
        set_blocking<cuCtxCreate_v2_params>(call);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v3) {
        set_blocking<cuCtxCreate_v3_params>(call);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v4) {
        set_blocking<cuCtxCreate_v4_params>(call);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuEventCreate) { // A wait for an event heeds only the event's own flag.
        arguments_of<cuEventCreate_params>(call).Flags |= CU_EVENT_BLOCKING_SYNC;
    }
}

} // namespace

CUptiResult make_waits_block(const Cupti& cupti) {
    CUpti_SubscriberHandle subscriber = nullptr;
    const CUptiResult result = cupti.subscribe(&subscriber, on_call, const_cast<Cupti*>(&cupti));
    for (const CUpti_CallbackId id :
         {CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxSetFlags_v2,
          CUPTI_DRIVER_TRACE_CBID_cuCtxSetFlags, CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v2,
          CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v3, CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v4,
          CUPTI_DRIVER_TRACE_CBID_cuEventCreate}) {
        if (result == CUPTI_SUCCESS) { // An older CUPTI refuses the newer calls.
            cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        }
    }
    return result;
}

} // namespace gpuscope::injected
