#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "stacks/native/address.hpp"
#include "stacks/native/elfutils.hpp"

namespace gpuscope::stacks::native {

/// What is known of a thread at one moment.
struct ThreadImage {
    std::uint64_t address = 0;
    std::map<int, std::uint64_t> registers; ///< by DWARF's numbers
    std::uint64_t stack_pointer = 0;
    std::string_view stack; ///< a copy of the memory from there on
};

/// Finds the callers of another process's threads by the unwind tables of its files, so it needs no frame pointers.
class Unwinder {
public:
    explicit Unwinder(int pid) : pid_(pid) {}
    Unwinder(const Unwinder&) = delete;
    Unwinder& operator=(const Unwinder&) = delete;

    /// The outermost comes first. It never guesses: where the tables or the copy end, the outer frames are missing.
    std::vector<Address> unwind(const ThreadImage& image, Instant time);

private:
    static int open_module(Dwfl_Module* module, void** unwinder, const char* name, Dwarf_Addr base, char** path,
                           Elf** elf);
    void read_modules();
    /// Returns whether the frame's caller can be found.
    bool add_frame(Dwfl_Frame* frame);

    const Elfutils* api_ = Elfutils::get();
    int pid_;
    Session session_;
    std::optional<Instant> read_at_;
    std::map<Dwfl_Module*, std::shared_ptr<const ObjectId>> objects_;
    // While it unwinds:
    const ThreadImage* image_ = nullptr;
    std::vector<Address> frames_;
    bool met_unknown_code_ = false;
};

} // namespace gpuscope::stacks::native
