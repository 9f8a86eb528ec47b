#pragma once

#include <functional>

#include "cli/command.hpp"

// The --html of `report` and `compare`.

namespace gpuscope::cli {

struct HtmlOutput {
    std::string path; ///< empty if none is wanted
    bool force = false;
};

std::vector<Option> html_options(HtmlOutput& output);
/// For Command::check.
Result<void> check_html_options(const HtmlOutput& output, bool json);
/// Replaces an earlier page. Any other file needs --force, and an input or a recording is never replaced.
Result<void> write_html(const HtmlOutput& output, const std::vector<std::string>& inputs,
                        const std::function<Result<std::string>()>& make_page);

} // namespace gpuscope::cli
