#include "record/marks/file.hpp"

#include <csignal>
#include <filesystem>
#include <ranges>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "platform/clock.hpp"
#include "platform/draft.hpp"

namespace gpuscope::marks {
namespace {

/// Says that its owner holds a lock on it. Earlier releases took none, so their files are never swept.
constexpr std::string_view locked_infix = "held-";
/// A file is made a moment before it is locked, and a job may outlive its `run` and go on writing.
constexpr Duration least_stale_age = 1min;

/// Enough for a million marks that come faster than they are read.
constexpr double ample_bytes = 64 * mebibyte;

/// Appending to one of these is slow, and a lock that another node holds may not show.
bool is_network(const struct statfs& status) {
    // NFS, Lustre, GPFS, BeeGFS, Ceph, SMB, SMB 2 and FUSE
    constexpr auto kinds = std::to_array<std::uint32_t>(
        {0x6969, 0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400, 0xFF534D42, 0xFE534D42, 0x65735546});
    return std::ranges::count(kinds, static_cast<std::uint32_t>(status.f_type)) > 0;
}

} // namespace

std::vector<std::string> folders(bool with_network) {
    std::vector<std::pair<double, std::string>> ranked;
    for (const std::string& folder : {temporary_name(""), std::string("/tmp/"), std::string("/dev/shm/")}) {
        if (struct statfs status{}; statfs(folder.c_str(), &status) == 0 && (with_network || !is_network(status))) {
            const double room = static_cast<double>(status.f_bavail) * static_cast<double>(status.f_bsize);
            // One without a limit gives no size.
            const double worth = status.f_blocks == 0 ? ample_bytes : std::min(room, ample_bytes);
            ranked.emplace_back(is_network(status) ? std::min(worth, mebibyte) : worth,
                                std::filesystem::absolute(folder));
        }
    }
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, std::string>::first);
    const auto names = std::views::values(ranked);
    return {names.begin(), names.end()};
}

File::File(bool for_container) {
    std::vector<std::string> places = folders(true);
    if (for_container) {
        std::ranges::stable_partition(places,
                                      [](const std::string& each) { return each == "/tmp/" || each == "/dev/shm/"; });
    }
    for (const std::string& folder : places) {
        std::string path = formatted("{}{}{}XXXXXX", folder, file_prefix, locked_infix);
        if (const Descriptor made(mkostemp(path.data(), O_CLOEXEC)); made.valid()) {
            // Not in the place of a standard stream that is closed, where our own words would become marks.
            lock_ = Descriptor(fcntl(made.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
            flock(lock_.get(), LOCK_SH | LOCK_NB);
            path_ = std::move(path);
            return;
        }
    }
}

File::~File() {
    unlink(path_.c_str());
}

void sweep(const std::string& folder) {
    const std::string prefix = formatted("{}{}", file_prefix, locked_infix);
    const auto is_stale = [](const struct stat& status) {
        return S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
               anchor_now().unix_time - std::chrono::seconds(status.st_mtime) > least_stale_age;
    };
    for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
        const std::string path = formatted("{}/{}", folder, name);
        struct stat status{};
        if (name.starts_with(prefix) && lstat(path.c_str(), &status) == 0 && is_stale(status)) {
            const Descriptor file(open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
            if (file.valid() && flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
                unlink(path.c_str());
            }
        }
    }
}

bool append(const std::string& path, std::string_view line) {
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGPIPE, SIG_IGN);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    return write(file.get(), line.data(), line.size()) == std::ssize(line); // One write, so lines do not mix.
}

} // namespace gpuscope::marks
