#pragma once

#include <string_view>

#include "stacks/python/memory.hpp"

namespace gpuscope::stacks::python {

/// What a process's executable, its Python libraries and its C library export. It is read from the process's memory, so
/// the files may be stripped, deleted, or in another mount namespace.
class Symbols {
public:
    /// `maps` is the text of /proc/PID/maps.
    Symbols(std::string_view maps, const ReadMemory& read);

    /// As for the dynamic linker, the executable's definition wins. 0 if there is none.
    [[nodiscard]] Address find(std::string_view name) const;

private:
    struct Module {
        Address bias = 0;
        Address symbols = 0;
        Address names = 0;
        Address hashes = 0;
    };

    void add(Address start);
    [[nodiscard]] Address find_in(const Module& module, std::string_view name) const;

    const ReadMemory& read_;
    std::vector<Module> modules_;
};

} // namespace gpuscope::stacks::python
