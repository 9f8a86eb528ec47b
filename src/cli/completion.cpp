// The shells' completions, written from the table of commands. Single quotes make one word for any of the three
// shells, if the text has no backslash before a quote or another backslash.

#include <algorithm>
#include <array>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/help.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "diagnosis/diagnosis.hpp"
#include "model/command_line.hpp"

namespace gpuscope::cli {
namespace {

using Commands = std::vector<Command>;

/// What a shell needs to know of an Option.
struct Entry {
    std::vector<std::string_view> names; ///< none for an argument
    std::string value;                   ///< empty for a flag
    std::string help;
    std::string choices; ///< with spaces between; if it takes files too, they are the demos
    bool is_list = false;
    bool takes_files = false;
    bool repeats = false; ///< an argument that may come many times
};

std::string choices_of(const Option& option) {
    constexpr std::string_view one_of = "One of ";
    std::string choices;
    if (contains(option.help, "demo:NAME")) {
        choices = join(demos(), " ", [](const Demo& demo) { return formatted("demo:{}", demo.name); });
    } else if (contains(option.value, "|") && option.value == lower_case(option.value)) { // and so not N|TIME
        choices = option.value;
        std::ranges::replace(choices, '|', ' ');
    } else if (option.help.starts_with(one_of)) {
        choices = option.help.substr(0, option.help.find_first_of(";.")).substr(one_of.size());
        std::erase(choices, ',');
    } else if (option.names == "--fail-on") {
        choices = formatted("{} {}", severity_id(Severity::warning), severity_id(Severity::critical));
        for (const std::string_view id : finding_ids()) {
            choices.append(" ").append(id);
        }
    }
    return choices;
}

Entry entry_of(const Option& option) {
    Entry entry{
        .value = option.value_is_optional() ? "" : option.value, .help = option.help, .choices = choices_of(option)};
    if (option.names.starts_with('-')) {
        entry.names = split(option.names, ',');
    } else if (option.value == "...") {
        entry.value = option.names;
    }
    constexpr auto paths = std::to_array<std::string_view>({"FILE", "OUT", "FOLDER", "DIR", "PATH"});
    entry.takes_files = std::ranges::any_of(paths, [&](auto path) { return entry.value.starts_with(path); });
    entry.is_list = entry.value == "LIST";
    entry.repeats = option.value.ends_with("...");
    return entry;
}

std::vector<Entry> entries_of(const Command& command, bool is_main) {
    std::vector<Entry> entries = transformed(command.options, entry_of);
    entries.push_back({.names = {"-h", "--help"}, .help = "Print the help"});
    if (is_main) {
        entries.push_back({.names = {"-V", "--version"}, .help = "Print the version"});
    }
    return entries;
}

/// With a backslash before each of `special`.
std::string escaped(std::string_view text, std::string_view special) {
    std::string result;
    for (const char each : text) {
        result.append(special.find(each) == std::string_view::npos ? 0 : 1, '\\').push_back(each);
    }
    return result;
}

// bash

constexpr std::string_view bash_logic = R"script(
_gpuscope() {
    local word=${COMP_WORDS[COMP_CWORD]} command='' first=1 option='' at
    local options='' arguments='' runs_command='' replaced=$2
    local -A values=()
    if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != -* ]]; then
        command=${COMP_WORDS[1]} first=2
    fi
    _gpuscope_table "$command"
    COMPREPLY=()

    # bash makes three words of --format=csv.
    for ((at = first; at < COMP_CWORD; at++)); do
        if [[ -n $option ]]; then
            [[ ${COMP_WORDS[at]} == = ]] || option=''
        elif [[ ${COMP_WORDS[at]} == -?* && -n ${values[${COMP_WORDS[at]}]+set} ]]; then
            option=${COMP_WORDS[at]}
        elif [[ -n $runs_command && (${COMP_WORDS[at]} == -- || ${COMP_WORDS[at]} != -*) ]]; then
            [[ ${COMP_WORDS[at]} != -- ]] || at=$((at + 1))
            _gpuscope_job "$at"
            return
        fi
    done
    if [[ -n $option ]]; then
        _gpuscope_offer "${values[$option]}" "${word#=}"
    elif [[ $word == -* ]]; then
        _gpuscope_offer "$options" "$word"
    elif [[ -n $runs_command ]]; then
        _gpuscope_job "$COMP_CWORD"
    elif [[ -n $command ]] || ((COMP_CWORD == 1)); then
        _gpuscope_offer "$arguments" "$word"
    fi
}

