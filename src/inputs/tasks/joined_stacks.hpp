#pragma once

#include "model/recording.hpp"
#include "model/stacks.hpp"

namespace gpuscope::tasks {

/// The stacks of several recordings, as those of one.
class JoinedStacks {
public:
    struct Part {
        Recording* recording = nullptr;
        Duration clock_skew{}; ///< by which its times are ahead
        int host = 0;
        std::optional<int> rank; ///< for threads that have none of their own
    };

    /// As Recording::stack_table.
    Result<std::shared_ptr<const StackTable>> table(const std::vector<Part>& parts);
    /// As Recording::read_stacks.
    Result<void> read(const std::vector<Part>& parts, Instant from, Instant to, const StackVisitor& visit);

private:
    /// Our numbers for those of one recording's table.
    struct Numbers {
        std::shared_ptr<const StackTable> table;
        std::vector<std::uint32_t> frames;
        std::vector<StackId> stacks{0};
        std::vector<std::uint32_t> threads;
    };

    void take_in(const Part& part, Numbers& numbers);
    Result<void> read_samples(const std::vector<Part>& parts, Instant from, Instant to, const StackVisitor& visit);

    StackInterner interner_;
    std::map<const Recording*, Numbers> numbers_;
    std::shared_ptr<const StackTable> table_;
};

} // namespace gpuscope::tasks
