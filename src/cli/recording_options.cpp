#include "cli/recording_options.hpp"

#include <unistd.h>

#include "platform/clock.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope::cli {

record::Plan RecordingOptions::planned() const {
    record::Plan result = plan;
    result.sampler = scope.sampler;
    result.gpus = scope.selection.gpus;
    result.start = anchor_now();
    return result;
}

std::vector<Option> recording_options(RecordingOptions& options, Duration interval, std::string gpu_help) {
    Scope& scope = options.scope;
    scope.sampler.interval = interval;
    Option gpus = gpu_option(scope);
    gpus.help = std::move(gpu_help);
    return {text_option("-o,--output", "FILE",
                        "The file to write, or a folder that ends in /. %j is replaced by the scheduler's job id. If "
                        "the file exists, a number is added to the name",
                        options.plan.output),
            force_option(options.plan.force),
            interval_option(scope),
            std::move(gpus),
            flag("-q,--quiet", "Print only warnings and errors", options.quiet),
            flag("--no-stacks", "Do not record call stacks or source code. The report then names no lines of code",
                 options.plan.no_stacks),
            no_gpm_option(scope),
            wake_option(scope),
            timeout_option(scope)};
}

int error_columns() {
    return terminal_columns(STDERR_FILENO).value_or(TextLines::unlimited);
}

bool error_colour() {
    return isatty(STDERR_FILENO) != 0 && colour_allowed();
}

} // namespace gpuscope::cli
