// The man page, written from the table of commands.

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"

namespace gpuscope::cli {
namespace {

constexpr std::string_view description = R"(.SH DESCRIPTION
Without a command,
.B gpuscope
is a live monitor of NVIDIA GPUs and their processes, in which
.B ?
lists the keys.
Its commands record any job step by step, and say why it is slow and what to change.
It needs no root, no CUDA toolkit and no change to the job, and it never changes a GPU's settings.
.PP
A command's options go after its name.
A
.I TIME
is written as 200ms, 90s or 1h, and a
.I LIST
with commas.
)";

constexpr std::string_view last_sections = R"(.SH EXIT STATUS
.TP
0
Success, also when some GPUs are lost or stale.
.TP
1
A failure.
One line on standard error names its cause and remedy.
.TP
2
Wrong usage.
.TP
3
The condition of a
.B \-\-fail\-*
option holds.
.PP
.B gpuscope run
exits as its command did.
.SH ENVIRONMENT
.TP
.B GPUSCOPE_MARKS
Set by
.B gpuscope run
for the job.
A line that is appended to this file names a step.
.TP
.B GPUSCOPE_TOKEN
The token that
.B gpuscope serve
asks for.
.TP
.B GPUSCOPE_NO_PERF
If set,
.BR perf_event_open (2)
is never called.
.TP
.B CUDA_VISIBLE_DEVICES
The GPUs of
.BR \-\-visible ,
and those of a recorded job.
.TP
.B NO_COLOR
If set, there is no colour.
.SH EXAMPLES
Record a job, and write its report for a browser:
.PP
.RS
.EX
gpuscope run \-o job.gpuscope \-\- python train.py
gpuscope report job.gpuscope \-\-html job.html
.EE
.RE
.PP
Start a job on two free GPUs:
.PP
.RS
.EX
gpus=$(gpuscope pick \-\-count 2) &&
    CUDA_VISIBLE_DEVICES=$gpus python train.py
.EE
.RE
.SH SEE ALSO
.BR nvidia\-smi (1)
.PP
The whole manual is in
.IR share/doc/gpuscope ,
beside the
.I bin
that holds the program.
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

std::string bold(std::string_view text) {
    return formatted("\\fB{}\\fR", roff(text));
}

std::string italic(std::string_view text) {
    return formatted("\\fI{}\\fR", roff(text));
}

std::string label(const Option& option) {
    if (!option.names.starts_with('-')) {
        return italic(option.names) + (option.value.ends_with("...") ? "..." : "");
    }
    return join(split(option.names, ','), ", ", bold) +
           (option.value.empty() ? "" : (option.value_is_optional() ? "" : " ") + italic(option.value));
}

std::string synopsis(const std::string& words, const Command& command) {
    std::string rest;
    bool has_options = false;
    for (const Option& option : command.options) {
        if (!option.names.starts_with('-')) {
            rest += option.required ? " " + label(option) : formatted(" [{}]", label(option));
        } else if (option.required) {
            rest += formatted(" {} {}", bold(split(option.names, ',').front()), italic(option.value));
        } else {
            has_options = true;
        }
    }
    return formatted("{}{}{}{}\n.br\n", bold(words), has_options ? " [\\fIOPTIONS\\fR]" : "", rest,
                     command.rest != nullptr ? R"( \fB\-\-\fR \fICOMMAND\fR...)" : "");
}

std::string option_list(const std::vector<Option>& options) {
    return join(options, "",
                [](const Option& each) { return formatted(".TP\n{}\n{}.\n", label(each), roff(each.help)); });
}

std::string manual(const Command& main, const std::vector<Command>& commands) {
    std::string text = formatted(".\\\" Written by `gpuscope manual`.\n"
                                 ".TH GPUSCOPE 1 \"\" \"gpuscope {}\" \"User Commands\"\n.nh\n.ad l\n"
                                 ".SH NAME\ngpuscope \\- watch NVIDIA GPUs, record a job, and say why it is slow\n"
                                 ".SH SYNOPSIS\n{}",
                                 version(), synopsis(main.name, main));
    for (const Command& command : commands) {
        text += synopsis(main.name + " " + command.name, command);
    }
    text += formatted(
        "{}.SH OPTIONS\n{}{}.SH COMMANDS\n", description, option_list(main.options),
        option_list({{"-h,--help", "", "Print the help. After a command's name, print the help of that command"},
                     {"-V,--version", "", "Print the version"}}));
    for (const Command& command : commands) {
        text += formatted(".SS {} {}\n{}.\n{}", main.name, roff(command.name), roff(command.summary),
                          option_list(command.options));
    }
    return text + std::string(last_sections);
}

} // namespace

Command manual_command(const Command& main, const std::vector<Command>& commands) {
    return {.name = "manual",
            .summary = "Print the man page. To read it, run `gpuscope manual | man -l -`",
            .run = [&main, &commands] { return print(manual(main, commands)); }};
}

} // namespace gpuscope::cli
