#include "gpu/cuda/copier.hpp"

#include <array>
#include <vector>

#include <sched.h>

#include "base/units.hpp"
#include "base/uuid.hpp"
#include "gpu/cuda/driver.hpp"
#include "platform/clock.hpp"
#include "platform/helper.hpp"

namespace gpuscope::cuda {
namespace {

// cuda.h turns a function's name into that of its latest version, which is the symbol to look for. Where an older
// driver lacks that, the plain name is the earlier version.
#define GPUSCOPE_SYMBOL(function) #function
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define GPUSCOPE_CUDA(member, function)                                                                                \
    decltype(function)* member = find<decltype(function)>(GPUSCOPE_SYMBOL(function), #function)
// NOLINTEND(bugprone-macro-parentheses)

struct CopyApi {
    SharedLibrary library;
    const char* missing = nullptr;

    template <class Function> Function* find(const char* latest, const char* plain) {
        auto* function = library.find<Function>(latest);
        function = function != nullptr ? function : library.find<Function>(plain);
        missing = function != nullptr ? missing : plain;
        return function;
    }

    GPUSCOPE_CUDA(init, cuInit);
    GPUSCOPE_CUDA(error_name, cuGetErrorName);
    GPUSCOPE_CUDA(device, cuDeviceGet);
    GPUSCOPE_CUDA(uuid, cuDeviceGetUuid);
    GPUSCOPE_CUDA(set_flags, cuDevicePrimaryCtxSetFlags);
    GPUSCOPE_CUDA(retain, cuDevicePrimaryCtxRetain);
    GPUSCOPE_CUDA(set_current, cuCtxSetCurrent);
    GPUSCOPE_CUDA(synchronize, cuCtxSynchronize);
    GPUSCOPE_CUDA(allocate, cuMemAlloc);
    GPUSCOPE_CUDA(allocate_pinned, cuMemAllocHost);
    GPUSCOPE_CUDA(to_gpu, cuMemcpyHtoD);
    GPUSCOPE_CUDA(from_gpu, cuMemcpyDtoH);
    GPUSCOPE_CUDA(create_event, cuEventCreate);
    GPUSCOPE_CUDA(record, cuEventRecord);
    GPUSCOPE_CUDA(await, cuEventSynchronize);
    GPUSCOPE_CUDA(elapsed, cuEventElapsedTime);
};

#undef GPUSCOPE_CUDA
#undef GPUSCOPE_SYMBOL

[[noreturn]] void give_up(const Channel& channel, Failure failure) {
    std::_Exit(channel.send(encode(CopierAnswer{.failure = std::move(failure)})) ? 0 : 1);
}

/// Keeps to the allowed CPUs that are nearest the GPU, if there are any: memory is then taken from their side.
CopierAnswer move_near(std::string_view local_cpus) {
    constexpr std::size_t sets_for_8192_cpus = 8;
    std::array<cpu_set_t, sets_for_8192_cpus> allowed{};
    std::array<cpu_set_t, sets_for_8192_cpus> near{};
    if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) {
        return {};
    }
    for (std::string_view range : split(local_cpus, ',')) {
        const auto first = parse_number<std::uint16_t>(take_until(range, '-'));
        const auto last = range.empty() ? first : parse_number<std::uint16_t>(range);
        for (std::size_t cpu = first.value_or(0); first && last && cpu <= *last; ++cpu) {
            CPU_SET_S(cpu, sizeof near, near.data());
        }
    }
    const bool located = CPU_COUNT_S(sizeof near, near.data()) > 0;
    CPU_AND_S(sizeof near, near.data(), near.data(), allowed.data());
    const int count = CPU_COUNT_S(sizeof near, near.data());
    if (count > 0) {
        sched_setaffinity(0, sizeof near, near.data());
    }
    return {.allowed_cpus = CPU_COUNT_S(sizeof allowed, allowed.data()),
            .near_cpus = located ? Reading(count) : Reason::unsupported};
}

/// Any error ends the process, and that frees all that it holds.
class Copier {
public:
    Copier(const Channel& channel, const CopyApi& api, const CopierSetup& setup)
        : channel_(channel), api_(api), bytes_(setup.copy_bytes) {
        const CUdevice device = find_device(setup.uuid);
        CUcontext context = nullptr;
        // A copier that waits must give way to the others, where there are fewer CPUs than GPUs.
        check(api_.set_flags(device, CU_CTX_SCHED_YIELD), "create a context");
        check(api_.retain(&context, device), "create a context");
        check(api_.set_current(context), "create a context");
        check(api_.allocate(&on_gpu_, bytes_), formatted("allocate {} of GPU memory", size_text()));
        check(api_.allocate_pinned(&pinned_, bytes_), formatted("pin {} of host memory", size_text()));
        // Written, or all its pages would be the kernel's one page of zeros, which the cache holds.
        pageable_.assign(bytes_, 1);
        for (CUevent& event : events_) {
            check(api_.create_event(&event, CU_EVENT_DEFAULT), "time a copy");
        }
    }

