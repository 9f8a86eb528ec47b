#pragma once

#include <string>
#include <vector>

#include "inputs/logs/layout.hpp"
#include "inputs/logs/lines.hpp"
#include "inputs/logs/log.hpp"
#include "inputs/logs/notes.hpp"

namespace gpuscope::logs {

/// How far into a file its header is looked for.
inline constexpr std::size_t most_opening_lines = 200;

/// A file's first lines, kept because a pipe cannot be read twice, and what they say of its columns.
struct Opening {
    struct HeldLine {
        std::string text;
        std::int64_t number = 0;
        bool ended = true;
    };

    std::vector<HeldLine> lines;
    std::optional<Layout> layout;  ///< unset for an empty file
    bool ends_with_header = false; ///< which `layout` comes from
};

/// Reads up to the first header. Without one, the layout comes from --columns, or from a row that leaves no doubt.
Result<Opening> read_opening(LineReader& reader, const Options& options, Notes& notes);

/// A header's layout, with the names of --columns instead if there are as many of them.
std::optional<Layout> header_layout(std::string_view line, const Options& options);

tl::unexpected<Failure> too_many_columns(Place place);

} // namespace gpuscope::logs
