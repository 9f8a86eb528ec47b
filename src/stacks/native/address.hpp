#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace gpuscope::stacks::native {

/// An executable or a shared library, as a process had it.
struct ObjectId {
    std::string path;
    bool is_program = false;
    /// A file at that path that differs in these is another build, whose lines would be wrong.
    std::int64_t bytes = 0;
    std::int64_t modified = 0; ///< in seconds of Unix time

    auto operator<=>(const ObjectId&) const = default;
};

/// An instruction. For a caller it is one within the call, and not the one after.
struct Address {
    std::shared_ptr<const ObjectId> object; ///< null if it is in no file
    std::uint64_t in_object = 0;            ///< as the file's own symbols count
};

} // namespace gpuscope::stacks::native
