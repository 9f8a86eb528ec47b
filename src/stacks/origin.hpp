#pragma once

#include <memory>

#include "base/time.hpp"
#include "platform/host_root.hpp"
#include "stacks/source_text.hpp"

namespace gpuscope::stacks {

/// Where a process's code comes from.
struct Origin {
    std::string root;    ///< the way to its root folder; empty if that is ours
    std::string root_id; ///< the same for all processes that see the same files
    std::string folder;  ///< its working folder, as it sees it
    Duration started{};  ///< the Unix time at which its program began, which for a fork is before it did
    std::optional<uid_t> user;
    std::shared_ptr<const SourceText> script; ///< of `python -c`

    /// For a process that has ended, it is as we see things now.
    static Origin of(const HostRoot& host, int pid);

    /// Python calls all code that was compiled from text "<string>". This tells whether such a place is in `script`.
    [[nodiscard]] bool is_in_script(const python::Place& place, bool is_outermost) const;
};

} // namespace gpuscope::stacks
