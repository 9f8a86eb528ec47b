// A library for LD_PRELOAD that refuses what Yama's scope 1 refuses, for kernels that have no Yama: only an ancestor
// may open a process's `mem`, read its `syscall`, or call process_vm_readv on it.
//
// If GPUSCOPE_YAMA_HANGS names a path, an allowed read of `syscall` makes a folder there and never returns.

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace {

using Line = std::array<char, 512>;

bool descends_from_us(int pid) {
    while (pid > 0 && pid != getpid()) {
        Line text{};
        std::snprintf(text.data(), text.size(), "/proc/%d/stat", pid);
        const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, text.data(), O_RDONLY));
        const bool is_read = read(file, text.data(), text.size() - 1) > 0;
        close(file);
        if (!is_read) {
            return false;
        }
        pid = static_cast<int>(std::strtol(std::strrchr(text.data(), ')') + std::strlen(") S "), nullptr, 10));
    }
    return pid > 0;
}

/// The process of which the descriptor is such a file, or 0.
int process_of(int fd, const char* name) {
    const int error = errno;
    Line link{};
    Line path{};
    std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
    const bool is_it = readlink(link.data(), path.data(), path.size() - 1) > 0 &&
                       std::strstr(path.data(), "/proc/") == path.data() &&
                       std::strcmp(std::strrchr(path.data(), '/'), name) == 0;
    const auto pid = static_cast<int>(std::strtol(path.data() + std::strlen("/proc/"), nullptr, 10));
    errno = error;
    return is_it ? pid : 0;
}

int open_checked(int folder, const char* path, int flags, va_list rest) {
    const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    const auto file = static_cast<int>(syscall(SYS_openat, folder, path, flags, mode));
    if (const int pid = process_of(file, "/mem"); pid != 0 && !descends_from_us(pid)) {
        close(file);
        errno = EACCES;
        return -1;
    }
    return file;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int file = open_checked(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return file;
}

int openat(int folder, const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int file = open_checked(folder, path, flags, rest);
    va_end(rest);
    return file;
}

ssize_t pread(int fd, void* into, size_t size, off_t offset) {
    const int pid = offset == 0 ? process_of(fd, "/syscall") : 0;
    if (pid != 0 && !descends_from_us(pid)) {
        errno = EPERM;
        return -1;
    }
    if (const char* const sign = std::getenv("GPUSCOPE_YAMA_HANGS"); pid != 0 && sign != nullptr) {
        mkdir(sign, S_IRWXU);
        pause();
    }
    return syscall(SYS_pread64, fd, into, size, offset);
}

ssize_t process_vm_readv(pid_t pid, const iovec* into, unsigned long into_count, const iovec* from,
                         unsigned long from_count, unsigned long flags) noexcept {
    errno = EPERM;
    return descends_from_us(pid) ? syscall(SYS_process_vm_readv, pid, into, into_count, from, from_count, flags) : -1;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
