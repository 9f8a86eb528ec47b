#include "base/text.hpp"
#include "base/units.hpp"
#include "health/notices.hpp"
#include "model/reading_text.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"
#include "tui/panels.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

constexpr int check_width = 4;
constexpr int percent_width = 4;
constexpr int memory_text_width = 15;
constexpr int least_meter_width = 5;
constexpr double nearly_full_percent = 95;

/// The columns of one line. Those that a narrow terminal has no room for are empty.
struct Columns {
    Rect check, index, name, utilization, sm, memory, temperature, power, clock, state;

    [[nodiscard]] Columns at(int y) const {
        Columns moved = *this;
        for (Rect* column : {&moved.check, &moved.index, &moved.name, &moved.utilization, &moved.sm, &moved.memory,
                             &moved.temperature, &moved.power, &moved.clock, &moved.state}) {
            column->y = y;
        }
        return moved;
    }
};

bool has_sm_column(const GpuSample& gpu) {
    const Reason reason = gpu.readings["sm_active_percent"].reason();
    return reason == Reason::none || reason == Reason::not_read || reason == Reason::failed ||
           reason == Reason::implausible;
}

Columns lay_out_columns(Rect line, const std::vector<DeviceRow>& rows, const Sample& sample) {
    int state_width = 9; // "power cap" comes and goes, and must not move the columns
    int index_width = 1;
    int name_width = 4;
    bool sm = false;
    for (const DeviceRow& row : rows) {
        const auto slice = row.slice != nullptr ? std::optional(row.slice->index) : std::nullopt;
        index_width =
            std::max(index_width, text_width(row.gpu->device.label() + (slice ? ":" + std::to_string(*slice) : "")));
        name_width =
            std::max(name_width, text_width(row.slice != nullptr ? row.slice->profile : short_name(row.gpu->device)));
        sm = sm || has_sm_column(*row.gpu);
        if (row.slice == nullptr && row.gpu->status == GpuStatus::ok) {
            const std::vector<Notice> all = notices(*row.gpu, sample);
            state_width = std::max(state_width, all.empty() ? 0 : text_width(all.front().brief));
        }
    }
    const int width = line.width;
    const int gap = width >= 100 ? 2 : 1;
    const auto left = [&](int columns) {
        const Rect column = line.take_left(columns);
        line.take_left(column.empty() ? 0 : gap);
        return column;
    };
    const auto right = [&](int columns, int least_width) {
        const Rect column = line.take_right(width >= least_width ? columns : 0);
        line.take_right(column.empty() ? 0 : gap);
        return column;
    };
    Columns columns;
    columns.check = line.take_left(check_width);
    columns.index = left(index_width);
    columns.name = left(std::min(name_width, width / 5));
    columns.state = right(state_width, 70);
    columns.clock = right(8, 120);
    columns.power = right(9, 60);
    columns.temperature = right(5, 50);
    const int meters = sm ? 3 : 2;
    const int spare = line.width - memory_text_width - ((meters - 1) * (percent_width + gap));
    // With little room, the one meter that fits goes to utilisation.
    const int meter = spare / meters > least_meter_width ? spare / meters : 0;
    columns.utilization = left(percent_width + std::max(meter > 0 ? meter : spare, 0));
    columns.sm = left(sm ? percent_width + meter : 0);
    columns.memory = line;
    return columns;
}

void draw_heading(Grid& grid, const Columns& columns) {
    const auto title = [&](Rect column, std::string_view text, std::string_view brief) {
        const bool fits = column.width > text_width(text);
        grid.write(column, fits ? text : brief, Tone::muted,
                   column.width <= percent_width ? Align::right : Align::left);
    };
    grid.write(columns.index, "#", Tone::muted, Align::right);
    grid.write(columns.name, "Name", Tone::muted);
    title(columns.utilization, "Utilisation", "Util");
    title(columns.sm, "SM activity", "SM");
    grid.write(columns.memory, "Memory", Tone::muted,
               columns.memory.width > memory_text_width + least_meter_width ? Align::left : Align::right);
    grid.write(columns.temperature, "Temp", Tone::muted, Align::right);
    grid.write(columns.power, "Power", Tone::muted, Align::right);
    grid.write(columns.clock, "Clock", Tone::muted, Align::right);
    grid.write(columns.state, "State", Tone::muted);
}

void draw_gauge(Grid& grid, Rect area, Reading percent, Tone tone, const Span& text, int text_room) {
    if (!percent.known()) {
        grid.write(area, text_width(text.text) > area.width ? Span{"N/A", text.tone} : text, Align::right);
        return;
    }
    grid.write(area.take_right(text_room), text, Align::right);
    area.take_right(1);
    if (area.width >= least_meter_width - 1) {
        draw_meter(grid, area, percent, tone);
    }
}

void draw_percent(Grid& grid, Rect area, Reading percent, Tone tone) {
    draw_gauge(grid, area, percent, tone, reading_span(percent, Unit::percent), percent_width);
}

void draw_memory(Grid& grid, Rect area, Reading used, Reading total) {
    const Reading percent = percent_of(used, total);
    Span text = reading_span(used, Unit::bytes);
    if (percent.known()) {
        text.text = formatted("{:.1f}/{:.1f} GiB", used.value() / gibibyte, total.value() / gibibyte);
    }
    const bool full = percent.value_or(0) >= nearly_full_percent;
    text.tone = full ? Tone::warning : text.tone;
    draw_gauge(grid, area, percent, full ? Tone::warning : Tone::memory, text, memory_text_width);
}

