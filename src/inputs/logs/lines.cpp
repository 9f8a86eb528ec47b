#include "inputs/logs/lines.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <boost/algorithm/string/replace.hpp>

#include "inputs/logs/notes.hpp"
#include "platform/iconv.hpp"

namespace gpuscope::logs {

Result<LineReader> LineReader::open(const std::string& path) {
    return InputFile::open(path).map([](InputFile file) {
        LineReader reader;
        reader.file_ = std::move(file);
        return reader;
    });
}

Result<void> LineReader::choose_encoding(std::string_view start) {
    if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\xFD\x37zX") || start.starts_with("PK\x03\x04")) {
        return no_log(file_.path(), "it is packed with zstd, xz or zip", "Unpack it, or save a workbook as CSV.");
    }
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if (reinterpret_cast<std::intptr_t>(converter) == -1) {
            return fail(formatted("This system cannot convert {} from UTF-16.", file_.path()), "Save it as UTF-8.");
        }
        converter_.reset(converter, iconv_close);
    }
    return {};
}

Result<void> LineReader::read_more() {
    text_.erase(0, std::exchange(position_, 0));
    if (converted_.empty()) {
        const std::size_t held = bytes_.size();
        bytes_.resize(held + longest_line);
        const auto count = file_.read(std::span(bytes_).subspan(held));
        RETURN_IF_FAILED(count);
        bytes_.resize(held + *count);
        is_cut_short_ = is_cut_short_ || file_.is_cut_short();
        RETURN_IF_FAILED(std::exchange(started_, true) ? Result<void>() : choose_encoding(bytes_));
        converter_ ? convert() : converted_.swap(bytes_);
        if (at_end_ = *count == 0; at_end_) {
            terminal_.finish(text_);
        }
    }
    converted_.erase(0, terminal_.take(converted_, text_));
    return {};
}

void LineReader::convert() {
    char* in = bytes_.data();
    std::size_t in_left = bytes_.size();
    std::size_t out_left = 2 * in_left;
    converted_.resize(out_left);
    char* out = converted_.data();
    // A character that the chunk's end divides is no error: it waits in `bytes_`.
    while (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) && errno == EILSEQ) {
        *out++ = '?';
        --out_left;
        in += 2;
        in_left -= 2;
    }
    converted_.resize(converted_.size() - out_left);
    bytes_.erase(0, bytes_.size() - in_left);
}

Result<bool> LineReader::next(Line& line) {
    std::size_t length = 0;
    while (true) {
        if (position_ < text_.size() && std::exchange(after_return_, false) && text_[position_] == '\n') {
            ++position_;
        }
        length = std::min(std::strcspn(text_.c_str() + position_, "\r\n"), longest_line + 1);
        if (position_ + length < text_.size() || (at_end_ && length > 0)) {
            break;
        }
        if (at_end_) {
            return false;
        }
        RETURN_IF_FAILED(read_more());
    }
    const char end = text_[position_ + length];
    line.text.assign(text_, position_, length);
    line.too_long = length > longest_line;
    line.number = line.too_long ? number_ + 1 : ++number_;
    line.ended = end != '\0' && !line.too_long;
    after_return_ = line.ended && end == '\r';
    // A crash leaves a run of zeros where the file's last blocks should be.
    position_ =
        line.ended ? position_ + length + 1 : std::min(text_.find_first_not_of('\0', position_ + length), text_.size());
    if (contains(line.text, "\xC2") || contains(line.text, "\xE2")) { // Web pages have no-break spaces.
        boost::replace_all(line.text, "\u00A0", " ");
        boost::replace_all(line.text, "\u202F", " ");
    }
    line.text.erase(0, line.text.starts_with("\uFEFF") ? 3 : 0); // Not only in the first line: files get joined.
    return true;
}

} // namespace gpuscope::logs
