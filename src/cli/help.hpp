#pragma once

// What gpuscope says about its own commands. `--help`, the man page and docs/reference/commands.md are made from it.

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace gpuscope::cli {

struct HelpRow {
    std::string term;
    std::string meaning;
};

struct HelpList {
    std::string title;
    std::vector<HelpRow> rows;
};

/// In `usage` and `examples` the lines are printed as they are. In `description` each line is a paragraph.
struct Help {
    std::string_view name;
    std::string_view group; ///< its heading in the list of commands
    std::string_view summary;
    std::string_view usage;
    std::string_view description;
    std::string_view examples;
    std::vector<HelpRow> statuses;
    std::vector<HelpRow> variables;
};

/// The command's row in help_table.cpp. Every command must have one.
const Help& help_of(const Command& command);

/// The command's arguments, its options by group, its exit statuses and its environment variables.
std::vector<HelpList> help_lists(const Command& command);

/// What `gpuscope --help` prints.
Result<int> print_overview(const Command& main, const std::vector<Command>& commands);
/// What `gpuscope COMMAND --help` prints.
Result<int> print_help(const Command& command);

} // namespace gpuscope::cli