Tone temperature_tone(const GpuSample& gpu) {
    constexpr double warning_margin = 8;
    const Reading limit = gpu.properties ? gpu.properties->slowdown_celsius : Reading();
    const Reading celsius = gpu.readings["temperature_celsius"];
    if (!limit.known() || !celsius.known() || celsius.value() < limit.value() - warning_margin) {
        return Tone::plain;
    }
    return celsius.value() < limit.value() ? Tone::warning : Tone::bad;
}

void draw_gpu(Grid& grid, const Columns& columns, Rect line, const GpuSample& gpu, const Sample& sample, bool watched) {
    const GpuReadings& readings = gpu.readings;
    grid.write(columns.check, watched ? "[x]" : "[ ]", watched ? Tone::accent : Tone::muted);
    grid.write(columns.index, gpu.device.label(), Tone::strong, Align::right);
    grid.write(columns.name, short_name(gpu.device), watched ? Tone::strong : Tone::muted);
    const std::vector<Notice> all = notices(gpu, sample);
    if (gpu.status != GpuStatus::ok) {
        const auto status = std::ranges::find(all, status_id(gpu.status), &Notice::id);
        const auto xid = std::ranges::find(all, "xid", &Notice::id);
        line.take_left(columns.utilization.x - line.x);
        grid.write_line(line, {{std::string(status->id) + (xid != all.end() ? " after " + xid->brief : ""),
                                tone_of(status->severity)},
                               {status->text.substr(status->id.size()), Tone::muted}});
        return;
    }
    draw_percent(grid, columns.utilization, readings["utilization_percent"], Tone::utilization);
    draw_percent(grid, columns.sm, readings["sm_active_percent"], Tone::sm);
    draw_memory(grid, columns.memory, readings["memory_used_bytes"], readings["memory_total_bytes"]);
    grid.write(columns.temperature, reading_span(readings["temperature_celsius"], Unit::celsius, temperature_tone(gpu)),
               Align::right);
    const std::string power = power_label(readings);
    grid.write(columns.power,
               text_width(power) > columns.power.width ? reading_text(readings["power_watts"], Unit::watts) : power,
               readings["power_watts"].known() ? Tone::plain : Tone::muted, Align::right);
    grid.write(columns.clock, reading_span(readings["sm_clock_mhz"], Unit::megahertz), Align::right);
    if (!all.empty()) {
        grid.write(columns.state, all.front().brief, tone_of(all.front().severity));
    } else if (gpu.mig) {
        grid.write(columns.state, "MIG", Tone::muted);
    }
}

void draw_slice(Grid& grid, const Columns& columns, const GpuSample& gpu, const Slice& slice) {
    grid.write(columns.index, device_label(gpu.device.index, slice.index), Tone::muted, Align::right);
    grid.write(columns.name, slice.profile);
    draw_percent(grid, columns.sm, slice.sm_active_percent, Tone::sm);
    draw_memory(grid, columns.memory, slice.memory_used_bytes, slice.memory_total_bytes);
    const auto count =
        static_cast<std::size_t>(std::ranges::count(gpu.processes, std::optional(slice.index), &Process::slice));
    grid.write(columns.utilization, count > 0 ? counted(count, "process", "processes") : "free", Tone::muted,
               Align::right);
}

} // namespace

void draw_devices(Frame& frame, Rect area, const State& state, const Sample& sample,
                  const std::vector<DeviceRow>& rows) {
    const bool focused = state.focus == Panel::devices;
    frame.on_click(area, {Verb::focus, Panel::devices});
    Box box = draw_box(frame.grid, area, "Devices", focused);
    draw_tag(frame, box.top, {{driver_label(sample.driver), Tone::muted}}, Align::right);
    const int count = static_cast<int>(rows.size());
    const Rect doctor =
        draw_tag(frame, box.bottom, state.replay ? hint("R", "About this recording") : hint("d", "Not seeing a GPU?"),
                 Align::left, {Verb::open_page, Page::doctor});
    if (focused && state.device_cursor >= count) {
        frame.grid.select(doctor);
    }
    const Columns columns = lay_out_columns(box.inside.line(0), rows, sample);
    if (box.inside.height > 1) {
        draw_heading(frame.grid, columns);
        box.inside.take_top(1);
    }
    const int first =
        scrolled_to(state.scroll.devices, std::min(state.device_cursor, count - 1), count, box.inside.height);
    frame.scroll.devices = first;
    draw_position(frame, box.bottom, first, count, box.inside.height);
    frame.leave_border(box.bottom);
    for (int i = first; i < std::min(count, first + box.inside.height); ++i) {
        const DeviceRow& row = rows[static_cast<std::size_t>(i)];
        const Rect line = box.inside.line(i - first);
        const Columns cells = columns.at(line.y);
        const int index = row.gpu->device.index;
        frame.on_click(line, {Verb::select_device, i});
        if (row.slice != nullptr) {
            draw_slice(frame.grid, cells, *row.gpu, *row.slice);
        } else {
            draw_gpu(frame.grid, cells, line, *row.gpu, sample, !state.unwatched.contains(index));
            frame.on_click(cells.check, {Verb::toggle_watch, index});
        }
        if (focused && i == state.device_cursor) {
            frame.grid.select(line.inset(-1, 0));
        }
    }
}

} // namespace gpuscope::tui
