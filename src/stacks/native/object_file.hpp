#pragma once

#include <optional>

#include "platform/file.hpp"
#include "stacks/native/address.hpp"
#include "stacks/native/debug_info.hpp"

namespace gpuscope::stacks::native {

/// Names the addresses of one executable or shared library.
class ObjectFile {
public:
    /// It only opens the file. If that is missing or has changed, frames will have nothing but their library.
    explicit ObjectFile(const ObjectId& id);

    /// At least one. The outermost comes first, and the others were inlined into it.
    const std::vector<Frame>& frames_at(std::uint64_t address);

private:
    struct Symbol {
        std::uint64_t from = 0;
        std::uint64_t to = 0;
        const char* name = nullptr;
    };

    [[nodiscard]] bool is_unchanged() const;
    void read_symbols();
    [[nodiscard]] std::string symbol_at(std::uint64_t address) const;

    ObjectId id_;
    std::string library_;
    Descriptor file_;
    Session session_;
    Dwfl_Module* module_ = nullptr;
    std::optional<DebugInfo> debug_info_; ///< none until the first address is named
    std::vector<Symbol> symbols_;         ///< sorted, because the library's own search goes through all of them
    std::map<std::uint64_t, std::vector<Frame>> named_;
};

} // namespace gpuscope::stacks::native
