#pragma once

// All that the library in a job and the recorder know of each other. Both are of one release, so none of it is a
// contract. They talk through two ordinary files, which neither block nor kill the job when the recorder is gone.
//
// To the first, each process appends rounds of lines, a round with one write. Tabs separate the fields, and times are
// nanoseconds of CLOCK_BOOTTIME. Each number stands for what the same process has given it to before.
//
//     process TOKEN PID NOW NAME         opens a round; the token is needed since containers share PIDs
//     text N TEXT
//     gpu N MULTIPROCESSORS UUID
//     ranges N TEXT_NS                   a set of NVTX ranges that are open together; 0 is the empty one
//     object N IS_PROGRAM SIZE MTIME PATH  an executable or a shared library
//     native N OBJECT_N ADDRESS          a frame; the address is the file's own, and OBJECT_N is -1 if it is in none
//     python N LINE FUNCTION FILE        a frame
//     stack N FRAME_NS                   the outermost first
//     calls TID STACK_N THOUSANDTHS NANOSECONDS  an estimate of part of the next sum; STACK_N is -1 if it is unknown
//     sum KIND SECOND GPU MARKS RANGES TEXT_N COUNT NANOSECONDS AMOUNT FILLED_NANOSECONDS DURATIONS
//     step N START END DEPTH TEXT_N      an NVTX range; END is 0 while it lasts
//     note TEXT                          for the user
//     ask                                for the marks up to now
//     alive                              so that, if it is killed, its steps end at about the right time
//     bye
//
// In the second, the recorder keeps an Answer and after it a ring of Edges, by which the library cuts its sums.

#include <cstddef>
#include <cstdint>

#include "base/uuid.hpp"
#include "model/duration_class.hpp"
#include "model/trace.hpp"

namespace gpuscope::trace {

inline constexpr const char* sums_variable = "GPUSCOPE_TRACE_SUMS";
inline constexpr const char* edges_variable = "GPUSCOPE_TRACE_EDGES";
/// Holds the options of `run` that follow, with a space after each.
inline constexpr const char* options_variable = "GPUSCOPE_TRACE_OPTIONS";
inline constexpr const char* trace_option = "--trace ";
inline constexpr const char* nvtx_option = "--nvtx ";
inline constexpr const char* blocking_option = "--blocking-sync ";
inline constexpr const char* no_stacks_option = "--no-stacks ";

inline constexpr std::size_t longest_text = 4000;
inline constexpr std::size_t most_texts = 16384;
inline constexpr std::size_t most_range_sets = 8192;
inline constexpr std::size_t most_objects = 1024;
inline constexpr std::size_t most_frames = 32768;
inline constexpr std::size_t most_stacks = 16384;
inline constexpr std::size_t deepest_stack = 256;
inline constexpr int most_gpus = 64;
inline constexpr int no_gpu = -1;

struct Answer {
    std::int64_t known_until = 0; ///< all marks before this time are in the ring
    std::uint64_t edges = 0;      ///< so far; edge n is in place n % ring_size
};

/// From this time on, the steps that the job has marked are those that the recorder knows by this number.
struct Edge {
    std::int64_t time = 0;
    std::uint64_t marks = 0;
};

inline constexpr std::uint64_t ring_size = 65536;

} // namespace gpuscope::trace
