#pragma once

// How stack samples are packed. docs/reference/format.md describes it for users.

#include <cstdint>

namespace gpuscope::store {

/// A row's `codes` are LEB128 numbers, each a value times `stack_code_count` plus one of these. All but `sample` set
/// something for the samples that follow in that row.
enum StackCode : std::uint8_t {
    sample_code, ///< A sample with a span of so many milliseconds, by which the clock moves on.
    stack_code,
    state_code, ///< twice the ThreadState, plus 1 if the thread holds the GIL
    thread_code,
    clock_code, ///< The clock is so many milliseconds before the row's end.
    stack_code_count
};

/// A row's key is its first millisecond times `most_rows_at_once`, plus a number that keeps keys apart. Its samples
/// come before its end, which is this much later.
inline constexpr std::int64_t stack_row_ms = 1000;

} // namespace gpuscope::store
