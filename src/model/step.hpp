#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace gpuscope {

/// The step that PyTorch's profiler opens for each iteration. They follow each other without a gap.
inline constexpr std::string_view profiled_iteration = "ProfilerStep";

enum class MarkKind : std::uint8_t {
    step,  ///< ends the writer's last plain step at this depth, and starts the next
    begin, ///< starts a step inside the writer's present one
    end,   ///< ends the innermost step that `begin` started, or else the plain one
};

/// One line that a job wrote about itself. The texts are untrusted bytes.
struct Mark {
    Instant time;
    std::string writer; ///< empty for the job's main script
    MarkKind kind = MarkKind::step;
    std::string name;
};

/// One occurrence of a step, by one writer.
struct Step {
    std::int64_t id = 0; ///< counts up as steps begin
    std::string name;
    std::string writer;
    int depth = 0;
    Instant start;
    Instant end = never;
};

/// Turns marks into steps. Each writer has a stack of its own, so ranks do not end each other's steps.
class StepTracker {
public:
    static constexpr std::size_t deepest = 64;
    static constexpr std::size_t most_writers = 65536; ///< with an open step

    /// False for a mark that has no effect: an `end` with nothing open, or one beyond the limits.
    bool add(Mark mark);
    void end_writer(const std::string& writer, Instant time);
    void end_all(Instant time);
    /// Ends every open step and starts it again, for a recording that goes on in a new file. Returns the ended ones.
    std::vector<Step> cut(Instant time);
    /// The steps that began or ended since the last call. One that did both comes once.
    std::vector<Step> take_changes();

private:
    struct Open {
        Step step;
        bool nests = false;
        bool announced = false;
    };
    struct Writer {
        std::vector<Open> stack;
        std::size_t too_deep = 0; ///< `begin` marks that were refused, whose `end` must be too
    };

    void close(Writer& writer, std::size_t keep, Instant time);

    std::map<std::string, Writer> writers_;
    std::vector<Step> ended_;
    std::int64_t last_id_ = 0;
};

/// All the steps of a recording, with their texts shared: there may be millions.
struct Steps {
    struct Occurrence {
        Instant start;
        Instant end;
        std::uint32_t name = 0; ///< an index of `names`
        std::uint32_t writer = 0;
        int depth = 0;
    };

    std::vector<std::string> names;
    std::vector<std::string> writers;
    std::vector<Occurrence> occurrences; ///< by start; one that never ended ends with the recording
};

} // namespace gpuscope
