#include "record/marks/line.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/secrets.hpp"

namespace gpuscope::marks {
namespace {

constexpr std::array<std::string_view, 3> verbs{"step", "begin", "end"};
constexpr std::string_view pid_prefix = "pid:";

/// Without secrets, cut between characters, and with nothing that would end a field.
std::string field_of(std::string_view original) {
    // It is masked in the form in which it is kept, so that a secret cannot hide behind a tab or a NUL.
    std::string spaced(original);
    std::ranges::replace_if(spaced, [](char c) { return c == '\t' || c == '\n' || c == '\r' || c == '\0'; }, ' ');
    const std::string whole = masked_step(valid_utf8(spaced));
    std::string_view text = trim(whole);
    std::string field;
    while (!text.empty()) {
        const std::size_t size = field.size();
        append_utf8(field, take_code_point(text));
        if (field.size() > longest_name) {
            field.resize(size);
            break;
        }
    }
    return std::string(trim(field)); // The cut may have left a space at an end.
}

Instant time_of(std::string_view text, Anchor arrival) {
    std::string digits(trim(text));
    std::ranges::replace(digits, ',', '.'); // The shell's $EPOCHREALTIME follows the locale.
    const double seconds = parse_number<double>(digits).value_or(0);
    const bool past = seconds > 0 && seconds < to_seconds(arrival.unix_time);
    return past ? arrival.instant - (arrival.unix_time - from_seconds(seconds)) : arrival.instant;
}

} // namespace

std::optional<Mark> parse_line(std::string_view line, Anchor arrival) {
    Mark mark{.time = arrival.instant};
    std::string_view name = line;
    const std::string_view time = take_until(name, '\t');
    const std::string_view writer = take_until(name, '\t');
    if (const auto* const verb = std::ranges::find(verbs, trim(take_until(name, '\t'))); verb != verbs.end()) {
        mark = {time_of(time, arrival), field_of(writer), static_cast<MarkKind>(verb - verbs.begin())};
    } else {
        name = line;
        const std::string_view first = take_word(name);
        mark.kind = first == "--end" ? MarkKind::end : first == "--begin" ? MarkKind::begin : MarkKind::step;
        name = mark.kind == MarkKind::step ? line : name;
    }
    mark.name = field_of(name);
    return mark.name.empty() && mark.kind != MarkKind::end ? std::nullopt : std::optional(std::move(mark));
}

std::string line_of(MarkKind kind, std::string_view name, std::string_view writer, Duration unix_time) {
    return formatted("{}.{:06}\t{}\t{}\t{}\n", unix_time / 1s, unix_time % 1s / 1us, field_of(writer),
                     verbs.at(static_cast<std::size_t>(kind)), field_of(name));
}

std::string process_writer(int pid) {
    return std::string(pid_prefix) + std::to_string(pid);
}

std::optional<int> pid_of_writer(std::string_view writer) {
    return writer.starts_with(pid_prefix) ? parse_number<int>(writer.substr(pid_prefix.size())) : std::nullopt;
}

} // namespace gpuscope::marks
