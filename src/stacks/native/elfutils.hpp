#pragma once

#include <memory>

#include <elfutils/libdwfl.h>
#include <gelf.h>

#include "platform/library.hpp"

namespace gpuscope::stacks::native {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define ELFUTILS_FUNCTION(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find<void>(#name))

/// The functions that we use of elfutils, which unwinds stacks and reads symbols and debug information. Its libraries
/// are loaded when a native stack is first met, so that no other command starts more slowly for them.
struct Elfutils {
    /// Null if gpuscope's folder lacks them.
    static const Elfutils* get();

    SharedLibrary library;
    ELFUTILS_FUNCTION(dwarf_attr);
    ELFUTILS_FUNCTION(dwarf_attr_integrate);
    ELFUTILS_FUNCTION(dwarf_cfi_addrframe);
    ELFUTILS_FUNCTION(dwarf_child);
    ELFUTILS_FUNCTION(dwarf_filesrc);
    ELFUTILS_FUNCTION(dwarf_formstring);
    ELFUTILS_FUNCTION(dwarf_formudata);
    ELFUTILS_FUNCTION(dwarf_getfuncs);
    ELFUTILS_FUNCTION(dwarf_getsrc_die);
    ELFUTILS_FUNCTION(dwarf_getsrcfiles);
    ELFUTILS_FUNCTION(dwarf_haspc);
    ELFUTILS_FUNCTION(dwarf_lineno);
    ELFUTILS_FUNCTION(dwarf_linesrc);
    ELFUTILS_FUNCTION(dwarf_siblingof);
    ELFUTILS_FUNCTION(dwarf_tag);
    ELFUTILS_FUNCTION(dwfl_addrmodule);
    ELFUTILS_FUNCTION(dwfl_attach_state);
    ELFUTILS_FUNCTION(dwfl_begin);
    ELFUTILS_FUNCTION(dwfl_end);
    ELFUTILS_FUNCTION(dwfl_frame_pc);
    ELFUTILS_FUNCTION(dwfl_getmodules);
    ELFUTILS_FUNCTION(dwfl_getthread_frames);
    ELFUTILS_FUNCTION(dwfl_linux_proc_report);
    ELFUTILS_FUNCTION(dwfl_module_addrdie);
    ELFUTILS_FUNCTION(dwfl_module_eh_cfi);
    ELFUTILS_FUNCTION(dwfl_module_getelf);
    ELFUTILS_FUNCTION(dwfl_module_getsym_info);
    ELFUTILS_FUNCTION(dwfl_module_getsymtab);
    ELFUTILS_FUNCTION(dwfl_module_info);
    ELFUTILS_FUNCTION(dwfl_report_elf);
    ELFUTILS_FUNCTION(dwfl_report_end);
    ELFUTILS_FUNCTION(dwfl_thread_state_register_pc);
    ELFUTILS_FUNCTION(dwfl_thread_state_registers);
    ELFUTILS_FUNCTION(elf_getshdrstrndx);
    ELFUTILS_FUNCTION(elf_memory);
    ELFUTILS_FUNCTION(elf_nextscn);
    ELFUTILS_FUNCTION(elf_strptr);
    ELFUTILS_FUNCTION(gelf_getshdr);
};

#undef ELFUTILS_FUNCTION

struct EndSession {
    void operator()(Dwfl* session) const { Elfutils::get()->dwfl_end(session); }
};
using Session = std::unique_ptr<Dwfl, EndSession>;

/// For Dwfl_Callbacks. Only a file's own debug information is used: the library's search would also ask the network.
int find_no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**);

} // namespace gpuscope::stacks::native
