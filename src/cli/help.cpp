#include "cli/help.hpp"

#include <algorithm>

#include <unistd.h>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "platform/environment.hpp"

namespace gpuscope::cli {
namespace {

/// Help that is piped is still read by a person, so it is wrapped too.
TextLines help_lines() {
    return TextLines(std::min(terminal_columns(STDOUT_FILENO).value_or(80), 100));
}

void add_row(std::vector<HelpList>& lists, std::string_view title, HelpRow row) {
    auto list = std::ranges::find(lists, title, &HelpList::title);
    if (list == lists.end()) {
        list = lists.insert(list, {std::string(title), {}});
    }
    list->rows.push_back(std::move(row));
}

std::string term_of(const Option& option) {
    if (!option.names.starts_with('-')) {
        return option.names + (option.value.ends_with("...") ? "..." : "");
    }
    return join(split(option.names, ','), ", ") + (option.value.empty() || option.value_is_joined() ? "" : " ") +
           option.value;
}

void write_as_typed(TextLines& out, const char* title, std::string_view text) {
    out.heading(title);
    for (const std::string_view line : split(text, '\n')) {
        out.add({{formatted("  {}", line), line.starts_with('#') ? Tone::muted : Tone::plain}});
    }
}

void write_description(TextLines& out, const Help& help) {
    for (const std::string_view paragraph : split(help.description, '\n')) {
        out.add();
        out.paragraph({std::string(paragraph)});
    }
}

/// A term that is longer than `width` gets a line of its own.
void write_lists(TextLines& out, const std::vector<HelpList>& lists, int width) {
    for (const HelpList& list : lists) {
        out.heading(list.title + ":");
        const int own_width = list.title == "Exit status" ? 5 : width;
        for (const HelpRow& row : list.rows) {
            const bool fits = std::ssize(row.term) <= own_width;
            if (!fits) {
                out.add({{"  " + row.term, Tone::accent}});
            }
            out.paragraph({row.meaning}, {{"  " + padded(fits ? row.term : "", own_width + 2), Tone::accent}});
        }
    }
}

constexpr int option_width = 20;
constexpr int command_width = 10;

} // namespace

std::vector<HelpList> help_lists(const Command& command) {
    std::vector<HelpList> lists{{"Arguments", {}}, {"Options", {}}};
    for (const Option& option : command.options) {
        add_row(lists, option.names.starts_with('-') ? option.group : "Arguments", {term_of(option), option.help});
    }
    add_row(lists, "Options", {"-h, --help", "Print the help"});
    if (command.name == "gpuscope") {
        add_row(lists, "Options", {"-V, --version", "Print the version"});
    }
    lists.push_back({"Exit status", help_of(command).statuses});
    lists.push_back({"Environment", help_of(command).variables});
    std::erase_if(lists, [](const HelpList& list) { return list.rows.empty(); });
    return lists;
}

Result<int> print_overview(const Command& main, const std::vector<Command>& commands) {
    const Help& help = help_of(main);
    TextLines out = help_lines();
    out.paragraph({formatted("{}.", help.summary)});
    write_as_typed(out, "Start here:", help.examples);
    std::vector<HelpList> groups;
    for (const Command& command : commands) {
        add_row(groups, help_of(command).group, {command.name, std::string(help_of(command).summary)});
    }
    write_lists(out, groups, command_width);
    write_as_typed(out, "Usage:", help.usage);
    write_description(out, help);
    write_lists(out, help_lists(main), option_width);
    return print(out);
}

Result<int> print_help(const Command& command) {
    const Help& help = help_of(command);
    TextLines out = help_lines();
    write_as_typed(out, "Usage:", help.usage);
    write_description(out, help);
    write_as_typed(out, "Examples:", help.examples);
    write_lists(out, help_lists(command), option_width);
    return print(out);
}

} // namespace gpuscope::cli
