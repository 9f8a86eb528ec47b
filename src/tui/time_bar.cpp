#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"
#include "tui/panels.hpp"
#include "tui/player.hpp"
#include "tui/recording_text.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

/// What the user should know just now; mostly nothing.
Span news(const Player& player) {
    if (player.failure()) {
        return {player.failure()->cause, Tone::bad};
    }
    if (player.loading()) {
        return {"Reading…", Tone::muted};
    }
    if (player.growing() && (player.at_end() || player.end() - player.position() < 5s)) {
        return {player.paused() ? "Still being recorded." : "Following the recorder.", Tone::good};
    }
    if (player.at_end() && player.ends_early()) {
        return {"The recording continues after --to."};
    }
    if (player.at_end()) {
        const Span ending = ending_text(player.info());
        const bool is_log = player.info().subject == Subject::log;
        return ending.text.empty() ? Span{is_log ? "The log ends." : "The recording is complete."} : ending;
    }
    const Duration silence = player.position() - player.sample().time;
    if (player.has_sample() && silence > (3 * player.info().interval) + 2s) {
        return {formatted("No reading for {}.", elapsed_text(to_seconds(silence))), Tone::warning};
    }
    return {};
}

/// "train > epoch": the outer steps as far as they fit.
void draw_present_step(Grid& grid, Rect area, const Player& player) {
    const StepIndex& steps = player.steps();
    const auto step = steps.at(player.position());
    if (!step) {
        return;
    }
    Line path{{shortened(steps.name(*step), area.width), Tone::strong}};
    for (auto outer = steps.parent(*step); outer; outer = steps.parent(*outer)) {
        const Span part{shortened(steps.name(*outer), area.width) + " > ", Tone::muted};
        if (line_width(path) + text_width(part.text) > area.width) {
            break;
        }
        path.insert(path.begin(), part);
    }
    grid.write_line(area, path);
}

void draw_track(Frame& frame, Rect area, const Player& player) {
    if (area.empty()) {
        return;
    }
    const Duration length = std::max<Duration>(player.end() - player.start(), 1us);
    const Duration width = (length + (1us * (area.width - 1))) / area.width;
    const auto marks = player.steps().marks(player.start(), width, static_cast<std::size_t>(area.width));
    const int last = area.width - 1;
    const int here =
        player.at_end() ? last : std::min(static_cast<int>((player.position() - player.start()) / width), last);
    for (int i = 0; i < area.width; ++i) {
        const auto mark = marks[static_cast<std::size_t>(i)];
        if (i == here) {
            frame.grid.put(area.x + i, area.y, U'■', {Tone::strong});
        } else if (mark) {
            frame.grid.put(area.x + i, area.y, U'│', {Tone::plain});
        } else {
            frame.grid.put(area.x + i, area.y, i < here ? U'━' : U'─', {i < here ? Tone::accent : Tone::faint});
        }
        // A click on an edge lands just inside that step, not in the one before.
        const Duration target = mark ? player.steps()[*mark].start - player.start() : width * i;
        const double share = i == last && !mark ? 1 : std::min(to_seconds(target) / to_seconds(length), 1.0);
        frame.on_click({area.x + i, area.y, 1, 1},
                       {Verb::seek_to, static_cast<int>(std::ceil(share * whole_recording))});
    }
}

void draw_transport(Frame& frame, Rect& line, const Player& player) {
    const std::string length = offset_text(player.info(), player.end());
    const std::string position =
        padded(offset_text(player.info(), player.position()), text_width(length), Align::right);
    const bool waits = player.paused() || (player.at_end() && !player.growing());
    const Span motion = waits ? Span{player.at_end() ? "END" : "PAUSED", Tone::warning} : Span{"▶", Tone::good};
    draw_tag(frame, line, {motion, {" " + position, Tone::strong}, {" / " + length, Tone::muted}}, Align::left,
             Verb::pause);
    draw_tag(frame, line, {{formatted("{:g}×", player.speed()), player.speed() == 1 ? Tone::muted : Tone::accent}},
             Align::left, {Verb::change_speed, 1});
    line.take_left(1);
}

} // namespace

void draw_time_bar(Frame& frame, Rect area, const Player& player) {
    Rect line = area.take_bottom(1);
    draw_transport(frame, line, player);
    line.take_right(1);
    const Span note = news(player);
    if (!area.empty()) {
        draw_track(frame, area.inset(1, 0), player);
    } else if (note.text.empty()) {
        draw_track(frame, line.take_right(line.width * 2 / 3), player);
    }
    frame.grid.write(line.take_right(text_width(note.text)), note);
    line.take_right(1);
    draw_present_step(frame.grid, line, player);
}

} // namespace gpuscope::tui
