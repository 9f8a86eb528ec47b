#include "stacks/native/debug_info.hpp"

#include <algorithm>
#include <climits>
#include <filesystem>

#include <dwarf.h>

namespace gpuscope::stacks::native {
namespace {

constexpr std::uint64_t most_debug_bytes = std::uint64_t{256} << 20U;
/// Compressed sections are unpacked whole, into memory that the kernel cannot take back.
constexpr std::uint64_t weight_of_compressed = 16;
constexpr std::size_t deepest_scope = 200;

} // namespace

DebugInfo::DebugInfo(Dwfl_Module* module) : module_(module), is_usable_(bytes() <= most_debug_bytes) {}

std::uint64_t DebugInfo::bytes() const {
    GElf_Addr bias = 0;
    Elf* const elf = api_.dwfl_module_getelf(module_, &bias);
    std::size_t names = 0;
    api_.elf_getshdrstrndx(elf, &names);
    std::uint64_t sum = 0;
    for (Elf_Scn* section = nullptr; (section = api_.elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header{};
        api_.gelf_getshdr(section, &header);
        const char* const text = api_.elf_strptr(elf, names, header.sh_name);
        const std::string_view name = text == nullptr ? "" : text;
        const bool is_compressed = name.starts_with(".zdebug_") || (header.sh_flags & SHF_COMPRESSED) != 0;
        if (is_compressed || name.starts_with(".debug_")) {
            sum += std::min(header.sh_size, most_debug_bytes + 1) * (is_compressed ? weight_of_compressed : 1);
        }
    }
    return sum;
}

std::string DebugInfo::text_of(Dwarf_Die* entry, unsigned attribute) const {
    Dwarf_Attribute found{};
    const char* const text = api_.dwarf_formstring(api_.dwarf_attr_integrate(entry, attribute, &found));
    return text == nullptr ? "" : text;
}

Dwarf_Word DebugInfo::number_of(Dwarf_Die* entry, unsigned attribute) const {
    Dwarf_Attribute found{};
    Dwarf_Word number = 0;
    api_.dwarf_formudata(api_.dwarf_attr(entry, attribute, &found), &number);
    return number;
}

std::vector<Dwarf_Die> DebugInfo::inlined_calls(Dwarf_Die* unit, std::uint64_t address) {
    const auto [known, is_new] = functions_.try_emplace(unit->addr);
    std::vector<Dwarf_Die>& functions = known->second;
    if (is_new) {
        const auto keep = [](Dwarf_Die* function, void* all) -> int {
            static_cast<std::vector<Dwarf_Die>*>(all)->push_back(*function);
            return DWARF_CB_OK;
        };
        api_.dwarf_getfuncs(unit, keep, &functions, 0);
    }
    const auto holds_address = [&](Dwarf_Die& entry) { return api_.dwarf_haspc(&entry, address) == 1; };
    const auto function = std::ranges::find_if(functions, holds_address);
    std::vector<Dwarf_Die> calls;
    Dwarf_Die scope{};
    bool has_more = function != functions.end() && api_.dwarf_child(&*function, &scope) == 0;
    for (std::size_t depth = 0; has_more && depth < deepest_scope;) {
        if (!holds_address(scope)) {
            has_more = api_.dwarf_siblingof(&scope, &scope) == 0;
            continue;
        }
        if (api_.dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            calls.push_back(scope);
        }
        has_more = api_.dwarf_child(&scope, &scope) == 0;
        ++depth;
    }
    return calls;
}

std::vector<Frame> DebugInfo::frames_at(std::uint64_t address) {
    Dwarf_Addr bias = 0;
    Dwarf_Die* const unit = is_usable_ ? api_.dwfl_module_addrdie(module_, address, &bias) : nullptr;
    Dwarf_Line* const row = unit == nullptr ? nullptr : api_.dwarf_getsrc_die(unit, address - bias);
    Dwarf_Files* files = nullptr;
    if (row == nullptr || api_.dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
        return {};
    }
    const std::filesystem::path folder = text_of(unit, DW_AT_comp_dir);
    std::vector<Frame> frames(1);
    const auto place_last = [&](const char* file, Dwarf_Word line) {
        if (file != nullptr && line <= INT_MAX) {
            frames.back().file = (folder / file).lexically_normal();
            frames.back().line = static_cast<int>(line);
        }
    };
    for (Dwarf_Die& call : inlined_calls(unit, address - bias)) {
        place_last(api_.dwarf_filesrc(files, number_of(&call, DW_AT_call_file), nullptr, nullptr),
                   number_of(&call, DW_AT_call_line));
        const std::string mangled = text_of(&call, DW_AT_linkage_name);
        frames.push_back({.function = mangled.empty() ? text_of(&call, DW_AT_name) : mangled});
    }
    int line = 0;
    api_.dwarf_lineno(row, &line);
    place_last(api_.dwarf_linesrc(row, nullptr, nullptr), static_cast<Dwarf_Word>(line));
    return frames;
}

} // namespace gpuscope::stacks::native