# _gpuscope_offer CHOICES WORD: the choices begin with a slash for files, and with a comma for a list.
_gpuscope_offer() {
    if [[ $1 == /* ]]; then
        compopt -o default
        # Offer the demos if no file matches. bash usually breaks demo:spin at the colon, and replaces only spin.
        local whole=${COMP_LINE:0:COMP_POINT}
        whole=${whole##* }
        if ! compgen -f -- "$whole" >/dev/null; then
            mapfile -t COMPREPLY < <(compgen -W "${1#/}" -- "$whole")
            COMPREPLY=("${COMPREPLY[@]#"${whole%"$replaced"}"}")
        fi
    elif [[ $1 == ,* ]]; then
        mapfile -t COMPREPLY < <(compgen -P "${2%"${2##*,}"}" -W "${1#,}" -- "${2##*,}")
    else
        mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
    fi
}

# _gpuscope_job INDEX: the job's command begins at that word.
_gpuscope_job() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
    else
        compopt -o default
    fi
}

complete -F _gpuscope gpuscope
)script";

std::string bash_case(std::string_view name, const std::vector<Entry>& entries, std::string arguments,
                      bool runs_command) {
    std::vector<std::string> options;
    std::vector<std::string> values;
    for (const Entry& entry : entries) {
        const std::string offer =
            std::string(entry.takes_files ? "/" : "") + (entry.is_list ? "," : "") + entry.choices;
        if (entry.names.empty()) {
            arguments = offer;
            continue;
        }
        options.emplace_back(entry.names.back());
        for (const std::string_view each : entry.names) {
            if (!entry.value.empty()) {
                values.push_back(formatted("[{}]={}", each, single_quoted(offer)));
            }
        }
    }
    return formatted("    {})\n        options={}\n        values=({})\n        arguments={}{}\n        ;;\n",
                     single_quoted(name), single_quoted(join(options, " ")), join(values, " "),
                     single_quoted(arguments), runs_command ? " runs_command=yes" : "");
}

std::string bash_script(const Command& main, const Commands& commands) {
    std::string cases;
    for (const Command& command : commands) {
        cases += bash_case(command.name, entries_of(command, false), "", command.rest != nullptr);
    }
    return formatted("# Written by `gpuscope completion bash`.\n\n"
                     "_gpuscope_table() {{\n    case $1 in\n{}{}    esac\n}}\n{}",
                     bash_case("", entries_of(main, true), join(commands, " ", &Command::name), false), cases,
                     bash_logic);
}

// zsh

std::string zsh_action(const Entry& entry) {
    if (entry.choices.empty()) {
        return entry.takes_files ? "_files" : " ";
    }
    if (entry.takes_files) {
        return formatted("{{_files || compadd {}}}", escaped(entry.choices, ":"));
    }
    return entry.is_list ? "_sequence compadd - " + entry.choices : formatted("({})", entry.choices);
}

/// A call of _arguments, without its line break.
std::string zsh_arguments(const std::vector<Entry>& entries, std::string_view switches) {
    std::string text = formatted("        _arguments {}", switches);
    const auto add = [&](const std::string& specification) {
        text += " \\\n            " + single_quoted(specification);
    };
    for (const Entry& entry : entries) {
        const std::string value =
            entry.value.empty() ? "" : formatted(":{}:{}", escaped(entry.value, ":"), zsh_action(entry));
        if (entry.names.empty()) {
            add((entry.repeats ? "*" : "") + value);
        }
        for (const std::string_view name : entry.names) {
            const std::string_view joint = name.starts_with("--") ? "=" : "+";
            add(formatted("{}{}{}[{}]{}", value.empty() ? formatted("({})", join(entry.names, " ")) : "*", name,
                          value.empty() ? "" : joint, escaped(entry.help, "[]:"), value));
        }
    }
    return text;
}

std::string zsh_script(const Command& main, const Commands& commands) {
    std::string text = "#compdef gpuscope\n# Written by `gpuscope completion zsh`.\n\n_gpuscope() {\n"
                       "    local -a subcommands=(\n";
    for (const Command& command : commands) {
        text += formatted("        {}\n", single_quoted(formatted("{}:{}", command.name, help_of(command).summary)));
    }
    text += formatted(R"script(    )
    if [[ $words[2] == -* ]]; then
{}
        return
    elif ((CURRENT == 2)); then
        _describe command subcommands
        return
    fi
    shift words
    ((CURRENT--))
    case $words[1] in
)script",
                      zsh_arguments(entries_of(main, true), "-s"));
    for (const Command& command : commands) {
        const bool runs_command = command.rest != nullptr;
        text +=
            formatted("    {})\n{}{}\n        ;;\n", command.name, zsh_arguments(entries_of(command, false), "-s -S"),
                      runs_command ? " \\\n            '(-)1:command:_command_names -e' '*::argument:_normal'" : "");
    }
    return text + R"script(    esac
}

# This file is either loaded from $fpath, or sourced.
if [[ $funcstack[1] == _gpuscope ]]; then
    _gpuscope "$@"
else
    compdef _gpuscope gpuscope
fi
)script";
}

// fish

constexpr std::string_view fish_logic = R"script(# Written by `gpuscope completion fish`.

# Whether that is the command; '' is none.
function __gpuscope_in
    set -l words (commandline -opc)
    string match -q -- '-*' "$words[2]"; and set words[2] ''
    test "$words[2]" = "$argv[1]"; and not contains -- -- $words
end

# Completes the job's command, which follows --.
function __gpuscope_job
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

complete -c gpuscope -f
complete -c gpuscope -n 'contains -- -- (commandline -opc)' -a '(__gpuscope_job)'
)script";

std::string fish_lines(std::string_view name, const std::vector<Entry>& entries) {
    std::string text = "\n";
    for (const Entry& entry : entries) {
        text += formatted("complete -c gpuscope -n \"__gpuscope_in '{}'\"", name);
        for (const std::string_view each : entry.names) {
            text.append(each.starts_with("--") ? " -l " : " -s ").append(each.substr(each.find_first_not_of('-')));
        }
        text += entry.names.empty() || entry.value.empty() ? "" : " -r";
        text += entry.takes_files ? " -F" : " -f";
        if (!entry.choices.empty()) {
            text += entry.is_list
                        ? formatted(" -a \"(__fish_complete_list , 'string split \\' \\' \\'{}\\'')\"", entry.choices)
                        : " -a " + single_quoted(entry.choices);
        }
        text += entry.names.empty() ? "\n" : formatted(" -d {}\n", single_quoted(entry.help));
    }
    return text;
}

std::string fish_script(const Command& main, const Commands& commands) {
    std::string text(fish_logic);
    for (const Command& command : commands) {
        text += formatted("complete -c gpuscope -n 'test (count (commandline -opc)) = 1' -a {} -d {}\n", command.name,
                          single_quoted(help_of(command).summary));
    }
    text += fish_lines("", entries_of(main, true));
    for (const Command& command : commands) {
        text += fish_lines(command.name, entries_of(command, false));
    }
    return text;
}

} // namespace

Command completion_command(const Command& main, const Commands& commands) {
    const auto script = std::make_shared<decltype(&bash_script)>();
    const auto choose = [script](const std::string& shell) -> Result<void> {
        if (shell != "bash" && shell != "zsh" && shell != "fish") {
            return fail(formatted("There is no completion for '{}'.", shell), "Give bash, zsh or fish.");
        }
        *script = shell == "bash" ? bash_script : shell == "zsh" ? zsh_script : fish_script;
        return {};
    };
    return {.name = "completion",
            .options = {{"SHELL", "SHELL", "One of bash, zsh, fish", choose, true}},
            .run = [script, &main, &commands] { return print((*script)(main, commands)); }};
}

} // namespace gpuscope::cli
