#pragma once

#include "stacks/python/objects.hpp"

namespace gpuscope::stacks::python {

/// Reads how far a loop has got, from its iterator or from a variable. The thread runs on meanwhile, so a pointer
/// counts only if it is still the same after its object has been read.
class Counters : Objects {
public:
    using Objects::Objects;

    std::optional<Count> read(const LiveFrame& frame, const Counter& counter);
    std::optional<std::string> path_in(const LiveFrame& frame, std::string_view variable);

private:
    /// `wrappers` is how many other iterators lie around this one.
    std::optional<Count> of_loop(const LiveFrame& frame, std::size_t depth, int wrappers);
    std::optional<Count> of_iterator(Address iterator, int wrappers);
    std::optional<Count> of_progress_bar(Address generator, int wrappers);
    // These two give the address of the pointer to a value, or 0.
    Address find_variable(const LiveFrame& frame, std::string_view name);
    Address find_attribute(Address object, std::string_view name);
    /// A variable that an inner function uses is in a cell.
    Address value_slot(Address slot);
    std::optional<std::int64_t> integer_at(Address slot);
    [[nodiscard]] std::size_t local_count(const LiveFrame& frame) const;
};

} // namespace gpuscope::stacks::python
