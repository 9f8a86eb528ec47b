#include "platform/file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>
#include <system_error>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"

namespace gpuscope {

namespace {
constexpr std::size_t page = 4096;

tl::expected<FileId, int> id_of(const struct stat& status) {
    return FileId{status.st_dev, status.st_ino};
}
} // namespace

Descriptor::~Descriptor() {
    if (valid()) {
        close(fd_);
    }
}

PolledFile::PolledFile(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), open_error_(file_.valid() ? 0 : errno) {
    // A new descriptor is the lowest that is free, so its number tells how many are in use.
    constexpr int few = 16;
    rlimit limit{};
    if (open_error_ == EMFILE || (file_.get() > few && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
                                  std::cmp_greater(file_.get(), limit.rlim_cur / 2))) {
        file_ = Descriptor();
        path_ = path;
    }
}

tl::expected<std::string_view, int> PolledFile::read(std::size_t limit) const {
    // The kernel hands out files of short lines about a page at a time, so a much shorter read is
    // the last. Not asking again saves it from writing the whole text a second time.
    return read_until_short(limit, page / 2);
}

tl::expected<std::string_view, int> PolledFile::read_to_end(std::size_t limit) const {
    return read_until_short(limit, 1);
}

tl::expected<std::string_view, int> PolledFile::read_until_short(std::size_t limit, std::size_t least_read) const {
    thread_local std::string buffer;
    const Descriptor opened(path_.empty() ? -1 : open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    const Descriptor& file = path_.empty() ? file_ : opened;
    if (!file.valid()) {
        return tl::unexpected(path_.empty() ? open_error_ : errno);
    }
    std::size_t size = 0;
    while (size < limit) {
        if (buffer.size() < size + page) {
            buffer.resize(2 * (size + page));
        }
        const std::size_t room = std::min(buffer.size(), limit) - size;
        const ssize_t got = pread(file.get(), &buffer[size], room, static_cast<off_t>(size));
        if (got < 0) {
            return tl::unexpected(errno);
        }
        size += static_cast<std::size_t>(got);
        if (std::cmp_less(got, least_read)) {
            break;
        }
    }
    return std::string_view(buffer.data(), size);
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
    const auto text = PolledFile(path).read_to_end(limit);
    return text ? std::optional<std::string>(*text) : std::nullopt;
}

std::string read_value(const std::string& path) {
    return std::string(trim(read_file(path).value_or("")));
}

std::string read_link(const std::string& path) {
    std::array<char, PATH_MAX> target{};
    const ssize_t size = readlink(path.c_str(), target.data(), target.size());
    return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<std::vector<std::string>> list_directory(const std::string& path) {
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
    if (!directory) {
        return std::nullopt;
    }
    std::vector<std::string> names;
    while (const dirent* entry = readdir(directory.get())) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    std::ranges::sort(names);
    return names;
}

bool exists(const std::string& path) {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0;
}

bool is_folder(const std::string& path) {
    return !path.empty() && exists(path + "/.");
}

tl::expected<FileId, int> file_id(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? id_of(status) : tl::unexpected(errno);
}

tl::expected<FileId, int> file_id(int fd) {
    struct stat status{};
    return fstat(fd, &status) == 0 ? id_of(status) : tl::unexpected(errno);
}

bool same_file(const std::string& first, const std::string& second) {
    const auto one = file_id(first);
    return one && one == file_id(second);
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

int write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written < 0 && errno == EAGAIN) { // Another program has left the terminal non-blocking.
            pollfd writable{.fd = fd, .events = POLLOUT};
            poll(&writable, 1, -1);
        } else if (written < 0 && errno != EINTR) {
            return errno;
        }
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return 0;
}

void allow_many_open_files() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

std::string error_text(int error) {
    return std::generic_category().message(error);
}

} // namespace gpuscope
