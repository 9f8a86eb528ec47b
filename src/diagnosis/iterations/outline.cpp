#include "diagnosis/iterations/outline.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpuscope::iterations {
namespace {

/// Without its indentation and its comment.
std::string_view code_of(std::string_view line) {
    line = trim(line);
    return line.starts_with('#') || line.starts_with("//")
               ? ""
               : trim(line.substr(0, std::min(line.find(" #"), line.find(" //"))));
}

std::string_view keyword_of(std::string_view code) {
    code.remove_prefix(code.starts_with("async ") ? code.find(' ') + 1 : 0);
    return code.substr(0, code.find_first_of(" (:{"));
}

bool opens_block(std::string_view code) {
    return code.ends_with(':') || code.ends_with('{') || is_one_of(keyword_of(code), "for while if elif with");
}

Block::Kind kind_of(std::string_view code) {
    using enum Block::Kind;
    const std::string_view keyword = keyword_of(code);
    if (is_one_of(keyword, "for while do repeat")) {
        return loop;
    }
    if (is_one_of(keyword, "if elif") && code.find_first_of("%<>=") != std::string_view::npos) {
        return now_and_then;
    }
    return contains(code, " for ") && contains(code, " in ") ? one_line_loop : plain;
}

} // namespace

std::vector<Block> blocks_around(std::span<const std::string_view> source, int line) {
    if (line < 1 || std::cmp_greater(line, source.size())) {
        return {};
    }
    const auto indent = [&](std::size_t at) { return source[at].find_first_not_of(" \t"); };
    auto inner = static_cast<std::size_t>(line - 1);
    // The condition of an `if` is tested in every turn.
    const Block::Kind own = kind_of(code_of(source[inner]));
    std::vector<Block> blocks{{line, own == Block::Kind::now_and_then ? Block::Kind::plain : own}};
    for (std::size_t at = inner; at-- > 0 && indent(inner) > 0;) {
        const std::string_view code = code_of(source[at]);
        if (code.empty() || code.starts_with(')') || indent(at) > indent(inner)) {
            continue;
        }
        if (indent(at) == indent(inner)) { // What follows `if step % 100: continue` is done now and then too.
            if (kind_of(code) == Block::Kind::now_and_then && contains(code, "%") &&
                is_one_of(keyword_of(code_of(source[at + 1])), "return continue")) {
                blocks.push_back({static_cast<int>(at + 1), Block::Kind::now_and_then});
            }
            continue;
        }
        if (keyword_of(code) == "def" || contains(code, "[&]") || contains(code, "function(")) {
            break;
        }
        if (!opens_block(code)) { // The statement began here.
            blocks.clear();
        }
        blocks.push_back({static_cast<int>(at + 1), kind_of(code)});
        inner = at;
    }
    std::ranges::reverse(blocks);
    return blocks;
}

} // namespace gpuscope::iterations
