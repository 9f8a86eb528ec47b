#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/failure.hpp"
#include "platform/file.hpp"

namespace gpuscope {

/// What to do if a file's name is taken.
enum class IfExists : std::uint8_t { refuse, replace, next_free };

/// A private file that gets its name only once it is whole. Unless it is published, it is removed.
class Draft {
public:
    /// In the folder of `path`. With `IfExists::refuse` a taken name fails at once, before any work is done.
    static Result<Draft> create(const std::string& path, IfExists if_exists);
    Draft(Draft&& other) noexcept
        : path_(std::move(other.path_)), if_exists_(other.if_exists_), temporary_(std::exchange(other.temporary_, {})),
          file_(std::move(other.file_)) {}
    ~Draft();

    [[nodiscard]] int fd() const { return file_.get(); }
    [[nodiscard]] const std::string& temporary_path() const { return temporary_; }
    /// Gives the name that it got. After job.gpuscope, the next free one is job-2.gpuscope.
    Result<std::string> publish();

private:
    Draft(std::string path, IfExists if_exists, std::string temporary, Descriptor file)
        : path_(std::move(path)), if_exists_(if_exists), temporary_(std::move(temporary)), file_(std::move(file)) {}

    /// Returns 0, or the errno.
    [[nodiscard]] int claim(const std::string& name) const;

    std::string path_;
    IfExists if_exists_;
    std::string temporary_;
    Descriptor file_;
};

/// The failure of a write to `path`.
tl::unexpected<Failure> write_failure(std::string_view path, std::string_view cause,
                                      std::string remedy = "Free some disk space, or choose another place.");
/// `path` with `infix` before its ending.
std::string with_infix(const std::string& path, const std::string& infix);
/// A name in the folder for temporary files.
std::string temporary_name(const std::string& name);

} // namespace gpuscope
