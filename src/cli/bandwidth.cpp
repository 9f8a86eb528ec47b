#include <algorithm>
#include <memory>

#include <unistd.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/common.hpp"
#include "cli/output.hpp"
#include "present/json/json.hpp"
#include "present/terminal/health_text.hpp"
#include "sampler/copy_probe.hpp"

namespace gpuscope::cli {
namespace {

struct BandwidthArguments {
    Scope scope;
    CopyPlan plan;
    bool force = false;
    bool json = false;
};

Result<std::size_t> parse_copy_size(const std::string& text) {
    const auto bytes = parse_bytes(text);
    RETURN_IF_FAILED(bytes);
    if (*bytes < kibibyte || *bytes > 4 * gibibyte) {
        return fail(formatted("{} is out of range.", text), "Give a size between 1KiB and 4GiB.");
    }
    return static_cast<std::size_t>(*bytes);
}

std::vector<GpuBandwidth> measure(const Sample& whole, const Sample& selected, const BandwidthArguments& options) {
    std::vector<GpuBandwidth> gpus;
    std::vector<GpuSample> free;
    for (const GpuSample& gpu : selected.gpus) {
        GpuBandwidth& each = gpus.emplace_back(GpuBandwidth{.gpu = gpu});
        // The slices that were not selected share the link, so their processes count too.
        each.gpu.processes = find_gpu(whole, gpu.device.index)->processes;
        if (auto why = why_skipped(each.gpu, options.force)) {
            each.notices.push_back(std::move(*why));
        } else {
            free.push_back(gpu);
        }
    }
    if (!free.empty() && isatty(STDERR_FILENO) != 0) {
        complain(formatted("Timing copies on {}…", counted(free.size(), "GPU", "GPUs")));
    }
    const std::vector<CopyResult> results = measure_copies(free, options.plan, options.scope.sampler);
    auto result = results.begin();
    for (GpuBandwidth& each : gpus) {
        if (each.notices.empty()) {
            each.copies = *result++;
        }
    }
    return gpus;
}

/// The GPUs that have the same reason are named together.
Failure nothing_measured(const Bandwidth& bandwidth) {
    std::vector<std::pair<std::string, std::vector<std::string>>> reasons;
    for (const GpuBandwidth& each : bandwidth.gpus) {
        const std::string text = each.notices.empty() ? "No copy could be timed." : each.notices.front().text;
        if (reasons.empty() || reasons.back().first != text) {
            reasons.push_back({text, {}});
        }
        reasons.back().second.push_back(each.gpu.device.label());
    }
    const auto text_of = [](const auto& reason) {
        return formatted("GPU {}: {}", join(reason.second, ", "), reason.first);
    };
    return {"No GPU was measured.", join(reasons, " ", text_of)};
}

Result<int> run_bandwidth(BandwidthArguments options) {
    // A job may use only the GPUs that it was given.
    options.scope.selection.only_visible = true;
    options.scope.sampler.wake = Vendor::nvidia;
    const auto whole = look(options.scope, {.properties = true});
    RETURN_IF_FAILED(whole);
    if (!has_vendor(*whole, Vendor::nvidia)) {
        return fail("`gpuscope bandwidth` needs an NVIDIA GPU.",
                    "`gpuscope info --all` shows the PCIe link that other GPUs can reach.");
    }
    auto selected = narrowed(options.scope.selection, *whole);
    RETURN_IF_FAILED(selected);
    if (options.scope.selection.gpus.empty()) {
        std::erase_if(selected->gpus, [](const GpuSample& gpu) { return gpu.device.vendor != Vendor::nvidia; });
    }
    if (selected->gpus.empty()) {
        return none_visible(options.scope.selection, Vendor::nvidia, "to measure");
    }
    const Bandwidth bandwidth =
        judge_bandwidth(measure(*whole, *selected, options), static_cast<double>(options.plan.copy_bytes));
    if (std::ranges::none_of(bandwidth.gpus, &GpuBandwidth::measured)) {
        return tl::unexpected(nothing_measured(bandwidth));
    }
    if (options.json) {
        return print(bandwidth_json(*selected, bandwidth));
    }
    TextLines out = output_lines();
    write_bandwidth(out, bandwidth);
    return print(out);
}

} // namespace

Command bandwidth_command() {
    const auto options = std::make_shared<BandwidthArguments>();
    return {"bandwidth",
            {json_option(options->json), gpu_option(options->scope),
             flag("-f,--force", "Also measure GPUs that are in use. This slows the jobs on them", options->force),
             parsed_option("--size", "SIZE", "The size of each copy (default: 256MiB)", options->plan.copy_bytes,
                           parse_copy_size),
             duration_option("--duration", "How long each measurement lasts (default: 250ms)", options->plan.span, 1ms,
                             1min),
             duration_option("--timeout", "How long to wait for the driver to start, or for one copy (default: 10s)",
                             options->scope.sampler.start_timeout, 100ms, 10min)},
            [options] { return run_bandwidth(*options); }};
}

} // namespace gpuscope::cli
