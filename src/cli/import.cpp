#include <algorithm>

#include "base/text.hpp"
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
    if (const auto checked = check_not_an_input(options.output, "-o", files); !checked) {
        return tl::unexpected(checked.error());
    }
    const bool salvage = files.size() == 1 && store::looks_like_recording(files.front());
    const store::Source source = salvage ? store::salvaged(files.front()) : log_source(options.input);
    const auto with_notes = [&](const Recording::Visitor& visit) {
        auto remainder = source(visit);
        std::ranges::for_each(remainder ? remainder->info.notes : std::vector<std::string>(), complain);
        return remainder;
    };
    return store::write_recording(options.output, options.force ? IfExists::replace : IfExists::refuse, with_notes)
        .and_then([](store::Writer writer) { return writer.publish(); })
        .map([](const std::string& path) {
            print_next_steps(path, "");
            return exit_ok;
        });
}

} // namespace

Command import_command() {
    const auto options = std::make_shared<ImportArguments>();
    Command command{"import", "Convert a log of nvidia-smi or CudaMon to a recording, or rescue a damaged recording",
                    log_options(options->input.log), [options] { return run_import(*options); }};
    command.options.push_back(
        arguments("LOG", "The log file. For CudaMon, any one of its three files", options->input.files));
    command.options.push_back(text_option("-o,--output", "FILE", "The recording to write", options->output));
    command.options.back().required = true;
    command.options.push_back(force_option(options->force));
    return command;
}

} // namespace gpuscope::cli
