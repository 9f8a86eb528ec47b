#include <algorithm>

#include "cli/common.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "store/open.hpp"

namespace gpuscope::cli {
namespace {

struct ImportArguments {
    Input input;
    std::string output;
    bool force = false;
};

Result<int> run_import(const ImportArguments& options) {
    const std::vector<std::string>& files = options.input.files;
    RETURN_IF_FAILED(check_not_an_input(options.output, "-o", files));
    const bool salvage = files.size() == 1 && store::looks_like_recording(files.front()) && !is_profile(options.input);
    const store::Source source = salvage ? store::salvaged(files.front()) : imported_source(options.input);
    const auto with_notes = [&](const Recording::Visitor& visit) {
        auto remainder = source(visit);
        std::ranges::for_each(remainder ? remainder->info.notes : std::vector<std::string>(), complain);
        return remainder;
    };
    auto writer =
        store::write_recording(options.output, options.force ? IfExists::replace : IfExists::refuse, with_notes);
    RETURN_IF_FAILED(writer);
    RETURN_IF_FAILED(writer->publish());
    print_next_steps(writer->path(), "");
    return exit_ok;
}

} // namespace

Command import_command() {
    const auto options = std::make_shared<ImportArguments>();
    Option output = text_option("-o,--output", "FILE", "The recording to write", options->output);
    output.required = true;
    const Option logs = arguments("FILE", "A log, a profile, or a folder of profiles", options->input.files);
    return {"import", together({log_options(options->input.log), {logs, output, force_option(options->force)}}),
            [options] { return run_import(*options); }};
}

} // namespace gpuscope::cli
