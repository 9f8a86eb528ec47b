#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/failure.hpp"

namespace gpuscope::cli {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;
inline constexpr int exit_condition = 3; ///< of a --fail-* option

struct Option {
    std::string names; ///< such as "-g,--gpu"; without a dash, it takes the positional arguments
    std::string value; ///< what the value is called in the help; empty for a flag, in brackets if optional
    std::string help;
    std::function<Result<void>(const std::string&)> set; ///< called each time it is given
    bool required = false;
    std::string_view group = "Options"; ///< its heading in the help

    [[nodiscard]] bool value_is_optional() const { return value.starts_with('['); }
    /// It is written as "[=WORD]", and is joined to the name by `=`.
    [[nodiscard]] bool value_is_joined() const { return value.starts_with("[="); }
};

Option flag(std::string names, std::string help, bool& target, bool value = true);

/// The options of each group, in order.
std::vector<Option> together(const std::vector<std::vector<Option>>& groups);

/// The same options, under a heading of their own in the help.
std::vector<Option> under_heading(std::string_view group, std::vector<Option> options);

/// A command, described without the parsing library: that is slow to compile, so only arguments.cpp sees it. Its help
/// is in help_table.cpp.
struct Command {
    std::string name;
    std::vector<Option> options;
    std::function<Result<int>()> run; ///< gives the exit status
    /// Where it is set, the options end at `--` or at the first argument that is not an option, and the rest goes here
    /// untouched.
    std::vector<std::string>* rest = nullptr;
    std::function<Result<void>()> check; ///< of the options together; a failure is one of usage
};

/// Runs the command that the arguments name, or else `main`. Returns the exit status.
int dispatch(int argc, const char* const* argv, const Command& main, const std::vector<Command>& commands);

// One file each.
Command monitor_command();
Command snapshot_command();
Command pick_command();
Command info_command();
Command doctor_command();
Command bandwidth_command();
Command metrics_command();
Command causes_command();
Command run_command();
Command record_command();
Command why_command();
Command mark_command();
Command report_command();
Command compare_command();
Command import_command();
Command view_command();
Command demo_command();
Command export_command();
Command serve_command();
Command stream_command();

// These two describe the others, which must outlive them.
/// What a value offers follows from how its Option is worded: a value such as `dmy|mdy` or a help that begins with
/// "One of a, b;" gives choices, and FILE, OUT, FOLDER, DIR or PATH gives files. A help that mentions demo:NAME
/// gives the demos too.
Command completion_command(const Command& main, const std::vector<Command>& commands);
Command manual_command(const Command& main, const std::vector<Command>& commands);

} // namespace gpuscope::cli
