#include "platform/file_id.hpp"

#include <cerrno>

#include <sys/stat.h>

namespace gpuscope {

tl::expected<FileId, int> file_id(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return tl::unexpected(errno);
    }
    return FileId{status.st_dev, status.st_ino};
}

tl::expected<FileId, int> file_id(int fd) {
    struct stat status{};
    if (fstat(fd, &status) != 0) {
        return tl::unexpected(errno);
    }
    return FileId{status.st_dev, status.st_ino};
}

} // namespace gpuscope
