#include "injected/native_stack.hpp"

#include <algorithm>
#include <utility>

#include <link.h>
#include <unwind.h>

#include "record/trace/wire.hpp"

namespace gpuscope::injected {
namespace {

/// Given each frame from the innermost on, says where the stack should hold the address that returns to it.
struct SlotFinder {
    // NOLINTBEGIN(performance-no-int-to-ptr)
#ifdef __aarch64__
    /// The function that was called saves it just above where its own frame pointer points, if it has one.
    const std::uintptr_t* next(_Unwind_Context* context) {
        constexpr int frame_pointer = 29;
        const std::uintptr_t bottom = std::exchange(inner_bottom, _Unwind_GetCFA(context));
        const std::uintptr_t pointer = std::exchange(inner_pointer, _Unwind_GetGR(context, frame_pointer));
        const bool is_in_frame = pointer >= bottom && pointer < inner_bottom;
        return is_in_frame ? reinterpret_cast<const std::uintptr_t*>(pointer) + 1 : nullptr;
    }

    std::uintptr_t inner_bottom = UINTPTR_MAX;
    std::uintptr_t inner_pointer = 0;
#else
    /// A call pushes it just below the caller's frame.
    static const std::uintptr_t* next(_Unwind_Context* context) {
        return reinterpret_cast<const std::uintptr_t*>(_Unwind_GetCFA(context)) - 1;
    }
#endif
    // NOLINTEND(performance-no-int-to-ptr)
};

} // namespace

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
        SlotFinder slots;
    } walk{hidden, {}, {}};
    walk.frames.reserve(trace::deepest_stack);
    const auto take_frame = [](_Unwind_Context* context, void* data) {
        auto& [left_out, frames, slots] = *static_cast<Walk*>(data);
        const std::uintptr_t address = _Unwind_GetIP(context);
        const std::uintptr_t* const slot = slots.next(context);
        if (address != 0 && std::ranges::none_of(left_out, [&](const auto& object) { return object.holds(address); })) {
            // On Arm, the upper bits of what is on the stack may be a signature.
            const bool is_there = slot != nullptr && static_cast<std::uint32_t>(*slot ^ address) == 0;
            frames.push_back({address, is_there ? slot : nullptr});
        }
        return frames.size() < trace::deepest_stack ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(take_frame, &walk);
    return std::move(walk.frames);
}

} // namespace gpuscope::injected
