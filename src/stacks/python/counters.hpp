#pragma once

#include <map>

#include "stacks/python/layout.hpp"

namespace gpuscope::stacks::python {

/// Reads how far a loop has got, from its iterator or from a variable. The thread runs on meanwhile, so a pointer
/// counts only if it is still the same after its object has been read.
class Counters {
public:
    Counters(const ReadMemory& read, const Layout& layout) : read_(read), layout_(layout) {}

    std::optional<Count> read(const LiveFrame& frame, const Counter& counter);

private:
    /// `wrappers` is how many other iterators lie around this one.
    std::optional<Count> of_loop(const LiveFrame& frame, std::size_t depth, int wrappers);
    std::optional<Count> of_iterator(Address iterator, int wrappers);
    std::optional<Count> of_progress_bar(Address generator, int wrappers);
    // These three give the address of the pointer to a value, or 0.
    Address find_variable(const LiveFrame& frame, std::string_view name);
    Address find_attribute(Address object, std::string_view name);
    /// `values` is 0 where the keys hold the values.
    Address find_item(Address keys, Address values, std::string_view name);
    /// The place of a name among `count` pointers to strings, which are `stride` bytes apart.
    std::optional<std::size_t> find_name(Address first, std::size_t count, std::size_t stride, std::string_view name);
    /// A variable that an inner function uses is in a cell.
    Address value_slot(Address slot);
    std::optional<std::int64_t> integer_at(Address slot);
    std::string_view type_of(Address object);
    [[nodiscard]] Address pointer_at(Address address) const;
    [[nodiscard]] std::size_t local_count(const LiveFrame& frame) const;

    const ReadMemory& read_;
    const Layout& layout_;
    std::map<Address, std::string> type_names_;
    struct Search {
        std::optional<std::size_t> place;
        std::size_t count = 0;
    };
    std::map<std::pair<Address, std::string>, Search> searches_; ///< by `first` and name
};

} // namespace gpuscope::stacks::python
