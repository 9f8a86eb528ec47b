#pragma once

#include <compare>
#include <string>

#include <sys/types.h>
#include <tl/expected.hpp>

namespace gpuscope {

/// Names a file, by whatever path it is reached.
struct FileId {
    dev_t device = 0;
    ino_t inode = 0;

    auto operator<=>(const FileId&) const = default;
};

/// Fails with the errno.
tl::expected<FileId, int> file_id(const std::string& path);
tl::expected<FileId, int> file_id(int fd);

} // namespace gpuscope
