#include "stacks/native/elfutils.hpp"

#include <optional>

#include "platform/environment.hpp"

namespace gpuscope::stacks::native {

const Elfutils* Elfutils::get() {
    static const auto functions = []() -> std::optional<Elfutils> {
        const auto loaded = SharedLibrary::open({install_prefix() + "/lib/gpuscope/elfutils/libdw.so.1", "libdw.so.1"});
        return loaded ? std::optional(Elfutils{*loaded}) : std::nullopt;
    }();
    return functions ? &*functions : nullptr;
}

int find_no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) {
    return -1;
}

} // namespace gpuscope::stacks::native
