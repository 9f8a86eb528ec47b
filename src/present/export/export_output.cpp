#include "present/export/export_output.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "present/wording/glyphs.hpp"

namespace gpuscope::exports {
namespace {

constexpr std::size_t piece_bytes = std::size_t{64} * 1024;
constexpr int reading_decimals = 3;
constexpr int microsecond_decimals = 6;

/// These reorder the text around them on a screen.
bool sets_direction(char32_t code) {
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

void append_csv_text(std::string& text, std::string_view value) {
    text += '"';
    for (bool begun = false; !value.empty();) {
        const char32_t code = take_glyph(value).code;
        // A spreadsheet takes such a cell for a formula, quoted or not.
        if (!begun && (code == U'=' || code == U'+' || code == U'-' || code == U'@')) {
            text += '\'';
        }
        begun = begun || code != U' ';
        text += code == U'"' ? "\"" : "";
        append_utf8(text, sets_direction(code) ? replacement : code);
    }
    text += '"';
}

void append_escape(std::string& text, char32_t code) {
    for (const char16_t unit : utf16_units(code)) {
        text += formatted("\\u{:04x}", static_cast<unsigned>(unit));
    }
}

void append_json_text(std::string& text, std::string_view value) {
    text += '"';
    while (!value.empty()) {
        const auto byte = static_cast<unsigned char>(value.front());
        if (byte >= 0x80) {
            append_escape(text, take_code_point(value));
            continue;
        }
        value.remove_prefix(1);
        if (byte < ' ' || byte > '~' || byte == '<') {
            append_escape(text, byte);
        } else {
            text += byte == '"' || byte == '\\' ? "\\" : "";
            text += static_cast<char>(byte);
        }
    }
    text += '"';
}

/// Whole numbers stay whole.
void append_number(std::string& text, double value, int decimals) {
    std::array<char, 330> digits; // for the largest double
    const char* const end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr;
    std::string_view written(digits.data(), end);
    written = written.substr(0, written.find_last_not_of('0') + 1);
    written.remove_suffix(written.ends_with('.') ? 1 : 0);
    text += written == "-0" ? "0" : written;
}

/// What CSV and JSON write alike. False for text and for unknown.
bool append_plain(std::string& text, const Field& value) {
    if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) {
        append_number(text, *real, reading_decimals);
    } else if (const auto* duration = std::get_if<Duration>(&value)) {
        append_number(text, to_seconds(*duration), microsecond_decimals);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
        text += *flag ? "true" : "false";
    } else {
        return false;
    }
    return true;
}

std::string_view text_of(const Field& value) {
    const auto* words = std::get_if<std::string_view>(&value);
    return words != nullptr ? *words : std::string_view();
}

} // namespace

Field field(Reading reading) {
    return reading.known() ? Field(reading.value()) : Field();
}

void append_csv(std::string& text, const Field& value) {
    if (!append_plain(text, value) && !text_of(value).empty()) {
        append_csv_text(text, text_of(value));
    }
}

void append_json(std::string& text, const Field& value) {
    if (!text_of(value).empty()) {
        append_json_text(text, text_of(value));
    } else if (!append_plain(text, value)) {
        text += "null";
    }
}

JsonObject& JsonObject::add(std::string_view key, const Field& value) {
    add_json(key, "");
    append_json(text_, value);
    return *this;
}

JsonObject& JsonObject::add_json(std::string_view key, std::string_view json) {
    text_ += text_.size() > 1 ? "," : "";
    append_json_text(text_, key);
    text_.append(":").append(json);
    return *this;
}

void Output::write(std::string_view text) {
    pending_ += text;
    if (pending_.size() >= piece_bytes) {
        result_ = flush();
    }
}

Result<void> Output::flush() {
    if (result_) {
        result_ = sink_(pending_);
    }
    pending_.clear();
    return result_;
}

Result<void> read_all(const Excerpt& excerpt, Output& output, const Recording::Visitor& visit) {
    constexpr int parts = 1000;
    const Duration part = std::max<Duration>((excerpt.end() - excerpt.start()) / parts, 1min);
    const Recording::Visitor visit_kept = [&](Sample sample) {
        std::erase_if(sample.gpus,
                      [&](const GpuSample& gpu) { return excerpt.gpus_left_out.contains(gpu.device.index); });
        visit(sample);
    };
    const Recording::Visitor& chosen = excerpt.gpus_left_out.empty() ? visit : visit_kept;
    Result<void> result = output.flush();
    for (Instant from = excerpt.start(); result && from <= excerpt.end(); from += part) {
        result = excerpt.recording.read(from, std::min(from + part - 1us, excerpt.end()), chosen).and_then([&] {
            return output.flush();
        });
    }
    return result;
}

} // namespace gpuscope::exports
