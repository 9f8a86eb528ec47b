#include "present/wording/labels.hpp"

#include <cmath>
#include <cstring>
#include <map>

#include "base/text.hpp"
#include "model/reading_text.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

/// "namespace/pod", or the container's name, or its id.
std::string container_label(const ProcessIdentity& who) {
    if (!who.pod.empty()) {
        return who.pod_namespace.empty() ? who.pod : who.pod_namespace + "/" + who.pod;
    }
    return who.container_name.empty() ? who.container : who.container_name;
}

} // namespace

std::string device_label(int gpu_index, std::optional<int> slice) {
    return std::to_string(gpu_index) + (slice ? ":" + std::to_string(*slice) : "");
}

std::string driver_label(const DriverInfo& driver) {
    return phrase::dotted({driver.version.empty() ? "" : "driver " + driver.version,
                           driver.cuda_version.empty() ? "" : "CUDA " + driver.cuda_version});
}

std::string power_label(const GpuReadings& readings) {
    const Reading power = readings["power_watts"];
    const Reading limit = readings["power_limit_watts"];
    if (!power.known() || !limit.known()) {
        return reading_text(power, Unit::watts);
    }
    return std::to_string(std::lround(power.value())) + "/" + reading_text(limit, Unit::watts);
}

Span link_span(Reading generation, Reading lanes) {
    return generation.known() && lanes.known() ? Span{formatted("Gen{} x{}", generation.value(), lanes.value())}
                                               : Span{"N/A", Tone::muted};
}

std::string joules_text(double joules, bool estimated) {
    const char* const sign = estimated ? "~" : "";
    if (joules < 999.5) {
        return formatted("{}{} J", sign, std::lround(joules));
    }
    return joules < 999.95e3 ? formatted("{}{:.1f} kJ", sign, joules / 1e3)
                             : formatted("{}{:.1f} MJ", sign, joules / 1e6);
}

Span ending_text(const RecordingInfo& info) {
    if (!info.complete) {
        return {info.team ? "incomplete: some tasks have no whole recording"
                          : "incomplete: the job is still being recorded, or its recorder was killed",
                Tone::warning};
    }
    if (info.signal) {
        return {formatted("killed by signal {} ({})", *info.signal, strsignal(*info.signal)), Tone::bad};
    }
    return info.exit_code
               ? Span{formatted("exit status {}", *info.exit_code), *info.exit_code == 0 ? Tone::plain : Tone::bad}
               : Span();
}

std::string short_name(const Device& device) {
    std::string name = device.display_name();
    for (const std::string_view brand : {"NVIDIA ", "GeForce "}) {
        name.erase(0, name.starts_with(brand) ? brand.size() : 0);
    }
    return name;
}

std::string gpu_models_text(const std::vector<Device>& gpus) {
    std::map<std::string, int> counts;
    for (const Device& gpu : gpus) {
        ++counts[gpu.name.empty() ? "unnamed GPU" : gpu.name];
    }
    const auto model = [&](const auto& each) {
        return gpus.size() > 1 ? formatted("{} × {}", each.second, each.first) : each.first;
    };
    return gpus.empty() ? "no GPU" : join(counts, " and ", model);
}

Tone tone_of(Severity severity) {
    constexpr std::array tones{Tone::muted, Tone::warning, Tone::bad};
    return tones.at(static_cast<std::size_t>(severity));
}

Span reading_span(Reading reading, Unit unit, Tone tone) {
    if (reading.known()) {
        return {reading_text(reading, unit), tone};
    }
    return {reading.reason() == Reason::mig ? "n/a (MIG)" : "N/A", Tone::muted};
}

Span process_name(const Process& process) {
    return process.identity ? Span{process.identity->name, Tone::strong} : Span{"(not visible)", Tone::muted};
}

Span process_user(const Process& process) {
    return process.identity && !process.identity->user.empty() ? Span{process.identity->user}
                                                               : Span{"N/A", Tone::muted};
}

std::string process_owner(const Process& process) {
    if (!process.identity) {
        return "?";
    }
    const ProcessIdentity& who = *process.identity;
    if (!who.jupyterhub_user.empty()) {
        return who.jupyterhub_user;
    }
    // A pod's uid comes from its image, so the account of that number here is a stranger's.
    const bool names_nobody = who.container.starts_with("k8s:") || who.user.empty() ||
                              is_one_of(who.user, "root nobody nfsnobody") || parse_number<unsigned>(who.user);
    // Apptainer always runs under the account of whoever started it.
    if (!names_nobody || container_label(who).empty() || who.container.starts_with("apptainer")) {
        return who.user.empty() ? "?" : who.user;
    }
    return container_label(who);
}

bool process_matches(const Process& process, std::string_view filter) {
    if (filter.empty()) {
        return true;
    }
    std::string text = formatted("{} {} {} {}", process.pid, process_user(process).text, process_owner(process),
                                 process_name(process).text);
    if (const auto& who = process.identity) {
        text += formatted(" {} {} {} {} {} {}", who->command, process_placement(process), who->container,
                          who->container_name, who->pod_namespace, who->pod);
    }
    return contains(lower_case(text), filter);
}

std::string process_rank(const Process& process) {
    return process.identity && process.identity->rank ? std::to_string(*process.identity->rank) : "";
}

std::string process_placement(const Process& process, int width) {
    if (!process.identity) {
        return "";
    }
    const ProcessIdentity& who = *process.identity;
    std::string place = container_label(who);
    if (!who.jupyterhub_user.empty()) {
        place = "jupyter:" + who.jupyterhub_user;
    } else if (who.pod.empty() && !who.container_name.empty()) {
        place = formatted("{}:{}", who.container.substr(0, who.container.find(':')), who.container_name);
    }
    if (!who.slurm_job.empty()) {
        place = "slurm:" + who.slurm_job + (place.empty() ? "" : " " + place);
    }
    // The pods of one job differ only in their last letters.
    constexpr int ending = 5;
    if (!who.pod.empty() && width > ending && text_width(place) > width) {
        return shortened(place, width - ending) + place.substr(place.size() - ending);
    }
    return place;
}

} // namespace gpuscope
