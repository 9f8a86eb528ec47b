#include "platform/tail.hpp"

#include <array>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t bytes_at_once = std::size_t{64} * 1024;
/// After a line the next ones are collected for this long, so that a flood does not wake us for each.
constexpr Duration rest = 20ms;
constexpr ssize_t compared_bytes = 256;
/// /tmp may be small, or be memory, and a job may write for weeks. So what has been read is given back in such steps,
/// and twice as much is set aside for what comes next.
constexpr off_t freeing_step = off_t{16} * 1024;

} // namespace

Tail::Tail(const std::string& path, std::size_t longest_line)
    : path_(path), longest_line_(longest_line), file_(open(path.c_str(), O_RDWR | O_CLOEXEC)),
      changes_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      watch_(inotify_add_watch(changes_.get(), path.c_str(), IN_MODIFY)), look_at_(file_.valid() ? Instant() : never) {
    if (watch_ < 0) {
        changes_ = Descriptor(); // A user has only 128 of them.
    }
    keep_room();
}

void Tail::keep_room() {
    if (size() + compared_bytes > reserved_) {
        struct statfs disk{};
        ran_out_of_room_ |= fstatfs(file_.get(), &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0;
    }
    if (offset_ - freed_ >= freeing_step) {
        freed_ = offset_ - compared_bytes;
        fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, freed_);
    }
    if (reserved_ - offset_ < freeing_step &&
        fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, offset_, 2 * freeing_step) == 0) {
        reserved_ = offset_ + (2 * freeing_step);
    }
}

bool Tail::restore_if_removed() {
    struct stat status{};
    if (fstat(file_.get(), &status) != 0 || status.st_nlink > 0 || status.st_size > offset_) {
        return false;
    }
    // A writer may have made it already. Anybody else's file of that name is not trusted.
    const Descriptor made(
        open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (made.get() >= 0 && fstat(made.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid()) {
        fchmod(made.get(), S_IRUSR | S_IWUSR);
        *this = Tail(path_, longest_line_);
        flock(file_.get(), LOCK_SH | LOCK_NB); // as its first owner does, so that it is not taken for abandoned
    }
    return true;
}

/// A watch makes each write a third dearer for the job, and is of no use while we look at fixed times anyway.
void Tail::watch_while_quiet() {
    const bool quiet = look_at_ == never || size() == offset_;
    if (!quiet && watch_ >= 0) {
        inotify_rm_watch(changes_.get(), std::exchange(watch_, -1));
    } else if (quiet && watch_ < 0 && changes_.valid()) {
        // Its name may have gone meanwhile.
        watch_ = inotify_add_watch(changes_.get(), formatted("/proc/self/fd/{}", file_.get()).c_str(), IN_MODIFY);
    }
}

void Tail::watch(PollSet& poll) const {
    poll.wake_by(look_at_);
    if (look_at_ == never && changes_.valid()) {
        poll.watch(changes_.get());
    }
}

bool Tail::due(const PollSet& poll) const {
    return look_at_ == never ? changes_.valid() && poll.ready(changes_.get()) : now() >= look_at_;
}

off_t Tail::size() const {
    struct stat status{};
    return fstat(file_.get(), &status) == 0 ? status.st_size : 0;
}

bool Tail::read_lines(const Take& take) {
    std::array<char, bytes_at_once> buffer; // Not cleared: only the pages that are written to become resident
    watch_while_quiet();
    while (::read(changes_.get(), buffer.data(), buffer.size()) > 0) {
    }
    const ssize_t kept = std::ssize(last_bytes_);
    if (pread(file_.get(), buffer.data(), last_bytes_.size(), offset_ - kept) != kept ||
        last_bytes_ != std::string_view(buffer.data(), last_bytes_.size())) { // Someone wrote with > for >>.
        offset_ = freed_ = reserved_ = 0;
        unfinished_.clear();
        last_bytes_.clear();
    }
    const ssize_t got = std::max<ssize_t>(pread(file_.get(), buffer.data(), buffer.size(), offset_), 0);
    const Anchor arrival = anchor_now();
    offset_ += got;
    if (got > 0) {
        last_bytes_.assign(buffer.begin() + got - std::min(got, compared_bytes), buffer.begin() + got);
    }
    for (std::string_view text(buffer.data(), static_cast<std::size_t>(got)); !text.empty();) {
        const bool whole = contains(text, "\n");
        unfinished_.append(take_until(text, '\n').substr(0, longest_line_ - unfinished_.size()));
        if (whole) {
            if (!trim(unfinished_).empty()) {
                take(unfinished_, arrival);
            }
            unfinished_.clear();
        }
    }
    keep_room();
    const bool more = std::cmp_equal(got, buffer.size());
    look_at_ = got == 0 && watch_ >= 0 ? never : arrival.instant + (more ? Duration() : rest);
    return more;
}

void Tail::finish_lines(const Take& take) {
    if (!trim(unfinished_).empty()) {
        take(std::exchange(unfinished_, {}), anchor_now());
    }
}

} // namespace gpuscope
