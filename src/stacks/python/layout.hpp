#pragma once

#include "stacks/python/memory.hpp"

namespace gpuscope::stacks::python {

/// Where one CPython keeps what we read: offsets in bytes, by struct. layout.cpp has the numbers.
struct Layout {
    static constexpr int oldest = 9;
    static constexpr int newest = 15;

    int minor = 0; ///< 12 for Python 3.12

    std::size_t runtime_interpreters = 0, runtime_gil = 0;
    std::size_t interpreter_next = 0, interpreter_threads = 0, interpreter_gil = 0;
    std::size_t thread_frame = 0, thread_pthread = 0, thread_tid = 0, cframe_frame = 0;
    std::size_t frame_caller = 0, frame_code = 0, frame_function = 0, frame_instruction = 0, frame_state = 0,
                frame_owner = 0, frame_end = 0;
    std::size_t code_file = 0, code_name = 0, code_lines = 0, code_first_line = 0, code_first_traceable = 0,
                code_version = 0, code_end = 0;
    std::size_t ascii_end = 0, unicode_end = 0;

    // These are the same in every version.
    static constexpr std::size_t object_type = 8, object_size = 16, type_size = 32, bytes_data = 32, unicode_state = 32;
    static constexpr std::size_t thread_next = 8, thread_interpreter = 16, gil_holder = 8, gil_locked = 16;

    /// `minor` is from `oldest` to `newest`. None if the offsets that the runtime publishes make no sense.
    static std::optional<Layout> of(int minor, const ReadMemory& read, Address runtime);
};

} // namespace gpuscope::stacks::python
