#include "model/outline.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpuscope::outline {
namespace {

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

bool reads_a_clock(std::string_view code) {
    const std::string text = lower_case(code);
    return std::ranges::any_of(split("time() time_ns() timer() perf_counter monotonic now() elapsed deadline", ' '),
                               [&](std::string_view clock) { return contains(text, clock); });
}

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

/// Whether a statement may give the variable a value.
bool assigns(std::string_view statement, std::string_view variable) {
    const bool is_for = keyword_of(statement) == "for";
    const std::size_t end = is_for ? statement.find(" in ") : statement.find_first_of("=([");
    if (end == std::string_view::npos ||
        (!is_for && (statement[end] != '=' || statement.ends_with(',') || opens_block(statement)))) {
        return false;
    }
    for (std::string_view targets = statement.substr(0, end); !targets.empty();) {
        const std::string_view name = targets.substr(0, targets.find_first_not_of(name_letters));
        if (name == variable) {
            return true;
        }
        targets.remove_prefix(std::max<std::size_t>(name.size(), 1));
    }
    return false;
}

/// Of `step += 1` or `step = step + 1`.
std::optional<Counter> increment_in(std::string_view statement) {
    const std::string_view variable = statement.substr(0, statement.find_first_not_of(name_letters));
    std::string_view rest = trim(statement.substr(variable.size()));
    const std::string long_form = formatted("= {} +", variable);
    const std::size_t skipped = rest.starts_with("+=") ? 2 : (rest.starts_with(long_form) ? long_form.size() : 0);
    rest = trim(rest.substr(skipped));
    constexpr std::size_t longest = 200;
    return skipped > 0 && statement.size() <= longest && !variable.empty() && !rest.empty() &&
                   rest.find_first_not_of(name_letters) == std::string_view::npos
               ? std::optional(Counter{variable, rest})
               : std::nullopt;
}

} // namespace

std::string_view code_of(std::string_view line) {
    line = trim(line);
    char quote = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (quote == 0 && (line[at] == '#' || line.substr(at).starts_with("//"))) {
            // Within a statement, two slashes are Python's division.
            const std::string_view before = trim(line.substr(0, at));
            if (line[at] == '#' || before.empty() || contains(";{}", before.substr(before.size() - 1))) {
                return before;
            }
        }
        if (line[at] == '"' || line[at] == '\'') {
            quote = quote == 0 ? line[at] : quote == line[at] ? '\0' : quote;
        }
    }
    return line;
}

std::span<const std::string_view> body_of(std::span<const std::string_view> source, int line) {
    const auto rest = source.subspan(static_cast<std::size_t>(line));
    const std::size_t indent = source[static_cast<std::size_t>(line - 1)].find_first_not_of(" \t");
    return {rest.begin(), std::ranges::find_if(rest, [&](std::string_view each) {
                return each.find_first_not_of(" \t") <= indent && !code_of(each).empty() &&
                       !code_of(each).starts_with(')');
            })};
}

int function_around(std::span<const std::string_view> source, int block) {
    const auto indent = [&](int line) { return source[static_cast<std::size_t>(line - 1)].find_first_not_of(" \t"); };
    for (int line = block - 1; line > 0 && indent(block) > 0; --line) {
        if (const std::string_view code = code_of(source[static_cast<std::size_t>(line - 1)]);
            indent(line) < indent(block) && !code.empty() && !code.starts_with(')')) {
            return line;
        }
    }
    return 0;
}

bool ends_by_the_clock(std::span<const std::string_view> source, int loop) {
    const auto body = body_of(source, loop);
    for (std::size_t at = 0; at < body.size(); ++at) {
        const std::string_view code = code_of(body[at]);
        const auto leaves = [](std::string_view line) { return contains(line, "break") || contains(line, "return"); };
        if (keyword_of(code) == "if" && reads_a_clock(code) &&
            (leaves(code) || std::ranges::any_of(body_of(source, loop + 1 + static_cast<int>(at)), leaves))) {
            return true;
        }
    }
    return reads_a_clock(code_of(source[static_cast<std::size_t>(loop - 1)]));
}

std::optional<Counter> counter_of(std::span<const std::string_view> source, int loop) {
    constexpr std::size_t longest_body = 2000;
    constexpr int most_tries = 16;
    const auto body = body_of(source, loop);
    const std::string_view head = code_of(source[static_cast<std::size_t>(loop - 1)]);
    const auto assignments = [&](std::string_view variable) {
        std::ptrdiff_t count = 0;
        for (const std::string_view line : body) {
            count += std::ranges::count_if(split(code_of(line), ';'),
                                           [&](std::string_view each) { return assigns(trim(each), variable); });
        }
        return count;
    };
    const auto is_in_each_turn = [&](int line) {
        const std::vector<Block> blocks = blocks_around(source, line);
        return blocks.front().line <= loop && std::ranges::all_of(blocks, [&](const Block& block) {
                   return block.line <= loop || (block.line == line && block.kind == Block::Kind::plain) ||
                          is_one_of(keyword_of(code_of(source[static_cast<std::size_t>(block.line - 1)])),
                                    "with try finally");
               });
    };
    std::optional<Counter> found;
    int tries = 0;
    for (std::size_t at = 0; at < body.size() && body.size() <= longest_body; ++at) {
        const std::string_view code = code_of(body[at]);
        for (const std::string_view statement : split(is_one_of(keyword_of(code), "if elif else") ? "" : code, ';')) {
            const auto counter = increment_in(trim(statement));
            if (counter && ++tries <= most_tries && is_in_each_turn(loop + 1 + static_cast<int>(at)) &&
                assignments(counter->variable) == 1 && assignments(counter->stride) == 0 &&
                !assigns(head, counter->variable) && !assigns(head, counter->stride)) {
                found = !found || (found->stride != "1" && counter->stride == "1") ? counter : found;
            }
        }
    }
    return found;
}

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

} // namespace gpuscope::outline
