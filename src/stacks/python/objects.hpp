#pragma once

#include <map>

#include "stacks/python/layout.hpp"

namespace gpuscope::stacks::python {

std::optional<std::string> read_bytes_object(const ReadMemory& read, Address address);
/// Its first characters, as UTF-8. A file's name may have other bytes too, which Python keeps as surrogates.
std::optional<std::string> read_str_object(const ReadMemory& read, const Layout& layout, Address address,
                                           std::size_t longest);

/// Reads types, numbers and dicts, for the classes that derive from it.
class Objects {
public:
    Objects(const ReadMemory& read, const Layout& layout) : read_(read), layout_(layout) {}

protected:
    static constexpr std::size_t word_bytes = sizeof(Address);
    static constexpr Address value_tags = 3; ///< From 3.15, a reference with both bits set is a number itself.

    [[nodiscard]] Address pointer_at(Address address) const;
    /// The name lasts until `forget_if_full`.
    std::string_view type_of(Address object);
    /// None unless it is an int that is neither negative nor huge.
    std::optional<std::int64_t> integer_of(Address object);
    /// The place of a name among `count` pointers to strings, which are `stride` bytes apart.
    std::optional<std::size_t> find_name(Address first, std::size_t count, std::size_t stride, std::string_view name);
    /// The address of the pointer to a value in a dict, or 0. `values` is 0 where the keys hold the values.
    Address find_item(Address keys, Address values, std::string_view name);
    void forget_if_full();

    const ReadMemory& read_;
    const Layout& layout_;

private:
    struct Search {
        std::optional<std::size_t> place;
        std::size_t count = 0;
    };

    std::map<Address, std::string> type_names_;
    std::map<std::pair<Address, std::string>, Search> searches_; ///< by `first` and name
};

} // namespace gpuscope::stacks::python
