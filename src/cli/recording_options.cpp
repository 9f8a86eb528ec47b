#include "cli/recording_options.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/document/document.hpp"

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
    return {
        text_option("-o,--output", "FILE",
                    "The recording, or a folder for it; %j is the job's id. If it exists, the next free name is taken",
                    options.plan.output),
        force_option(options.plan.force),
        duration_option("-i,--interval", formatted("Time between readings ({:g}s)", to_seconds(interval)),
                        scope.sampler.interval, 50ms, 1h),
        std::move(gpus),
        flag("-q,--quiet", "Print only what goes wrong", options.quiet),
        no_gpm_option(scope),
        wake_option(scope),
        timeout_option(scope)};
}

int error_columns() {
    return terminal_columns(STDERR_FILENO).value_or(Document::unlimited);
}

bool error_colour() {
    return isatty(STDERR_FILENO) != 0 && colour_allowed();
}

} // namespace gpuscope::cli
