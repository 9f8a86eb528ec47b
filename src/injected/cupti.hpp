#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

namespace gpuscope::injected {

/// The job's CUPTI and CUDA driver. Those marked may be null.
struct Cupti {
    /// What cuptiGetVersion says in these releases of CUDA.
    static constexpr std::uint32_t cuda_12_0 = 18; ///< also 12.1, and 11.8, whose records start alike
    static constexpr std::uint32_t cuda_12_5 = 23;
    static constexpr std::uint32_t cuda_12_9 = 27;
    static constexpr std::uint32_t cuda_13_0 = 130000;
    static constexpr std::uint32_t cuda_13_0_update_1 = 130001;

    std::uint32_t version = 0;

    decltype(&cuptiGetResultString) result_string = nullptr;
    decltype(&cuptiGetTimestamp) timestamp = nullptr;
    decltype(&cuptiActivityRegisterTimestampCallback) set_clock = nullptr; ///< may be null
    decltype(&cuptiGetCallbackName) callback_name = nullptr;
    decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
    decltype(&cuptiSubscribe) subscribe = nullptr;
    decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
    decltype(&cuptiEnableCallback) enable_callback = nullptr;
    decltype(&cuptiActivitySetAttribute) set_attribute = nullptr;   ///< may be null
    decltype(&cuptiActivityFlushPeriod) set_flush_period = nullptr; ///< may be null
    decltype(&cuptiActivityRegisterCallbacks) register_callbacks = nullptr;
    decltype(&cuptiActivityEnable) enable = nullptr;
    decltype(&cuptiActivityDisable) disable = nullptr;
    decltype(&cuptiActivityFlushAll) flush = nullptr;
    decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
    decltype(&cuptiActivityGetNumDroppedRecords) dropped_records = nullptr;
    decltype(&cuptiActivityConfigureUnifiedMemoryCounter) configure_migration = nullptr;
    decltype(&cuptiActivityEnableDriverApi) enable_driver_call = nullptr;   ///< may be null
    decltype(&cuptiActivityEnableRuntimeApi) enable_runtime_call = nullptr; ///< may be null

    decltype(&cuDriverGetVersion) driver_version = nullptr;
    decltype(&cuDeviceGetCount) device_count = nullptr;
    decltype(&cuDeviceGetUuid) device_uuid = nullptr;
    decltype(&cuDeviceGetAttribute) device_attribute = nullptr;
    decltype(&cuDevicePrimaryCtxGetState) primary_state = nullptr;
    decltype(&cuDevicePrimaryCtxSetFlags) set_primary_flags = nullptr;

    /// The one that the process has loaded, or else one that fits its CUDA. If there is none, `problem` says why.
    static std::optional<Cupti> find(std::string& problem);

    // NVIDIA's release notes name the release that fixed each fault, but not the one that brought it. So every earlier
    // release is taken to have it.

    /// Before, cuptiActivityFlushAll could crash.
    [[nodiscard]] bool can_flush() const { return version >= cuda_13_0_update_1; }
    /// Before, cuptiActivityDisable could deadlock for kernels.
    [[nodiscard]] bool can_stop_kernels() const { return version >= cuda_13_0_update_1; }
    /// Before, CUPTI crashed when it asked for a buffer and got none.
    [[nodiscard]] bool can_go_without_buffer() const { return version >= cuda_12_9; }
    /// Before, tracing a cooperative kernel under MPS could hang.
    [[nodiscard]] bool can_trace_under_mps() const { return version >= cuda_13_0; }
    /// By default. Before, all threads shared one buffer.
    [[nodiscard]] bool has_thread_buffers() const { return version >= cuda_13_0; }
    /// Before, CUPTI recorded all calls or none.
    [[nodiscard]] bool can_select_calls() const { return version >= cuda_12_5; }

    [[nodiscard]] std::string text(CUptiResult result) const;
    /// Without endings such as _v2 and _ptsz. Empty if there is none with that number.
    [[nodiscard]] std::string call_name(CUpti_CallbackId call) const;
    void record_call(CUpti_CallbackId call, bool on) const;
    /// Whether a profiler holds the one subscriber slot.
    [[nodiscard]] bool taken() const;
};

/// We number the runtime's calls from here, which is beyond the driver's of any release so far.
inline constexpr CUpti_CallbackId first_runtime_call = 2048;
inline constexpr CUpti_CallbackId most_calls = 2 * first_runtime_call;

/// Makes the threads that wait for a GPU sleep. It keeps the subscriber slot.
CUptiResult make_waits_block(const Cupti& cupti);

} // namespace gpuscope::injected
