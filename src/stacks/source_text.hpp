#pragma once

#include <optional>
#include <string>

#include "model/frame.hpp"
#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks {

/// A source file's bytes as UTF-8 with \n for each line's end, as Python takes them: by their byte order mark or their
/// `coding:` comment. None if they are no text.
std::optional<std::string> decoded_source(std::string_view bytes);

/// The text of a source file. All that it gives has its secrets masked.
class SourceText {
public:
    /// Masking takes time, so in a library's file only the lines that are asked for are looked at.
    SourceText(std::string text, Language language, bool is_own);

    /// Without its indentation. Empty if there is no such line.
    [[nodiscard]] std::string line(int number) const;
    /// On one line, and shortened if it is long. Empty if the place has no columns, or they do not fit the text.
    [[nodiscard]] std::string expression(const python::Place& place) const;
    /// Empty unless it is the user's own.
    [[nodiscard]] const std::string& whole() const { return whole_; }
    [[nodiscard]] std::size_t bytes() const { return text_.size() + whole_.size(); }

private:
    /// With secrets blanked. Empty if the text ends before the last.
    [[nodiscard]] std::string lines(int first, int last) const;

    std::string text_;
    Language language_;
    std::string whole_;
};

} // namespace gpuscope::stacks
