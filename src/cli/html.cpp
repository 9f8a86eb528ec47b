#include "cli/html.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "platform/draft.hpp"
#include "platform/signals.hpp"
#include "present/html/page.hpp"

namespace gpuscope::cli {
namespace {

Result<void> check_path(const HtmlOutput& output, const std::vector<std::string>& inputs) {
    const std::string& path = output.path;
    RETURN_IF_FAILED(check_derived_output(path, "--html", inputs, ".html"));
    std::error_code error;
    if (!output.force && std::filesystem::is_regular_file(path, error)) {
        if (const auto text = read_file(path); !text || (!text->empty() && !is_page(*text))) {
            return fail(formatted("{} exists, and is not an earlier report.", path),
                        "Choose another name, or overwrite it with --force.");
        }
    }
    return {};
}

/// A draft's remedies name the option of the commands that have a -o.
Failure reworded(Failure failure) {
    if (constexpr std::string_view usual = "Give -o "; failure.remedy.starts_with(usual)) {
        failure.remedy.replace(0, usual.size(), "Give --html ");
    }
    return failure;
}

Result<void> write_file(const std::string& path, const std::string& page) {
    std::signal(SIGXFSZ, SIG_IGN);
    const SignalQueue held{SIGINT, SIGTERM, SIGHUP}; // They come once the draft has its name, or is gone.
    auto draft = Draft::create(path, IfExists::replace);
    RETURN_IF_FAILED(draft);
    if (const int error = write_all(draft->fd(), page)) {
        return write_failure(path, error_text(error));
    }
    RETURN_IF_FAILED(draft->publish());
    complain(formatted("Wrote {}. It opens in any browser, offline. If it names lines of code, it holds their source "
                       "files, so check that you may share them.",
                       path));
    return {};
}

} // namespace

std::vector<Option> html_options(HtmlOutput& output) {
    Option force = force_option(output.force);
    force.help = "Overwrite OUT even if it is not an earlier report";
    return {
        text_option("--html", "OUT",
                    "Write an HTML page to OUT, or to standard output if OUT is -. The page includes your source code",
                    output.path, Failure{"The name is empty.", "Give one such as report.html."}),
        std::move(force)};
}

Result<void> check_html_options(const HtmlOutput& output, bool json) {
    if (json && !output.path.empty()) {
        return fail("--json cannot be combined with --html.", "Run it once for each.");
    }
    return output.force && output.path.empty() ? fail("--force applies only to --html.", "Leave it out.")
                                               : Result<void>();
}

Result<void> write_html(const HtmlOutput& output, const std::vector<std::string>& inputs,
                        const std::function<Result<std::string>()>& make_page) {
    if (output.path == "-" || output.path == "/dev/stdout") {
        return make_page().and_then([](const std::string& page) { return print(page).map([](int) {}); });
    }
    return check_path(output, inputs).and_then(make_page).and_then([&](const std::string& page) {
        return write_file(output.path, page).map_error(reworded);
    });
}

} // namespace gpuscope::cli
