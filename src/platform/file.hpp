#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/types.h>
#include <tl/expected.hpp>

namespace gpuscope {

/// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    [[nodiscard]] int get() const { return fd_; }
    [[nodiscard]] bool valid() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

/// A file under /proc or /sys that is read again and again. Keeping it open halves the cost, but
/// such files may take only half of the descriptors that we are allowed. Further ones are opened for each read.
class PolledFile {
public:
    explicit PolledFile(const std::string& path);

    /// Its present text, up to `limit` bytes, or the errno. The view lasts until this thread's next read.
    [[nodiscard]] tl::expected<std::string_view, int> read(std::size_t limit = std::size_t{1} << 20U) const;

    /// The same, for a file whose lines may be long.
    [[nodiscard]] tl::expected<std::string_view, int> read_to_end(std::size_t limit) const;

private:
    [[nodiscard]] tl::expected<std::string_view, int> read_until_short(std::size_t limit, std::size_t least_read) const;

    Descriptor file_;
    int open_error_;
    std::string path_; ///< empty unless it is opened for each read
};

/// Names a file, by whatever path it is reached.
struct FileId {
    dev_t device = 0;
    ino_t inode = 0;

    auto operator<=>(const FileId&) const = default;
};

/// Fails with the errno.
tl::expected<FileId, int> file_id(const std::string& path);
tl::expected<FileId, int> file_id(int fd);

std::optional<std::string> read_file(const std::string& path, std::size_t limit = std::size_t{1} << 20U);
/// The file without surrounding white space; empty if it cannot be read.
std::string read_value(const std::string& path);
/// Empty if it is no link.
std::string read_link(const std::string& path);
/// Sorted names, without `.` and `..`.
std::optional<std::vector<std::string>> list_directory(const std::string& path);
bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool same_file(const std::string& first, const std::string& second);
std::string_view base_name(std::string_view path);
/// Returns 0, or the errno.
int write_all(int fd, std::string_view bytes);
/// Raises this process's limit on descriptors as far as it may.
void allow_many_open_files();
std::string error_text(int error);

} // namespace gpuscope
