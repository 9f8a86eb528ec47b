#pragma once

#include <cstdint>

namespace gpuscope::profiles {

using Nanos = std::int64_t;

/// Of events that start and end together, the one that is listed first contains the other.
enum class Kind : std::uint8_t {
    python,      ///< a call of a Python function, or of a built-in one
    range,       ///< a part of the job that its author has named
    operation,   ///< one of PyTorch's own, such as aten::mm
    system_call, ///< only those that sleep
    cuda_call,
    kernel,
    copy,    ///< Its name is its route, as in TraceKind::copy.
    callers, ///< No event has this kind. It is for the names that list an operation's Python stack.
};

/// Something that a thread or a GPU did, in whichever format it was written.
struct Event {
    Nanos start = 0;
    Nanos end = 0;
    /// A kernel's blocks, or a copy's bytes. For an operation, the name that lists its callers, or else 0.
    std::int64_t amount = 0;
    std::uint32_t correlation = 0; ///< ties a GPU's work to the call that launched it
    std::uint32_t name = 0;        ///< as in Names
    std::uint32_t place = 0;       ///< in its file's `lanes` if it is on a GPU, and otherwise in its `threads`
    Kind kind = Kind::python;

    [[nodiscard]] bool is_on_gpu() const { return kind >= Kind::kernel; }
};

} // namespace gpuscope::profiles
