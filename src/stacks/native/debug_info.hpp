#pragma once

#include <map>
#include <vector>

#include "model/frame.hpp"
#include "stacks/native/elfutils.hpp"

namespace gpuscope::stacks::native {

/// A file's DWARF. Only the compilation units that hold an address that was asked for are read.
class DebugInfo {
public:
    /// It must not outlive the module.
    explicit DebugInfo(Dwfl_Module* module);

    /// The frame of the function at this address, and then those that were inlined there. The first has no name, and
    /// the others' are mangled. Empty if the file has no debug information for the address, or too much of it.
    std::vector<Frame> frames_at(std::uint64_t address);

private:
    std::vector<Dwarf_Die> inlined_calls(Dwarf_Die* unit, std::uint64_t address);
    std::string text_of(Dwarf_Die* entry, unsigned attribute) const;
    Dwarf_Word number_of(Dwarf_Die* entry, unsigned attribute) const;
    [[nodiscard]] std::uint64_t bytes() const;

    const Elfutils& api_ = *Elfutils::get();
    Dwfl_Module* module_;
    bool is_usable_;
    std::map<void*, std::vector<Dwarf_Die>> functions_; ///< by compilation unit
};

} // namespace gpuscope::stacks::native
