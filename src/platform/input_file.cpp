#include "platform/input_file.hpp"

#include <cerrno>

#include <zlib.h>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope {

Result<InputFile> InputFile::open(const std::string& path) {
    gzFile file = gzopen(path.c_str(), "rbe");
    if (file == nullptr) {
        return fail(formatted("Cannot open {}: {}.", path, error_text(errno)), "Check its name and permissions.");
    }
    gzbuffer(file, 1U << 16U);
    InputFile input;
    input.path_ = path;
    input.file_.reset(file, gzclose);
    return input;
}

Result<std::size_t> InputFile::read(std::span<char> buffer) {
    const int count = gzread(file_.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
    if (count >= 0) {
        return static_cast<std::size_t>(count);
    }
    const int system_error = errno;
    int error = Z_OK;
    gzerror(file_.get(), &error);
    if (error == Z_ERRNO) {
        return fail(formatted("Cannot read {}: {}.", path_, error_text(system_error)), "Check that it is a file.");
    }
    return fail(formatted("{} is compressed with gzip, and is damaged.", path_),
                "Copy it again. `zcat` gives what can still be read of it.");
}

bool InputFile::is_cut_short() const {
    int error = Z_OK;
    gzerror(file_.get(), &error);
    return error == Z_BUF_ERROR;
}

} // namespace gpuscope
