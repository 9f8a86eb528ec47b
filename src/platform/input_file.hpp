#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/failure.hpp"

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib calls it so

namespace gpuscope {

/// A user's file or pipe, read from start to end. If it is compressed with gzip, it is unpacked as it is read.
class InputFile {
public:
    static Result<InputFile> open(const std::string& path);

    /// Fills the buffer, unless the file ends first. Returns the number of bytes, which is 0 at the end.
    Result<std::size_t> read(std::span<char> buffer);
    /// Whether the compressed data stopped before its end, as when its writer was killed. Ask after each `read`.
    [[nodiscard]] bool is_cut_short() const;

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    std::shared_ptr<gzFile_s> file_;
};

} // namespace gpuscope
