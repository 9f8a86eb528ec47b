// The man page, written from the table of commands.

#include <algorithm>
#include <locale>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/help.hpp"
#include "cli/output.hpp"

namespace gpuscope::cli {
namespace {

constexpr std::string_view see_also = R"(.SH SEE ALSO
.BR nvidia\-smi (1)
.PP
The guides and the reference are in
.IR share/doc/gpuscope ,
beside the
.I bin
folder that holds the program.
)";

/// As text of roff's, in which nothing is a request and `code` is bold.
std::string roff(std::string_view text) {
    constexpr auto escapes =
        std::to_array<std::pair<char, std::string_view>>({{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}});
    std::string result = text.starts_with('.') ? "\\&" : "";
    bool in_code = false;
    for (const char& each : text) {
        if (each == '`') {
            in_code = !in_code;
            result += in_code ? "\\fB" : "\\fR";
        } else {
            result += look_up(escapes, each).value_or(std::string_view(&each, 1));
        }
    }
    return result;
}

std::string roff_lines(std::string_view text) {
    // .EE turns hyphenation back on, which would break the names of options.
    return formatted(".EX\n{}\n.EE\n.nh\n", join(split(text, '\n'), "\n", roff));
}

std::string roff_paragraphs(std::string_view text) {
    return join(split(text, '\n'), "", [](std::string_view each) { return formatted(".PP\n{}\n", roff(each)); });
}

std::string roff_rows(const HelpList& list) {
    return join(list.rows, "", [](const HelpRow& row) {
        return formatted(".TP\n\\fB{}\\fR\n{}.\n", roff(row.term), roff(row.meaning));
    });
}

std::string roff_command(const Command& command) {
    const Help& help = help_of(command);
    std::string text = formatted(".SS gpuscope {}\n{}{}.PP\n.I Examples\n.PP\n{}", command.name, roff_lines(help.usage),
                                 roff_paragraphs(help.description), roff_lines(help.examples));
    for (const HelpList& list : help_lists(command)) {
        text += formatted(".PP\n.I {}\n{}", list.title, roff_rows(list));
    }
    return text;
}

std::string manual(const Command& main, const std::vector<Command>& commands) {
    const Help& help = help_of(main);
    std::string text = formatted(".\\\" Written by `gpuscope manual`.\n"
                                 ".TH GPUSCOPE 1 \"\" \"gpuscope {}\" \"User Commands\"\n.nh\n.ad l\n"
                                 ".SH NAME\ngpuscope \\- watch GPUs, record a job, and say why it is slow\n"
                                 ".SH SYNOPSIS\n{}.SH DESCRIPTION\n{}.\n{}.SH EXAMPLES\n{}",
                                 version(), roff_lines(help.usage), roff(help.summary),
                                 roff_paragraphs(help.description), roff_lines(help.examples));
    for (HelpList& list : help_lists(main)) {
        std::ranges::transform(list.title, list.title.begin(),
                               [](char each) { return std::toupper(each, std::locale::classic()); });
        text += formatted(".SH {}\n{}", list.title, roff_rows(list));
    }
    return formatted("{}.SH COMMANDS\n{}{}", text, join(commands, "", roff_command), see_also);
}

} // namespace

Command manual_command(const Command& main, const std::vector<Command>& commands) {
    return {.name = "manual", .run = [&main, &commands] { return print(manual(main, commands)); }};
}

} // namespace gpuscope::cli
