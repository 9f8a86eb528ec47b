#include <ranges>

#include "base/text.hpp"
#include "health/doctor.hpp"
#include "platform/clock.hpp"
#include "present/document/hosts_tables.hpp"
#include "present/terminal/health_text.hpp"
#include "present/terminal/info_text.hpp"
#include "present/terminal/memory_text.hpp"
#include "tui/keys.hpp"
#include "tui/panels.hpp"
#include "tui/player.hpp"
#include "tui/plot.hpp"
#include "tui/recording_text.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

std::string event_time(const Event& event, const Data& data) {
    std::string clock = local_time_text(data.sample.anchor.to_unix(event.time));
    if (data.replay == nullptr) {
        return clock;
    }
    const RecordingInfo& info = data.replay->info();
    return offset_text(info, event.time) + (info.has_wall_clock ? " (" + clock + ")" : "");
}

void write_events(TextLines& out, const Data& data) {
    const Sample& sample = data.sample;
    for (const GpuSample& gpu : sample.gpus) {
        if (gpu.status == GpuStatus::ok && gpu.xids_unknown != Reason::none && gpu.xids_unknown != Reason::not_read) {
            out.paragraph(
                {formatted("GPU {}: Xid errors {} be watched ({}); look for them in `dmesg`.", gpu.device.index,
                           data.replay != nullptr ? "could not" : "cannot", reason_text(gpu.xids_unknown)),
                 Tone::warning});
        }
    }
    for (const Event& event : std::views::reverse(sample.events)) {
        out.paragraph(
            {event_text(event), event.kind == EventKind::recovered ? Tone::good : Tone::plain},
            {{event_time(event, data), Tone::muted}, {formatted("  GPU {}  ", event.gpu_index), Tone::strong}});
    }
    if (sample.events.empty()) {
        out.paragraph(
            {formatted("No events {}. This page lists Xid errors, and GPUs that are lost, stop answering or come back.",
                       data.replay != nullptr ? "up to this moment" : "since gpuscope started"),
             Tone::muted});
    }
}

void write_host_trouble(TextLines& out, const RemoteHost& host) {
    const std::string trouble = doc::host_trouble(host);
    out.paragraph({formatted("{}: {}", host.name, trouble.empty() ? "It answers, and nothing is missing." : trouble),
                   host.sample.failure ? Tone::warning : Tone::plain});
    out.add();
    out.paragraph({formatted("To check its GPUs and driver, run `ssh {} gpuscope doctor`.", host.name), Tone::muted});
}

/// Returns the page's title.
std::string_view write_page(TextLines& out, Page page, const State& state, const Data& data) {
    const auto& visible = state.selection.variables;
    switch (page) {
    case Page::doctor:
        if (data.remote != nullptr) {
            write_host_trouble(out, *data.remote);
            return "What is wrong or missing?";
        }
        write_doctor(out, examine({data.sample, data.host_facts, visible}));
        return "Not seeing a GPU?";
    case Page::properties:
        if (const GpuSample* gpu = find_gpu(data.sample, state.selected_gpu)) {
            write_properties(out, *gpu, data.sample, visible, true);
            write_readings(out, *gpu);
            write_topology(out, data.sample);
        }
        return "All properties";
    case Page::events:
        write_events(out, data);
        return "Events";
    case Page::unattributed:
        if (const GpuSample* gpu = find_gpu(data.sample, state.subject_gpu);
            gpu != nullptr && (state.replay || data.remote != nullptr)) {
            write_unattributed_causes(out, {gpu}); // Who had the device open is not known.
        } else if (gpu != nullptr) {
            write_unattributed(out, {gpu}, data.holders);
        }
        return "Where did the memory go?";
    case Page::recording:
        write_recording(out, data.replay->info(), data.replay->steps());
        return "About this recording";
    case Page::why:
        write_why(out, state, data);
        return "What limits the work?";
    default:
        write_help(out, state);
        return "Help";
    }
}

} // namespace

void draw_text_page(Frame& frame, Rect area, Page page, const State& state, const Data& data) {
    // A long list of short lines runs in columns where there is room.
    constexpr int column_width = 70;
    const Rect inside = area.inset(2, 1);
    const int columns =
        page == Page::properties && data.sample.gpus.size() <= 6 ? std::max(inside.width / column_width, 1) : 1;
    TextLines out(inside.width / columns);
    Box box = draw_box(frame.grid, area, write_page(out, page, state, data), true);
    if (page == Page::why) {
        draw_tag(frame, box.top, hint("+-", "last " + span_text(windows.at(state.window)), true), Align::right);
    }
    frame.shows_properties = page == Page::properties || page == Page::doctor;
    draw_scrolled(frame, box, out, state.scroll.page, columns);
}

} // namespace gpuscope::tui
