#pragma once

#include <cstdint>
#include <string>

namespace gpuscope {

enum class Language : std::uint8_t { python, native, r };

/// One place in a program. Unknown text is empty. All text is untrusted bytes, with secrets masked.
struct Frame {
    Language language = Language::python;
    std::string function; ///< with its class, where that is known; demangled
    std::string file;     ///< as the program knows it; for a notebook, a name such as "Cell 3"
    int line = 0;         ///< 0 if it is unknown
    /// Of native code: the file name of its shared library. It is empty for the program's own executable.
    std::string library;
    /// The text of the line, without its indentation. Only the user's own frames and innermost frames have it.
    std::string code;
    /// The expression that an innermost frame was evaluating, such as `loss.item()`. Python knows it from 3.11 on.
    std::string expression;

    /// It is the user's code, and not that of a library, the interpreter or the system.
    [[nodiscard]] bool is_own() const;
    /// The module that a Python library's file is imported as, such as "sklearn.metrics._ranking". Otherwise empty.
    [[nodiscard]] std::string module() const;

    auto operator<=>(const Frame&) const = default;
};

} // namespace gpuscope
