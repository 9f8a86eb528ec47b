#pragma once

#include <functional>
#include <string>

#include "base/failure.hpp"
#include "model/step.hpp"
#include "platform/tail.hpp"

// Marks travel through an ordinary file. Unlike a pipe or a socket, it neither blocks nor kills its writer when
// the reader is slow or dead, and every language can append to one.

namespace gpuscope::marks {

inline constexpr std::string_view file_prefix = "gpuscope-marks-";

/// Where such files can go, best first: TMPDIR, /tmp and /dev/shm, but those with little room or on a network last.
/// Each ends in a slash.
std::vector<std::string> folders(bool with_network);

/// An empty, private file on this node, which is removed with this.
class File {
public:
    /// Its path is empty if there is no place for one. Apptainer shows a container /tmp and /dev/shm, but not TMPDIR.
    explicit File(bool for_container = false);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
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

/// Reads marks as they arrive.
class Reader : public Tail {
public:
    explicit Reader(const std::string& path);

    /// Reads a bounded amount, and calls `take` for each line that is not blank: with none if it is no mark.
    /// True if there is more.
    bool read(const std::function<void(std::optional<Mark>)>& take);
    /// Takes a last line that has no line break.
    void finish(const std::function<void(std::optional<Mark>)>& take);
};

} // namespace gpuscope::marks
