#pragma once

#include <map>

#include "model/stacks.hpp"
#include "stacks/python/interpreter.hpp"

namespace gpuscope::record {

/// Counts the turns of the user's loops. It reads only what the source shows to be a loop's counter, and gives only
/// differences, so no value of a variable gets into a recording.
class LoopCounter {
public:
    struct Loop {
        Frame head;
        std::string variable;             ///< empty if it has none
        std::string stride;               ///< as in outline::Counter
        std::optional<std::size_t> depth; ///< of a `for`: how many others of its function lie around it
    };

    /// Those around a frame's line, the outermost first.
    static std::vector<Loop> loops_around(const Frame& frame, std::string_view source);

    /// Reads the counter of a loop around a place of the stack. Now and then it gives the turns since it last gave any,
    /// whose `thread` and `stack` are not set.
    std::optional<LoopTurns> look(int tid, const Loop& loop, const stacks::python::Stack& stack,
                                  const stacks::python::Place& place, Instant time);

private:
    struct Progress {
        stacks::python::Count last;
        std::int64_t stride = 1;
        Instant first_seen;
        LoopTurns gathered;
    };

    std::map<std::tuple<int, std::string, int>, Progress> loops_; ///< by thread, file and line
};

} // namespace gpuscope::record
