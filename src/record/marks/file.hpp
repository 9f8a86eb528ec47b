#pragma once

#include <string>

#include "platform/file.hpp"

// Marks travel through an ordinary file. Unlike a pipe or a socket, it neither blocks nor kills its writer when
// the reader is slow or dead, and every language can append to one.

namespace gpuscope::marks {

inline constexpr std::string_view file_prefix = "gpuscope-marks-";
inline constexpr std::size_t longest_line = 4096;

/// Where such files can go, best first: TMPDIR, /tmp and /dev/shm, but those with little room or on a network last.
/// Each ends in a slash.
std::vector<std::string> folders(bool with_network);

/// An empty, private file on this node, which is removed with this.
class File {
public:
    /// Its path is empty if there is no place for one. Apptainer shows a container /tmp and /dev/shm, but not TMPDIR.
    explicit File(bool for_container = false);
    ~File();

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    Descriptor lock_;
};

/// Removes this user's marks files whose owners were killed. The folder must be this node's own: elsewhere a lock that
/// another node holds may not show.
void sweep(const std::string& folder);

/// Appends to a marks file, and never creates one. False if that failed.
bool append(const std::string& path, std::string_view line);

} // namespace gpuscope::marks
