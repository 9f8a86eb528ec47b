#include "stacks/error_text.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace gpuscope::stacks {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::string_view traceback_head = "Traceback (most recent call last):";
/// Of a message in a log, where nothing says at which line it ends.
constexpr std::ptrdiff_t most_message_lines = 6;
/// What a dying program prints after its error: hints, warnings of its exit handlers, and a native stack.
constexpr std::size_t most_lines_after_exception = 60;
constexpr std::size_t most_lines_after_plain_error = 3;

std::size_t indentation(std::string_view line) {
    return line.find_first_not_of(' ');
}

/// What follows `before`, up to `after`. Empty without `before`.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
    const std::size_t start = text.find(before);
    text.remove_prefix(start == std::string_view::npos ? text.size() : start + before.size());
    return text.substr(0, after.empty() ? text.size() : text.find(after));
}

/// The last of the last `most` lines that passes the test, with all after it.
Lines from_last(Lines lines, std::size_t most, const auto& test) {
    const auto last = lines.last(std::min(most, lines.size())) | std::views::reverse;
    const auto found = std::ranges::find_if(last, test);
    return found == last.end() ? Lines() : lines.last(static_cast<std::size_t>(found - last.begin()) + 1);
}

/// The last one among the lines. Its message has the rest of them, up to an empty one.
std::optional<python::Error> last_traceback(Lines lines, std::size_t most_lines_after) {
    lines = from_last(lines, lines.size(), [](std::string_view line) { return contains(line, traceback_head); });
    python::Error error;
    std::size_t depth = 0;
    for (auto line = lines.begin(); line != lines.end(); ++line) {
        if (const std::string_view text = trim(*line); text.starts_with("File \"")) {
            depth = indentation(*line);
            error.places.push_back(std::make_shared<const python::Place>(
                python::Place{.function = std::string(between(text, ", in ", "")),
                              .file = std::string(between(text, "\"", "\", line ")),
                              .line = parse_number<int>(between(text, "\", line ", ",")).value_or(0)}));
        } else if (indentation(*line) < depth) {
            std::string_view message = text;
            error.type = take_until(message, ':');
            const auto limit = line + std::min(most_message_lines, lines.end() - line);
            const Lines more(line + 1, std::find_if(line, limit, [](auto each) { return trim(each).empty(); }));
            error.message = trim(formatted("{}\n{}", message, join(more, "\n")));
            const bool is_last = std::cmp_less_equal(lines.end() - line, most_lines_after);
            return is_last && !contains(error.type, " ") ? std::optional(error) : std::nullopt;
        }
    }
    return std::nullopt;
}

/// As GCC's library prints an exception that nothing caught.
std::optional<python::Error> last_cpp_exception(Lines lines) {
    constexpr std::string_view head = "terminate called after throwing an instance of '";
    lines = from_last(lines, most_lines_after_exception, [&](std::string_view line) { return contains(line, head); });
    if (lines.empty()) {
        return std::nullopt;
    }
    return python::Error{std::string(between(lines.front(), head, "'")),
                         std::string(trim(between(lines.size() > 1 ? lines[1] : "", "what():", "")))};
}

std::optional<python::Error> last_plain_error(Lines lines) {
    lines = from_last(lines, most_lines_after_plain_error, [](std::string_view line) {
        const std::string text = lower_case(line);
        return !contains(text, "warn") && !line.starts_with("gpuscope") &&
               std::ranges::any_of(
                   std::array{"error:", "error in ", "cuda error", "fatal", "out of memory", "assertion"},
                   [&](std::string_view word) { return contains(text, word); });
    });
    return lines.empty() ? std::nullopt : std::optional(python::Error{.message = std::string(trim(lines.front()))});
}

} // namespace

python::Error with_workers_frames(python::Error error) {
    const bool is_quoted = contains(error.message, traceback_head);
    const std::vector<std::string_view> lines = split(is_quoted ? error.message : error.cause, '\n');
    if (const auto inner = last_traceback(lines, lines.size())) {
        error.places.insert(error.places.end(), inner->places.begin(), inner->places.end());
        if (is_quoted) {
            // Its first words say whose error it was, as in "Caught KeyError in DataLoader worker process 0."
            const auto whose = std::ranges::find_if(
                lines, [](std::string_view line) { return std::ranges::count(line, ' ') > 0 || line.ends_with(':'); });
            const bool is_named = whose != lines.end() && !contains(*whose, traceback_head);
            error.message =
                formatted("{}{}: {}", is_named ? formatted("{}\n", trim(*whose)) : "", inner->type, inner->message);
        }
    }
    return error;
}

std::optional<python::Error> last_error_in(std::string_view log, std::optional<int> rank, bool has_aborted) {
    std::vector<std::string_view> lines;
    for (std::string_view line : split(trim(log), '\n')) {
        // PyTorch puts "[rank1]: " before each line of a traceback.
        const auto owner = line.starts_with("[rank") ? parse_number<int>(between(line, "[rank", "]:")) : std::nullopt;
        if (!owner) {
            lines.push_back(line);
        } else if (owner == rank.value_or(*owner)) {
            take_until(line, ':');
            lines.push_back(line.substr(line.starts_with(' ') ? 1 : 0));
        }
    }
    const auto error = has_aborted ? last_cpp_exception(lines) : last_traceback(lines, most_lines_after_exception);
    return error ? error : last_plain_error(lines);
}

} // namespace gpuscope::stacks
