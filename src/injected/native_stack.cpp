#include "injected/native_stack.hpp"

#include <algorithm>

#include <link.h>
#include <unwind.h>

#include "record/trace/wire.hpp"

namespace gpuscope::injected {

std::optional<LoadedObject> object_at(std::uintptr_t address) {
    struct Search {
        std::uintptr_t address;
        LoadedObject object;
    } search{address, {}};
    const auto look_at = [](dl_phdr_info* info, std::size_t, void* data) {
        auto& [wanted, object] = *static_cast<Search*>(data);
        object = {.bias = info->dlpi_addr};
        for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
            if (segment.p_type == PT_LOAD) {
                object.from = std::min<std::uintptr_t>(object.from, object.bias + segment.p_vaddr);
                object.to = std::max<std::uintptr_t>(object.to, object.bias + segment.p_vaddr + segment.p_memsz);
            }
        }
        if (object.holds(wanted) && info->dlpi_name != nullptr) {
            object.name = info->dlpi_name;
        }
        return object.holds(wanted) ? 1 : 0;
    };
    return dl_iterate_phdr(look_at, &search) == 0 ? std::nullopt : std::optional(search.object);
}

std::vector<ReturnAddress> native_stack(std::span<const LoadedObject> hidden) {
    struct Walk {
        std::span<const LoadedObject> hidden;
        std::vector<ReturnAddress> frames;
    } walk{hidden, {}};
    walk.frames.reserve(trace::deepest_stack);
    const auto take_frame = [](_Unwind_Context* context, void* data) {
        auto& [left_out, frames] = *static_cast<Walk*>(data);
        const std::uintptr_t address = _Unwind_GetIP(context);
        if (address != 0 && std::ranges::none_of(left_out, [&](const auto& object) { return object.holds(address); })) {
            // A call pushes its return address just below the caller's frame, on x86-64 at least.
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            const auto* const slot = reinterpret_cast<const std::uintptr_t*>(_Unwind_GetCFA(context)) - 1;
            frames.push_back({address, *slot == address ? slot : nullptr});
        }
        return frames.size() < trace::deepest_stack ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(take_frame, &walk);
    return std::move(walk.frames);
}

} // namespace gpuscope::injected
