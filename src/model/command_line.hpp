#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuscope {

/// The words of /proc/PID/cmdline.
std::vector<std::string_view> split_arguments(std::string_view text);

/// `word` between single quotes, with those in it escaped as a shell wants them.
std::string single_quoted(std::string_view word);
/// `word` as it can be typed to a shell.
std::string shell_quoted(std::string_view word);
/// The same for a whole command, given with a NUL after each word.
std::string shell_command(std::string_view arguments);

/// The command as it can be typed to a shell, with its secrets masked.
std::string masked_command(const std::vector<std::string_view>& arguments);

} // namespace gpuscope
