#include "inputs/logs/lines.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "inputs/logs/notes.hpp"
#include "platform/iconv.hpp"

namespace gpuscope::logs {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct Packed {
    std::string_view magic;
    std::string_view why;
    std::string_view remedy;
};

constexpr std::size_t longest_magic = 4;
constexpr auto packed_forms = std::to_array<Packed>({
    {"\x1F\x8B", "it is compressed with gzip", "Unpack it first, with gunzip."},
    {"\x28\xB5\x2F\xFD", "it is compressed with zstd", "Unpack it first, with unzstd."},
    {"\xFD\x37zX", "it is compressed with xz", "Unpack it first, with unxz."},
    {"PK\x03\x04", "it is a zip archive or a workbook", "Unpack it, or save the sheet as CSV."},
});

/// Turns the no-break spaces of web pages and spreadsheets into plain ones, in place. Returns the new length.
std::size_t with_plain_spaces(char* text, std::size_t length) {
    const std::string_view line(text, length);
    if (line.find('\xC2') == std::string_view::npos && line.find('\xE2') == std::string_view::npos) {
        return length;
    }
    std::size_t kept = 0;
    for (std::size_t i = 0; i < length; ++i) {
        char c = text[i];
        for (const std::string_view space : {"\u00A0", "\u202F"}) {
            if (line.substr(i).starts_with(space)) {
                c = ' ';
                i += space.size() - 1;
                break;
            }
        }
        text[kept++] = c;
    }
    return kept;
}

} // namespace

Result<LineReader> LineReader::open(const std::string& path) {
    LineReader reader;
    reader.path_ = path;
    reader.file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!reader.file_.valid()) {
        return fail(formatted("Cannot open {}: {}.", path, error_text(errno)), "Check its name and permissions.");
    }
    RETURN_IF_FAILED(reader.choose_encoding());
    reader.decode();
    return reader;
}

Result<void> LineReader::choose_encoding() {
    while (bytes_.size() < longest_magic && !at_end_) {
        RETURN_IF_FAILED(read_more());
    }
    for (const Packed& form : packed_forms) {
        if (bytes_.starts_with(form.magic)) {
            return no_log(path_, form.why, form.remedy);
        }
    }
    if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if (reinterpret_cast<std::intptr_t>(converter) == -1) {
            return fail(formatted("{} is in UTF-16, which this system's C library cannot convert.", path_),
                        "Save it as UTF-8.");
        }
        converter_.reset(converter, iconv_close);
    }
    return {};
}

Result<void> LineReader::read_more() {
    const std::size_t held = bytes_.size();
    bytes_.resize(held + chunk_bytes);
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), bytes_.data() + held, chunk_bytes));
    if (count < 0) {
        return fail(formatted("Cannot read {}: {}.", path_, error_text(errno)), "Name a file that can be read.");
    }
    bytes_.resize(held + static_cast<std::size_t>(count));
    at_end_ = count == 0;
    return {};
}

void LineReader::decode() {
    text_.erase(0, std::exchange(position_, 0));
    if (!converter_) {
        text_ += bytes_;
        bytes_.clear();
        return;
    }
    char* in = bytes_.data();
    std::size_t in_left = bytes_.size();
    std::size_t out_left = 2 * in_left;
    text_.resize(text_.size() + out_left);
    char* out = text_.data() + text_.size() - out_left;
    // A character that the chunk's end divides is no error: it waits in `bytes_`.
    while (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) && errno == EILSEQ) {
        *out++ = '?';
        --out_left;
        in += 2;
        in_left -= 2;
    }
    text_.resize(text_.size() - out_left);
    bytes_.erase(0, bytes_.size() - in_left);
}

Result<bool> LineReader::next(Line& line) {
    while (true) {
        if (position_ < text_.size() && std::exchange(after_return_, false) && text_[position_] == '\n') {
            ++position_;
        }
        const std::size_t length = std::strcspn(text_.c_str() + position_, "\r\n");
        if (length > longest_line) {
            return no_log(path_, formatted("line {} is longer than the limit of {} bytes", number_ + 1, longest_line));
        }
        if (position_ + length < text_.size() || (at_end_ && length > 0)) {
            line = take(length);
            return true;
        }
        if (at_end_) {
            return false;
        }
        RETURN_IF_FAILED(read_more());
        decode();
    }
}

Line LineReader::take(std::size_t length) {
    const char end = text_[position_ + length];
    char* const start = text_.data() + position_;
    Line line{.text = {start, with_plain_spaces(start, length)}, .number = ++number_, .ended = end != '\0'};
    // A crash leaves a run of zeros where the file's last blocks should be.
    position_ =
        line.ended ? position_ + length + 1 : std::min(text_.find_first_not_of('\0', position_ + length), text_.size());
    after_return_ = end == '\r';
    // Not only the first line: files get joined.
    if (line.text.starts_with(byte_order_mark)) {
        line.text.remove_prefix(byte_order_mark.size());
    }
    return line;
}

} // namespace gpuscope::logs