    void copy(CopyKind kind) {
        void* const host = kind.pinned ? pinned_ : pageable_.data();
        check(kind.to_gpu ? api_.to_gpu(on_gpu_, host, bytes_) : api_.from_gpu(host, on_gpu_, bytes_), "copy");
    }

    /// Bytes a second by the GPU's clock, over one copy at least.
    Reading copy_for(CopyKind kind, Duration span) {
        const Instant end = now() + span;
        std::size_t copies = 0;
        check(api_.record(events_[0], nullptr), "time a copy");
        do {
            copy(kind);
            ++copies;
        } while (now() < end);
        float milliseconds = 0;
        check(api_.record(events_[1], nullptr), "time a copy");
        check(api_.await(events_[1]), "copy");
        check(api_.elapsed(&milliseconds, events_[0], events_[1]), "time a copy");
        return milliseconds > 0 ? Reading(static_cast<double>(copies * bytes_) * 1e3 / milliseconds)
                                : Reason::implausible;
    }

    void rest() const { check(api_.synchronize(), "copy"); }

private:
    [[nodiscard]] std::string size_text() const { return bytes_text(static_cast<double>(bytes_)); }

    /// No other GPU is opened, and the driver's order does not matter.
    [[nodiscard]] CUdevice find_device(const std::string& wanted) const {
        setenv("CUDA_VISIBLE_DEVICES", wanted.c_str(), 1);
        if (const CUresult status = api_.init(0); status != CUDA_SUCCESS) {
            give_up(channel_, init_failure(status));
        }
        CUdevice device = 0;
        CUuuid uuid{};
        check(api_.device(&device, 0), "find the GPU");
        check(api_.uuid(&uuid, device), "find the GPU");
        // Which UUID a slice answers with depends on the release.
        if (!wanted.starts_with("MIG-") && lower_case(uuid_text(uuid.bytes)) != lower_case(wanted)) {
            give_up(channel_, {formatted("The CUDA driver selected a different GPU, {}.", uuid_text(uuid.bytes)),
                               "Check LD_PRELOAD and LD_LIBRARY_PATH for a library that replaces the driver."});
        }
        return device;
    }

    void check(CUresult status, std::string_view attempt) const {
        if (status == CUDA_SUCCESS) {
            return;
        }
        const char* name = nullptr;
        const bool named = api_.error_name(status, &name) == CUDA_SUCCESS && name != nullptr;
        Failure failure{formatted("The CUDA driver could not {}: {}.", attempt,
                                  named ? name : formatted("error {}", static_cast<int>(status))),
                        "Run `gpuscope doctor`, and look for Xid lines in `dmesg`."};
        if (status == CUDA_ERROR_OUT_OF_MEMORY) {
            failure.remedy = "Free some memory, or give a smaller --size.";
        } else if (status == CUDA_ERROR_DEVICE_UNAVAILABLE) {
            failure.remedy = "The GPU's compute mode does not allow another process. Wait until the GPU is free.";
        }
        give_up(channel_, std::move(failure));
    }

    const Channel& channel_;
    const CopyApi& api_;
    std::size_t bytes_;
    CUdeviceptr on_gpu_ = 0;
    void* pinned_ = nullptr;
    std::vector<char> pageable_;
    std::array<CUevent, 2> events_{};
};

} // namespace

void copier_main() {
    const Channel channel = become_helper(copier_role);
    const auto setup = decode<CopierSetup>(channel.receive().value_or(""));
    if (!setup) {
        std::_Exit(1);
    }
    const CopierAnswer placed = move_near(setup->local_cpus);
    const auto library = open_driver();
    if (!library) {
        give_up(channel, library.error());
    }
    const CopyApi api{*library};
    if (api.missing != nullptr) {
        give_up(channel, {formatted("{} lacks {}.", library->path(), api.missing), "Update the NVIDIA driver."});
    }
    Copier copier(channel, api, *setup);
    CopierOrder order;
    for (CopierAnswer answer = placed; channel.send(encode(answer));) {
        while (order.action != CopierOrder::Action::rest && !channel.ready_within(0s)) {
            copier.copy(order.kind);
        }
        const auto next = decode<CopierOrder>(channel.receive().value_or(""));
        if (!next) {
            break;
        }
        order = *next;
        if (order.action == CopierOrder::Action::rest) {
            copier.rest();
        } else {
            answer.bytes_per_second = copier.copy_for(order.kind, order.span);
        }
    }
    std::_Exit(0);
}

} // namespace gpuscope::cuda
