#include "present/document/shown_hosts.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/by_gpu.hpp"
#include "health/pick.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope {
namespace {

doc::Cell state_cell(const ShownGpu& shown, const HostView& view) {
    const GpuSample& gpu = *shown.gpu;
    const std::vector<Notice> all = notices(gpu, view.host->sample);
    const auto notice = std::ranges::max_element(all, {}, &Notice::severity);
    if (notice != all.end() && (notice->severity > Severity::info || gpu.status != GpuStatus::ok)) {
        return state_badge(notice->brief, tone_of(notice->severity), notice->with_remedy());
    }
    if (shown.is_free) {
        return state_badge("free", Tone::accent, "Nobody computes on it, and `gpuscope pick` would take it.");
    }
    if (gpu.device.integrated && std::ranges::none_of(gpu.processes, &Process::compute)) {
        return state_badge("integrated", Tone::muted, "It is the processor's built-in graphics.");
    }
    if (const Finding* const stall =
            view.diagnosis != nullptr ? stall_on(*view.diagnosis, gpu.device.index) : nullptr) {
        return state_badge(stall->confidence == Confidence::possible ? "stalled?" : "stalled",
                           severity_tone(stall->severity), wording::evidence(*stall));
    }
    if (shown.assessment != nullptr && shown.assessment->verdict != Verdict::unknown) {
        doc::Cell verdict = doc::verdict_cell(*shown.assessment);
        verdict.tooltip = formatted("In the last minute, {} ({}).", wording::meaning(shown.assessment->verdict),
                                    confidence_id(shown.assessment->confidence));
        return verdict;
    }
    if (is_opening(gpu)) {
        return state_badge("not read", Tone::muted, "The driver has not given its first readings.");
    }
    return state_badge(gpu.processes.empty() ? "not free" : "in use", Tone::muted,
                       formatted("It {}.", why_not_free(gpu, view.host->sample).value_or("")));
}

/// What the user has typed. "free" and "user:NAME" mean just that, and any other text may stand anywhere in a name.
class HostFilter {
public:
    HostFilter() = default;
    explicit HostFilter(std::string_view text) : text_(lower_case(trim(text))) {}

    [[nodiscard]] bool matches(const RemoteHost& host) const {
        return is_in(host.name) || status_id(host.status) == text_;
    }
    [[nodiscard]] bool matches(const ShownGpu& gpu) const {
        return text_ == "free" ? gpu.is_free : is_in(gpu.gpu->device.name) || is_in(gpu.state.text);
    }
    [[nodiscard]] bool matches(const Process& process) const {
        return text_.starts_with("user:") ? "user:" + lower_case(process_owner(process)) == text_
                                          : text_ != "free" && process_matches(process, text_);
    }

private:
    [[nodiscard]] bool is_in(std::string_view name) const {
        return text_.empty() || (text_ != "free" && contains(lower_case(name), text_));
    }

    std::string text_;
};

/// None if neither the GPU nor a process on it matches.
std::optional<ShownGpu> shown_gpu(const GpuSample& gpu, const HostView& view, const Selection& selection,
                                  const HostFilter& filter) {
    ShownGpu shown{.gpu = &gpu,
                   .is_free = !why_not_free(gpu, view.host->sample),
                   .assessment =
                       view.diagnosis != nullptr ? assessment_of(*view.diagnosis, gpu.device.index) : nullptr};
    shown.state = state_cell(shown, view);
    const bool matches = filter.matches(shown);
    for (const Process& process : gpu.processes) {
        if (selection.includes(process) && (matches || filter.matches(process))) {
            shown.processes.push_back(&process);
        }
    }
    return matches || !shown.processes.empty() ? std::optional(std::move(shown)) : std::nullopt;
}

} // namespace

doc::Cell state_badge(std::string text, Tone tone, std::string explanation) {
    return {.text = std::move(text), .tone = tone, .look = doc::Cell::Look::badge, .tooltip = std::move(explanation)};
}

std::optional<Selection> selection_on_host(Selection selection, const Sample& sample) {
    const auto is_missing = [&](const std::string& name) { return !selected_devices({.gpus = {name}}, sample); };
    const bool lost_some = std::erase_if(selection.gpus, is_missing) > 0;
    return lost_some && selection.gpus.empty() ? std::nullopt : std::optional(std::move(selection));
}

std::vector<ShownHost> shown_hosts(std::span<const HostView> views, const Selection& selection,
                                   std::string_view filter) {
    const HostFilter wanted(filter);
    std::vector<ShownHost> hosts;
    for (const HostView& view : views) {
        const RemoteHost& host = *view.host;
        const bool matches = wanted.matches(host);
        const auto own = host.status == HostStatus::up ? selection_on_host(selection, host.sample) : std::nullopt;
        const VisibleDevices selected = own ? selected_devices(*own, host.sample).value() : VisibleDevices();
        ShownHost shown{&host};
        for (const GpuSample& gpu : host.sample.gpus) {
            if (auto found = selected.includes({gpu.device.index}) &&
                                     (!selection.gpus.empty() || !is_bystander(gpu, host.sample))
                                 ? shown_gpu(gpu, view, selection, matches ? HostFilter() : wanted)
                                 : std::nullopt) {
                shown.gpus.push_back(std::move(*found));
            }
        }
        if (matches || !shown.gpus.empty()) {
            hosts.push_back(std::move(shown));
        }
    }
    return hosts;
}

Sample shown_sample(const ShownHost& host) {
    Sample sample = host.host->sample;
    sample.gpus = transformed(host.gpus, [&](const ShownGpu& shown) {
        GpuSample gpu = *shown.gpu;
        gpu.device.host = host.host->name;
        gpu.processes = transformed(shown.processes, [](const Process* process) { return *process; });
        return gpu;
    });
    return sample;
}

std::vector<UserTotal> user_totals(std::span<const ShownHost> hosts) {
    std::map<std::string, UserTotal> by_name;
    for (const ShownHost& host : hosts) {
        for (const ShownGpu& gpu : host.gpus) {
            for (const Process* process : gpu.processes) {
                if (process->type() == "G") {
                    continue;
                }
                UserTotal& total = by_name[process_owner(*process)];
                total.gpus.insert(gpu.gpu);
                add_required(total.memory_bytes, process->readings["memory_bytes"], Reason::unsupported);
                if (total.hosts.empty() || total.hosts.back() != host.host->name) {
                    total.hosts.emplace_back(host.host->name);
                }
            }
        }
    }
    std::vector<UserTotal> totals;
    for (auto& [name, total] : by_name) {
        totals.emplace_back(std::move(total)).name = name;
    }
    std::ranges::stable_sort(totals, std::greater(), [](const UserTotal& each) { return each.gpus.size(); });
    return totals;
}

} // namespace gpuscope
