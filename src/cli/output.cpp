#include "cli/output.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "present/wording/glyphs.hpp"

namespace gpuscope::cli {

TextLines output_lines() {
    return TextLines(terminal_columns(STDOUT_FILENO).value_or(TextLines::unlimited));
}

Result<int> print(std::string_view text) {
    if (const int error = write_all(STDOUT_FILENO, text)) {
        return fail(formatted("The output could not be written: {}.", error_text(error)), "Send it somewhere else.");
    }
    return exit_ok;
}

Result<int> print(const TextLines& out) {
    return print(out.to_text(isatty(STDOUT_FILENO) != 0 && colour_allowed()));
}

void complain(std::string_view message) {
    write_all(STDERR_FILENO, "gpuscope: " + printable(message) + "\n");
}

int gate_status(std::string_view option, const std::optional<std::string>& reason) {
    if (!reason) {
        return exit_ok;
    }
    complain(formatted("{}: {}", option, *reason));
    return exit_condition;
}

} // namespace gpuscope::cli
