#pragma once

#include "stacks/python/objects.hpp"
#include "stacks/python/places.hpp"

namespace gpuscope::stacks::python {

/// Reads exceptions. A small script frees its exception within a millisecond, so the message is read first.
class Errors : Objects {
public:
    Errors(const ReadMemory& read, const Layout& layout, Places& places) : Objects(read, layout), places_(places) {}

    std::optional<Error> uncaught(Address interpreter);
    std::optional<Error> handled(const Thread& thread);

private:
    /// The bits of a type's flags that say which built-in type it derives from.
    enum class Base : std::uint8_t { tuple = 26, str = 28, dict = 29, exception = 30 };

    [[nodiscard]] bool is_a(Address object, Base base) const;
    /// 0 if it has none.
    Address item_of(Address dict, std::string_view name);
    /// Empty unless it is a string or a number.
    std::string text_of(Address object);
    std::string message_of(Address exception);
    [[nodiscard]] std::vector<RawFrame> frames_of(Address traceback) const;
    std::optional<Error> error_of(Address exception);

    Places& places_;
};

} // namespace gpuscope::stacks::python
