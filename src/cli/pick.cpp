#include "health/pick.hpp"

#include <memory>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"

namespace gpuscope::cli {
namespace {

struct PickArguments {
    Scope scope;
    PickRequest request;
    bool index = false;
};

Result<int> run_pick(PickArguments options) {
    // A job may use only the GPUs that it was given.
    options.scope.selection.only_visible = true;
    options.scope.sampler.wake = true;
    const auto sample = look_at_selection(options.scope, {.properties = true, .cuda = true});
    if (sample && sample->gpus.empty()) {
        return none_visible(options.scope.selection, "to pick from");
    }
    const auto picked = sample.and_then([&](const Sample& seen) { return pick_gpus(seen, options.request); });
    RETURN_IF_FAILED(picked);
    std::vector<std::string> names;
    for (const Picked& gpu : *picked) {
        if (gpu.shared) {
            complain(formatted("GPU {} is idle and has enough free memory, but other processes hold memory on it.",
                               gpu.gpu_index));
        }
        names.push_back(options.index && !gpu.is_slice ? std::to_string(gpu.gpu_index) : gpu.uuid);
    }
    return print(join(names, ",") + "\n");
}

} // namespace

Command pick_command() {
    const auto options = std::make_shared<PickArguments>();
    const auto set_count = [options](const std::string& text) -> Result<void> {
        options->request.count = parse_number<std::size_t>(text).value_or(0);
        if (options->request.count == 0) {
            return fail(formatted("'{}' is not a count.", text), "Give 1 or more.");
        }
        return {};
    };
    return {
        "pick",
        {{"-n,--count", "N", "The number of GPUs (default: 1)", set_count},
         parsed_option("-m,--memory", "SIZE",
                       "The free memory that each GPU needs, such as 20GiB. With this option, you may get an idle GPU "
                       "that another job also uses",
                       options->request.memory_bytes, parse_bytes),
         flag("--index", "Print indices instead of UUIDs. Use them with CUDA_DEVICE_ORDER=PCI_BUS_ID", options->index),
         gpu_option(options->scope),
         timeout_option(options->scope)},
        [options] { return run_pick(*options); }};
}

} // namespace gpuscope::cli
