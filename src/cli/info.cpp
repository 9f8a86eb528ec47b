#include <memory>

#include "cli/common.hpp"
#include "cli/output.hpp"
#include "present/json/json.hpp"
#include "present/terminal/info_text.hpp"

namespace gpuscope::cli {
namespace {

struct InfoArguments {
    Scope scope;
    bool all = false;
    bool json = false;
};

Result<int> run_info(InfoArguments options) {
    options.scope.sampler.wake = Vendor::nvidia;
    // CUDA's indices and the topology are of the whole machine, so the sample is not narrowed.
    const auto sample = look(options.scope, {.properties = true, .cuda = true});
    const auto selected =
        sample.and_then([&](const Sample& seen) { return selected_devices(options.scope.selection, seen); });
    RETURN_IF_FAILED(selected);
    const auto& visible = options.scope.selection.variables;
    if (options.json) {
        return print(info_json(*sample, *selected, visible));
    }
    TextLines out = output_lines();
    for (const GpuSample& gpu : sample->gpus) {
        if (selected->includes({gpu.device.index})) {
            write_properties(out, gpu, *sample, visible, options.all);
        }
    }
    write_topology(out, *sample);
    if (sample->cuda && sample->cuda->failure) {
        out.add();
        out.paragraph({"CUDA's index and limits are unknown. " + sample->cuda->failure->message(), Tone::warning});
    }
    return print(out);
}

} // namespace

Command info_command() {
    const auto options = std::make_shared<InfoArguments>();
    return {"info",
            {flag("-a,--all", "Print every property", options->all), json_option(options->json),
             gpu_option(options->scope), visible_option(options->scope), timeout_option(options->scope)},
            [options] { return run_info(*options); }};
}

} // namespace gpuscope::cli
