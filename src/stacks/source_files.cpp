#include "stacks/source_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lists.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

constexpr off_t largest_source = off_t{1} << 20U;
constexpr std::size_t most_kept_bytes = std::size_t{4} << 20U;
/// A script may write a file and then become the program that runs it, and a file server has a clock of its own.
constexpr Duration start_margin = 2s;

/// `rsync -a` and `cp -p` keep a file's old time, but change its status. So does each new link to a library's file.
Duration written_at(const struct stat& status, const Frame& frame) {
    const auto time_of = [](timespec time) {
        return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000);
    };
    return std::max(time_of(status.st_mtim), frame.is_own() ? time_of(status.st_ctim) : Duration());
}

/// A process can name any file. Root must not copy one for it that its user could not read.
bool may_show(const struct stat& status, const Origin& origin) {
    const uid_t user = origin.user.value_or(geteuid());
    return user == geteuid() || user == status.st_uid || (status.st_mode & S_IROTH) != 0;
}

std::shared_ptr<const SourceText> read_source(const std::string& path, const struct stat& status, const Frame& frame) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
    const bool is_whole = file_id(file.get()) == FileId{status.st_dev, status.st_ino} &&
                          read(file.get(), bytes.data(), bytes.size()) == status.st_size;
    auto text = is_whole ? decoded_source(bytes) : std::nullopt;
    return text ? std::make_shared<const SourceText>(std::move(*text), frame.language, frame.is_own()) : nullptr;
}

} // namespace

std::shared_ptr<const SourceText> SourceFiles::find(const Origin& origin, const Frame& frame) {
    if (frame.file.empty() || frame.file.starts_with('<')) {
        return nullptr;
    }
    const std::string name = frame.file.starts_with('/') ? frame.file : origin.folder + "/" + frame.file;
    const std::string key = origin.root_id + name;
    std::unique_lock lock(mutex_);
    const std::optional<Version> kept = find_value(files_, key);
    lock.unlock();
    if (kept && kept->written <= origin.started + start_margin && origin.started <= kept->read) {
        return kept->text;
    }
    const std::string path = origin.root + name;
    Version version{.read = anchor_now().unix_time};
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > largest_source ||
        !may_show(status, origin) || written_at(status, frame) > origin.started + start_margin) {
        return nullptr;
    }
    version.written = written_at(status, frame);
    const bool is_same = kept && kept->written == version.written;
    version.text = is_same ? kept->text : read_source(path, status, frame);
    lock.lock();
    bytes_ += is_same ? 0 : key.size() + (version.text ? version.text->bytes() : 0);
    if (bytes_ > most_kept_bytes) {
        // The user's own files stay if they can, as they are the ones that get edited.
        std::erase_if(files_, [](const auto& file) { return !file.second.text || file.second.text->whole().empty(); });
        bytes_ = 0;
        for (const auto& [other, own] : files_) {
            bytes_ += other.size() + own.text->bytes();
        }
        if (bytes_ > most_kept_bytes / 2) {
            files_.clear();
            bytes_ = 0;
        }
    }
    return (files_[key] = version).text;
}

} // namespace gpuscope::stacks
