#include "store/relocator.hpp"

#include <filesystem>

#include <sys/resource.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/environment.hpp"

namespace gpuscope::store {
namespace {

namespace fs = std::filesystem;

std::string working_folder() {
    std::error_code removed;
    return fs::current_path(removed);
}

/// `ulimit -f` holds in every folder.
bool is_at_size_limit(const std::string& path) {
    constexpr std::uintmax_t largest_commit = std::uintmax_t{64} << 20U;
    std::error_code gone;
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && fs::file_size(path, gone) + largest_commit > limit.rlim_cur;
}

void remove_recording(const std::string& path) {
    unlink(path.c_str());
    unlink((path + "-journal").c_str());
}

} // namespace

std::vector<std::string> spare_paths(const std::string& path) {
    const std::string name(base_name(path));
    std::vector<std::string> paths;
    for (const std::string& folder :
         {working_folder(), environment_variable("HOME").value_or(""), environment_variable("TMPDIR").value_or(""),
          std::string("/var/tmp"), std::string("/tmp"), std::string("/dev/shm")}) {
        const auto is_there = [&](const std::string& other) {
            return same_file(folder, fs::path(other).parent_path() / ".");
        };
        if (is_folder(folder) && !is_there(path) && std::ranges::none_of(paths, is_there)) {
            paths.push_back(fs::path(folder) / name);
        }
    }
    return paths;
}

void leave_link(const std::string& path, const std::string& spare) {
    std::error_code ignored;
    fs::create_symlink(fs::absolute(spare, ignored), path, ignored);
}

Relocator::Relocator(Writer& writer)
    : writer_(writer), original_path_(fs::path(working_folder()) / writer.path()),
      spares_(spare_paths(original_path_)) {}

bool Relocator::copy_to_spare() {
    bool copied = false;
    while (!copied && !spares_.empty()) {
        copied = writer_.copy_to(spares_.front());
        spares_.erase(spares_.begin());
    }
    return copied;
}

void Relocator::move_back() {
    const std::string before = writer_.path();
    std::error_code ignored;
    fs::create_directories(fs::path(original_path_).parent_path(), ignored);
    if (writer_.copy_to(original_path_)) {
        remove_recording(before);
        moves_.push_back(formatted("The recording is back in {}.", writer_.path()));
    }
}

bool Relocator::restore_if_gone(bool last) {
    if (writer_.is_gone()) {
        const std::string before = writer_.path();
        should_move_back_ = false;
        if (!writer_.copy_to(before) && !writer_.follow_rename()) {
            spares_ = spare_paths(original_path_);
            if (!copy_to_spare()) {
                return false;
            }
            should_move_back_ = true;
        }
        moves_.push_back(
            formatted("{} was moved or removed while it was being recorded. The whole recording continues in {}.",
                      before, writer_.path()));
    }
    if (last && std::exchange(should_move_back_, false)) {
        move_back();
    }
    return true;
}

bool Relocator::move_away(const std::string& cause) {
    const std::string before = writer_.path();
    if (is_at_size_limit(before) || !copy_to_spare()) {
        return false;
    }
    remove_recording(before);
    if (!read_link(original_path_).empty()) {
        unlink(original_path_.c_str());
    }
    leave_link(original_path_, writer_.path());
    moves_.push_back(
        formatted("{} cannot be written: {}. The whole recording continues in {}.", before, cause, writer_.path()));
    return true;
}

} // namespace gpuscope::store
