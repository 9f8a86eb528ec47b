#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"
#include "tui/panels.hpp"
#include "tui/signal_list.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

Box draw_dialog(Frame& frame, Rect area, std::string_view title, Size content) {
    const int width = std::min(content.width + 4, area.width);
    const int height = std::min(content.height + 2, area.height);
    const Rect dialog{area.x + ((area.width - width) / 2), area.y + ((area.height - height) / 2), width, height};
    frame.grid.fill(dialog.inset(-1, 0), U' ', {});
    frame.on_click(dialog, Verb::none);
    return draw_box(frame.grid, dialog, title, true);
}

void draw_list(Frame& frame, Rect area, std::string_view title, const std::vector<Line>& items, int cursor) {
    int width = text_width(title) + 4;
    for (const Line& item : items) {
        width = std::max(width, line_width(item));
    }
    const int count = static_cast<int>(items.size());
    const Rect inside = draw_dialog(frame, area, title, {width, count}).inside;
    const int first = scrolled_to(0, cursor, count, inside.height);
    for (int i = first; i < std::min(count, first + inside.height); ++i) {
        const Rect line = inside.line(i - first);
        frame.grid.write_line(line, items[static_cast<std::size_t>(i)]);
        frame.on_click(line, {Verb::select_item, i});
        if (i == cursor) {
            frame.grid.select(line.inset(-1, 0));
        }
    }
}

} // namespace

void draw_menu(Frame& frame, Rect area, const State& state) {
    const std::string target = formatted("{} ({})", state.subject.pid, shortened(process_name(state.subject).text, 24));
    if (state.menu == Menu::sort) {
        const auto item = [](std::string_view name) { return Line{{std::string(name)}}; };
        draw_list(frame, area, "Sort by", transformed(sort_names, item), state.menu_cursor);
    } else if (state.menu == Menu::signal) {
        const auto item = [](const SignalChoice& signal) {
            return Line{{padded(signal.name, 9), Tone::strong}, {std::string(signal.effect), Tone::muted}};
        };
        draw_list(frame, area, "Signal " + target, transformed(signal_choices, item), state.menu_cursor);
    } else {
        const std::string question =
            formatted("Send {} to {} of {}?", signal_choices.at(static_cast<std::size_t>(state.menu_cursor)).name,
                      target, shortened(process_user(state.subject).text, 16));
        Box box = draw_dialog(frame, area, "Confirm", {text_width(question), 3});
        draw_centered(frame.grid, box.inside, {question, Tone::warning});
        draw_tag(frame, box.bottom, hint("n", "cancel"), Align::right, Verb::close);
        draw_tag(frame, box.bottom, hint("y", "send"), Align::right, Verb::send_signal);
    }
}

} // namespace gpuscope::tui
