#include "base/text.hpp"
#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/phrases.hpp"
#include "tui/panels.hpp"
#include "tui/plot.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

/// The subject as it is now; null once it has left the GPU.
const Process* find_subject(const State& state, const Sample& sample) {
    const GpuSample* const gpu = find_gpu(sample, state.subject_gpu);
    if (gpu == nullptr) {
        return nullptr;
    }
    const auto found = std::ranges::find(gpu->processes, state.subject.key(), &Process::key);
    return found == gpu->processes.end() ? nullptr : &*found;
}

std::string container_facts(const ProcessIdentity& who) {
    const auto labelled = [](const char* label, const std::string& value) {
        return value.empty() ? "" : label + value;
    };
    const bool has_both = !who.container_name.empty() && !who.container.empty();
    return phrase::dotted({labelled("JupyterHub user ", who.jupyterhub_user), labelled("Namespace ", who.pod_namespace),
                           labelled("Pod ", who.pod),
                           labelled("Container ", has_both ? formatted("{} ({})", who.container_name, who.container)
                                                           : who.container_name + who.container)});
}

TextLines describe(const Process& process, int gpu_index, bool listed, bool list_is_known, int width) {
    TextLines out(width);
    Line facts;
    const auto fact = [&](const char* label, const std::string& value) {
        if (!value.empty()) {
            facts.insert(facts.end(), {{label, Tone::muted}, {" " + value + "   "}});
        }
    };
    const auto reading = [&](ProcessMetric metric) {
        return listed ? explained_text(process.readings[metric], metric.info().unit) : "";
    };
    fact("GPU", device_label(gpu_index, process.slice));
    fact("Type", std::string(process.type()) + (process.mps_client ? " (MPS client)" : ""));
    fact("Owner", owner_label(process.owner).text);
    if (process.identity) {
        fact("Rank", process_rank(process));
        fact("User", process.identity->user);
        fact("Elapsed", reading("elapsed_seconds"));
        const ProcessIdentity& who = *process.identity;
        fact("Slurm job", who.slurm_job);
        out.add(std::exchange(facts, {}));
        // A paragraph, because a pod's name can be longer than a line.
        if (const std::string names = container_facts(who); !names.empty()) {
            out.paragraph({names});
        }
        fact("Reading", reading("read_bytes_per_second"));
        fact("Writing", reading("write_bytes_per_second"));
    }
    if (!listed) {
        const std::string why =
            list_is_known ? "The driver no longer lists this process." : "The GPU's processes cannot be read just now.";
        facts.push_back({why, Tone::warning});
    }
    out.add(std::move(facts));
    out.paragraph({process.identity ? process.identity->command : not_visible_explanation, Tone::muted});
    return out;
}

} // namespace

void draw_process_page(Frame& frame, Rect area, const State& state, const Data& data) {
    const Process* const listed = find_subject(state, data.sample);
    const Process& process = listed != nullptr ? *listed : state.subject;
    Box box = draw_box(frame.grid, area, formatted("Process {}: {}", process.pid, process_name(process).text), true);
    draw_tag(frame, box.top, hint("+-", span_text(windows.at(state.window)), true), Align::right);

    const GpuSample* const gpu = find_gpu(data.sample, state.subject_gpu);
    const TextLines text = describe(process, state.subject_gpu, listed != nullptr,
                                    gpu != nullptr && gpu->processes_unknown == Reason::none, box.inside.width);
    draw_text(frame.grid, box.inside, text, std::max(box.inside.height / 4, 3));

    const Instant end =
        listed != nullptr && gpu != nullptr ? gpu->read_at.value_or(data.sample.time) : data.sample.time;
    const ProcessHistory& history = data.timeline.process(state.subject_gpu, process.key());
    const auto plot = [&](Rect where, ProcessMetric metric, Tone tone, double least_top) {
        const MetricInfo& info = metric.info();
        const Reading reading = listed != nullptr ? process.readings[metric] : Reading();
        draw_plot(
            frame.grid, where,
            {.title = {{"■ ", tone}, {std::string(info.label) + " "}, reading_span(reading, info.unit, Tone::strong)},
             .area = {&history[metric], info.kind, tone},
             .unit = info.unit,
             .least_top = least_top,
             .excuse = std::string(reading.reason() == Reason::not_read ? "" : reason_text(reading.reason())),
             .end = end,
             .window = windows.at(state.window),
             .steps = data.steps()});
    };
    Rect left = box.inside.take_left((box.inside.width - 2) / 2);
    Rect right = box.inside.take_right(left.width);
    const int half = left.height / 2;
    plot(left.take_top(half), "utilization_percent", Tone::utilization, 100);
    plot(right.take_top(half), "memory_bytes", Tone::memory, 256 * mebibyte);
    plot(left, "cpu_percent", Tone::sm, 100);
    plot(right, "host_memory_bytes", Tone::power, 256 * mebibyte);
}

} // namespace gpuscope::tui
