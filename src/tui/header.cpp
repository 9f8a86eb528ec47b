#include <cmath>

#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "platform/clock.hpp"
#include "present/wording/glyphs.hpp"
#include "tui/panels.hpp"
#include "tui/player.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

/// "12M": four columns at most.
std::string terse(Reading bytes) {
    if (!bytes.known()) {
        return "N/A";
    }
    constexpr std::string_view units = "BKMGTP";
    double value = bytes.value();
    std::size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < units.size(); ++unit) {
        value /= kibibyte;
    }
    return std::to_string(std::lround(value)) + units[unit];
}

constexpr int traffic_width = 18;
constexpr int cpu_width = 10;
constexpr int memory_width = 15;
constexpr int meter_width = 11;

void draw_traffic(Grid& grid, Rect area, const char* label, Reading in, Reading out) {
    grid.write_line(
        area, {{label, Tone::muted}, {"↓", Tone::muted}, {padded(terse(in), 5)}, {"↑", Tone::muted}, {terse(out)}});
}

void draw_share(Grid& grid, Rect area, const char* label, bool with_meter, Reading percent, const std::string& text) {
    area = grid.write(area, label, Tone::muted);
    if (with_meter) {
        draw_meter(grid, area.take_left(meter_width - 1), percent, Tone::accent);
        area.take_left(1);
    }
    grid.write(area, text);
}

/// A badge and a file's name. They come before all else on the line, so that they show in any terminal.
void draw_file(Frame& frame, Rect& area, const Span& badge, const std::string& name, Action action) {
    constexpr int longest_name = 48;
    const Rect whole = area;
    draw_badge(frame.grid, area, badge.text, badge.tone);
    area = frame.grid.write(area, shortened(name, longest_name), Tone::strong);
    frame.on_click({whole.x, whole.y, area.x - whole.x, whole.height}, action);
    area.take_left(2);
}

void draw_job(Grid& grid, Rect& area, const JobReadings& job) {
    constexpr int job_width = 24;
    if (area.width >= job_width) {
        grid.write_line(area.take_left(job_width), {{"Job ", Tone::strong},
                                                    {"CPU ", Tone::muted},
                                                    {padded(reading_text(job["cpu_percent"], Unit::percent), 5)},
                                                    {" RAM ", Tone::muted},
                                                    {terse(job["host_memory_bytes"])}});
    }
}

void draw_host(Grid& grid, Rect area, const Sample& sample, bool wide, bool name_first) {
    const HostReadings& host = sample.host;
    const int name = name_first ? std::min(text_width(sample.hostname), 12) + 1 : 0;
    const int figures = area.width - name - cpu_width - memory_width;
    const int meter = wide && figures >= 2 * (meter_width + traffic_width) ? meter_width : 0;
    const int room = figures - (2 * meter);
    if (room >= 2 * traffic_width) {
        draw_traffic(grid, area.take_right(traffic_width - (wide ? 0 : 3)), "Net ", host["network_rx_bytes_per_second"],
                     host["network_tx_bytes_per_second"]);
        draw_traffic(grid, area.take_right(traffic_width), "Disk ", host["disk_read_bytes_per_second"],
                     host["disk_write_bytes_per_second"]);
    }
    if (room >= 0) {
        draw_share(grid, area.take_right(memory_width + meter), "RAM ", meter > 0,
                   percent_of(host["memory_used_bytes"], host["memory_total_bytes"]),
                   terse(host["memory_used_bytes"]) +
                       (host["memory_used_bytes"].known() ? "/" + terse(host["memory_total_bytes"]) : ""));
        draw_share(grid, area.take_right(cpu_width + meter), "CPU ", meter > 0, host["cpu_percent"],
                   reading_text(host["cpu_percent"], Unit::percent));
    }
    area.take_right(1);
    grid.write(area, sample.hostname, Tone::strong);
}

} // namespace

void draw_header(Frame& frame, Rect area, const State& state, const Data& data) {
    Grid& grid = frame.grid;
    const Sample& sample = data.sample;
    const Player* const player = data.replay;
    const bool wide = area.width >= 120;
    const bool names_file = player != nullptr || !state.recording_to.empty();
    area = area.inset(area.width >= 20 ? 1 : 0, 0);
    if (wide || !names_file) {
        area = grid.write(area, "gpuscope ", Tone::accent);
    }
    if (player != nullptr) {
        draw_file(frame, area, {"REPLAY", Tone::warning}, player->name(), {Verb::open_page, Page::recording});
    } else if (names_file) {
        draw_file(frame, area, {"REC", Tone::bad}, state.recording_to, {});
    }
    if (state.paused) {
        draw_badge(grid, area, "PAUSED", Tone::warning);
    }
    if (player != nullptr ? !player->has_sample() : sample.time == Instant()) {
        return;
    }
    if (wide && (player == nullptr || player->info().has_wall_clock)) {
        grid.write(area.take_right(8), local_time_text(sample.anchor.to_unix(sample.time)), Tone::muted);
    }
    if (state.has_job) {
        draw_job(grid, area, sample.job.readings);
    }
    if (player != nullptr && !sample.host_read_at) { // Most logs have nothing of the host.
        grid.write(area, sample.hostname, Tone::strong);
    } else {
        // Beside a job's figures, the host's must not go without its name.
        draw_host(grid, area, sample, wide, state.has_job);
    }
}

} // namespace gpuscope::tui
