#pragma once

#include "stacks/python/memory.hpp"

namespace gpuscope::stacks::python {

/// Where one CPython keeps what we read: offsets in bytes, by struct. layout.cpp has the numbers.
struct Layout {
    static constexpr int oldest = 9;
    static constexpr int newest = 15;

    int minor = 0; ///< 12 for Python 3.12

    std::size_t runtime_interpreters = 0, runtime_gil = 0;
    std::size_t interpreter_next = 0, interpreter_threads = 0, interpreter_gil = 0, interpreter_sys = 0;
    std::size_t thread_frame = 0, thread_pthread = 0, thread_tid = 0, thread_exception = 0, cframe_frame = 0;
    std::size_t frame_caller = 0, frame_code = 0, frame_function = 0, frame_instruction = 0, frame_state = 0,
                frame_owner = 0, frame_end = 0, frame_globals = 0, frame_locals = 0;
    std::size_t code_file = 0, code_name = 0, code_lines = 0, code_first_line = 0, code_first_traceable = 0,
                code_version = 0, code_end = 0, code_local_names = 0, code_local_count = 0;
    std::size_t ascii_end = 0, unicode_end = 0, tuple_items = 0, generator_frame = 0, type_keys = 0;
    std::size_t exception_traceback = 0, exception_cause = 0, exception_end = 0;

    // These are the same in every version.
    static constexpr std::size_t object_type = 8, object_size = 16, type_size = 32, bytes_data = 32, unicode_state = 32;
    static constexpr std::size_t thread_next = 8, thread_interpreter = 16, gil_holder = 8, gil_locked = 16;
    static constexpr std::size_t type_name = 24, int_digits = 24, cell_value = 16, dict_keys = 32, dict_values = 40;
    static constexpr std::size_t iterator_index = 16, range_left = 32, zip_iterators = 24, islice_step = 40,
                                 islice_count = 48;
    static constexpr std::size_t type_flags = 168, exception_dict = 16, exception_arguments = 24, traceback_next = 16,
                                 traceback_frame = 24, traceback_instruction = 32, frame_object_frame = 24;
    // These are of Python 3.9 and 3.10.
    static constexpr std::size_t old_frame_stack = 64, old_code_cell_names = 88, old_object_dict = 16;

    /// `minor` is from `oldest` to `newest`. None if the offsets that the runtime publishes make no sense.
    static std::optional<Layout> of(int minor, const ReadMemory& read, Address runtime);
};

} // namespace gpuscope::stacks::python
