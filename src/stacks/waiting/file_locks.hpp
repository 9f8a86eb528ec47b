#pragma once

#include "stacks/waiting/open_files.hpp"

namespace gpuscope::stacks {

/// The locks on files at one moment: flock, POSIX and OFD locks.
class FileLocks {
public:
    FileLocks(const HostRoot& root, OpenFileIndex& index);

    /// Whether the kernel has the file's process in the queue for a lock on it.
    [[nodiscard]] bool is_awaited(const OpenFile& file) const;
    /// The living process whose lock is in the way of this descriptor. It is 0 if that is unknown, as when the holder
    /// is on another machine. With `exclusive`, readers do not count. The file's `fd` may be -1.
    [[nodiscard]] int holder(const OpenFile& file, bool exclusive) const;

private:
    /// A line of /proc/locks.
    struct Entry {
        std::string id; ///< Those who wait for a lock have its id.
        bool waits = false;
        int pid = 0; ///< that asked for it. It is -1 for an OFD lock, and the process may have gone.
        std::string inode;
    };

    [[nodiscard]] const Entry* request_for(const OpenFile& file) const;

    const HostRoot& root_;
    OpenFileIndex& index_;
    std::vector<Entry> entries_;
};

} // namespace gpuscope::stacks
