#include <span>

#include <CLI/CLI.hpp>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/help.hpp"
#include "cli/output.hpp"

namespace gpuscope::cli {
namespace {

void declare(CLI::App& app, const Command& command) {
    for (const Option& option : command.options) {
        const auto set = [&option](const std::string& value) {
            if (const auto result = option.set(value); !result) {
                throw CLI::ValidationError(std::string(split(option.names, ',').back()), result.error().message());
            }
        };
        if (option.value.empty()) {
            app.add_flag_callback(option.names, [set] { set(""); }, option.help);
        } else if (option.value_is_optional()) {
            app.add_option_function<std::string>(
                   option.names, [set](const std::string& value) { set(value == "true" ? "" : value); }, option.help)
                ->option_text(option.value)
                ->expected(0, 1)
                ->trigger_on_parse();
        } else if (!option.names.starts_with('-') || option.value == "FILE...") {
            app.add_option(option.names, CLI::callback_t([set](const CLI::results_t& values) {
                               std::ranges::for_each(values, set);
                               return true;
                           }),
                           option.help)
                ->type_name(option.names.starts_with('-') ? "FILE" : "")
                ->expected(1, option.value.ends_with("...") ? -1 : 1)
                ->allow_extra_args(option.value.ends_with("..."))
                ->required(option.required);
        } else {
            app.add_option_function<std::string>(option.names, set, option.help)
                ->type_name(option.value)
                ->required(option.required)
                ->trigger_on_parse();
        }
    }
}

/// How many of the words are ours. The library would split a job's `[a,b]`, and take its `++` for a word of its own.
int own_words(std::span<const char* const> words, const Command& command) {
    const auto takes_value = [&](std::string_view word) {
        return std::ranges::any_of(command.options, [&](const Option& option) {
            return !option.value.empty() && !option.value_is_optional() &&
                   std::ranges::count(split(option.names, ','), word) > 0;
        });
    };
    std::size_t end = 2;
    while (end < words.size() && words[end][0] == '-' && std::string_view(words[end]) != "--") {
        end += takes_value(words[end]) ? 2U : 1U;
    }
    end = std::min(end, words.size());
    const auto rest = words.subspan(end);
    command.rest->assign(rest.begin() + (!rest.empty() && std::string_view(rest.front()) == "--" ? 1 : 0), rest.end());
    return static_cast<int>(end);
}

/// Whether the two differ by one letter, or by two neighbours that are swapped.
bool is_typo_of(std::string_view word, std::string_view name) {
    for (; !word.empty() && name.starts_with(word.front()); name.remove_prefix(1)) {
        word.remove_prefix(1);
    }
    for (; !word.empty() && name.ends_with(word.back()); name.remove_suffix(1)) {
        word.remove_suffix(1);
    }
    return std::max(word.size(), name.size()) <= 1 || (word.size() == 2 && std::ranges::is_permutation(word, name));
}

std::string remedy_for_command(std::string_view word, const std::vector<Command>& commands) {
    for (const Command& command : commands) {
        if (is_typo_of(word, command.name)) {
            return formatted("Did you mean `{}`?", command.name);
        }
    }
    if (parse_number<int>(word)) {
        return formatted("To diagnose that process, run `gpuscope why {}`.", word);
    }
    return word == "version"             ? "Use --version."
           : word.ends_with(".gpuscope") ? "To open a recording, put `report` or `view` before its name."
           : word == "help"              ? "Use --help, alone or after a command's name."
                                         : "To record a program, put `run --` before it.";
}

/// About the first word that the library had no use for. `chosen` is null for the monitor.
std::string unexpected_word(std::vector<std::string> words, const Command* chosen) {
    std::erase(words, "--");
    const std::string word = words.empty() ? "--" : words.front();
    if (word.starts_with('-')) {
        return formatted("{} has no option {}.", chosen != nullptr ? "`" + chosen->name + "`" : "The monitor", word);
    }
    const std::string cause = formatted("The argument '{}' was not expected.", word);
    return chosen == nullptr
               ? cause
               : formatted("{} Follow this example: `{}`.", cause, split(help_of(*chosen).examples, '\n').front());
}

/// The library says "--html: 1 required OUT missing".
std::string missing_value(const std::string& message) {
    const std::size_t end = message.find(": 1 required ");
    return end == std::string::npos ? message : formatted("{} needs a value after it.", message.substr(0, end));
}

int usage_error(std::string message, const CLI::App& app) {
    const std::string own_name = app.get_name() + ": ";
    message.erase(0, message.starts_with(own_name) ? own_name.size() : 0);
    const auto chosen = app.get_subcommands();
    complain(formatted("{}{} See `gpuscope {}--help`.", message,
                       message.ends_with('.') || message.ends_with('?') ? "" : ".",
                       chosen.empty() ? "" : chosen.front()->get_name() + " "));
    return exit_usage;
}

int exit_status_of(const Result<int>& status) {
    if (!status) {
        complain(status.error().message());
    }
    return status.value_or(exit_failure);
}

} // namespace

int dispatch(int argc, const char* const* argv, const Command& main, const std::vector<Command>& commands) {
    CLI::App app("", main.name);
    app.set_version_flag("-V,--version", std::string("gpuscope ") + version());
    app.set_help_flag("-h,--help");
    app.require_subcommand(0, 1);
    declare(app, main);
    for (const Command& command : commands) {
        declare(*app.add_subcommand(command.name), command);
        if (command.rest != nullptr && argc > 1 && command.name == argv[1]) {
            argc = own_words({argv, static_cast<std::size_t>(argc)}, command);
        }
    }
    if (argc > 1 && argv[1][0] != '-' && std::ranges::count(commands, argv[1], &Command::name) == 0) {
        return usage_error(formatted("There is no command '{}'. {}", argv[1], remedy_for_command(argv[1], commands)),
                           app);
    }
    const auto find_chosen = [&] {
        return std::ranges::find_if(commands, [&](const Command& each) { return app.got_subcommand(each.name); });
    };
    const auto misplaced = [&] {
        return usage_error(formatted("{} must come after the command's name", argv[1]), app);
    };
    try {
        app.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
        const auto chosen = find_chosen();
        return exit_status_of(chosen != commands.end() ? print_help(*chosen) : print_overview(main, commands));
    } catch (const CLI::ExtrasError&) {
        const auto chosen = find_chosen();
        if (chosen != commands.end() && chosen->name != argv[1]) {
            return misplaced();
        }
        return usage_error(unexpected_word(app.remaining(true), chosen != commands.end() ? &*chosen : nullptr), app);
    } catch (const CLI::ArgumentMismatch& error) {
        return usage_error(missing_value(error.what()), app);
    } catch (const CLI::ParseError& error) {
        return error.get_exit_code() == 0 ? app.exit(error) : usage_error(error.what(), app);
    }
    const auto chosen = find_chosen();
    if (chosen != commands.end() && !app.parse_order().empty()) {
        return misplaced();
    }
    if (chosen != commands.end() && chosen->check) {
        if (const auto checked = chosen->check(); !checked) {
            return usage_error(checked.error().message(), app);
        }
    }
    return exit_status_of((chosen != commands.end() ? *chosen : main).run());
}

} // namespace gpuscope::cli
