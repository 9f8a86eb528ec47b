#include "stacks/waiting/file_locks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "host/proc_stat.hpp"

namespace gpuscope::stacks {

// A line is: 3: [->] FLOCK ADVISORY WRITE pid major:minor:inode from to
FileLocks::FileLocks(const HostRoot& root, OpenFileIndex& index) : root_(root), index_(index) {
    const std::string text = read_value(root / "/proc/locks");
    for (std::string_view line : split(text, '\n')) {
        Entry entry{.id = std::string(take_word(line)), .waits = take_word(line) == "->"};
        if (entry.waits) {
            take_word(line);
        }
        const bool is_lock = take_word(line) == "ADVISORY"; // Leases are listed too.
        take_word(line);
        entry.pid = parse_number<int>(take_word(line)).value_or(0);
        const std::string_view file = take_word(line);
        entry.inode = file.substr(file.rfind(':') + 1);
        if (is_lock) {
            entries_.push_back(std::move(entry));
        }
    }
}

// Before Linux 5.14, fdinfo has no inode. Any request of the process must then do.
const FileLocks::Entry* FileLocks::request_for(const OpenFile& file) const {
    const std::string info = file.info(root_);
    const auto inode = value_of(info, "ino:");
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return entry.waits &&
               (inode ? entry.inode == inode && (entry.pid == file.pid || entry.pid < 0) : entry.pid == file.pid);
    });
    return found == entries_.end() ? nullptr : &*found;
}

bool FileLocks::is_awaited(const OpenFile& file) const {
    return request_for(file) != nullptr && value_of(file.info(root_), "ino:");
}

int FileLocks::holder(const OpenFile& file, bool exclusive) const {
    const Entry* const request = request_for(file);
    const auto granted = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return request != nullptr && !entry.waits && entry.id == request->id; });
    const int taker = granted == entries_.end() ? 0 : granted->pid;
    // A lock stays with the open file, which a child may have inherited from the process that took it.
    std::vector<int> holders;
    for (const OpenFile& other : index_.find(file.target)) {
        const std::string info = other.info(root_);
        const auto lock = value_of(info, "lock:");
        if (lock && (!exclusive || contains(*lock, "WRITE")) && (other.pid != file.pid || other.fd != file.fd)) {
            holders.push_back(other.pid);
        }
    }
    if (!holders.empty()) {
        return std::ranges::count(holders, taker) > 0 ? taker : holders.front();
    }
    // Another user's descriptors are hidden, and a container may have the file under another path.
    const auto stat = taker > 0 ? read_proc_stat(root_, taker) : std::nullopt;
    return stat && stat->state != 'Z' ? taker : 0;
}

} // namespace gpuscope::stacks
