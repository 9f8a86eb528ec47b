#include "stacks/waiting/open_files.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// A search is kept for so many times its cost in CPU time.
constexpr int index_price = 500;
/// The same, when something new is asked for.
constexpr int price_of_news = 50;

} // namespace

OpenFile OpenFile::of(const HostRoot& root, int pid, int fd) {
    return {pid, fd, read_link(root.process(pid, formatted("fd/{}", fd)))};
}

std::string OpenFile::info(const HostRoot& root) const {
    return read_value(root.process(pid, formatted("fdinfo/{}", fd)));
}

bool OpenFile::is_file() const {
    return target.starts_with('/') && (!target.starts_with("/dev/") || target.starts_with("/dev/shm/"));
}

std::vector<OpenFile> open_files_of(const HostRoot& root, int pid) {
    return transformed(numbers_in(root.process(pid, "fd")), [&](int fd) { return OpenFile::of(root, pid, fd); });
}

void OpenFileIndex::search() {
    const Duration before = thread_cpu_time();
    by_target_.clear();
    for (const int pid : numbers_in(root_ / "/proc")) {
        for (const OpenFile& file : open_files_of(root_, pid)) {
            by_target_[file.target].emplace_back(pid, file.fd);
        }
    }
    cost_ = thread_cpu_time() - before;
    searched_at_ = now();
}

std::vector<OpenFile> OpenFileIndex::find(const std::string& target) {
    if (now() - searched_at_ >= cost_ * (by_target_.contains(target) ? index_price : price_of_news)) {
        search();
    }
    std::vector<OpenFile> files;
    for (const auto& [pid, fd] : find_value(by_target_, target).value_or(std::vector<std::pair<int, int>>())) {
        if (OpenFile file = OpenFile::of(root_, pid, fd); file.target == target) {
            files.push_back(std::move(file));
        }
    }
    return files;
}

} // namespace gpuscope::stacks
