#include "tui/overview.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/hosts_tables.hpp"
#include "present/terminal/table_lines.hpp"
#include "present/wording/glyphs.hpp"
#include "tui/keys.hpp"
#include "tui/panels.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

constexpr int list_frame = 3; // two borders and a heading
constexpr int least_lower_height = list_frame + 3;
constexpr int least_height_for_two_lists = 14;
constexpr int least_width_for_three_lists = 130;
constexpr int users_list_width = 50;

std::size_t place_of(List list) {
    return static_cast<std::size_t>(list);
}

/// The hosts have first call on the screen, but leave the other lists a few rows.
int most_hosts_height(int body_height) {
    return body_height - std::max(least_lower_height, body_height / 5);
}

/// By List. Those that there is no room for are empty.
std::array<Rect, list_count> lay_out_lists(Rect body, const Overview& overview, const State& state, List focus) {
    std::array<Rect, list_count> areas{};
    if (state.maximized || body.height < least_height_for_two_lists) {
        areas.at(place_of(focus)) = body;
        return areas;
    }
    const auto wanted = [&](List list) {
        return std::max(static_cast<int>(overview.tables.at(place_of(list)).rows.size()), 1) + list_frame;
    };
    const int most = focus == List::hosts ? most_hosts_height(body.height) : body.height / 2;
    auto& [hosts, users, processes] = areas;
    hosts = body.take_top(std::min(wanted(List::hosts), std::max(most, body.height - wanted(focus))));
    if (body.width >= least_width_for_three_lists) {
        users = body.take_left(users_list_width);
    } else if (body.height >= wanted(List::users) + least_lower_height) {
        users = body.take_top(wanted(List::users));
    }
    (focus == List::users && users.empty() ? users : processes) = body;
    return areas;
}

/// "ada 4 GPUs · bob 1", for where the users' list has no room.
Line users_line(const doc::Table& users, int width) {
    Line line;
    for (std::size_t i = 0; i < users.rows.size(); ++i) {
        const std::vector<doc::Cell>& cells = users.rows[i].cells;
        const Line part{
            {i == 0 ? "GPUs by user: " : " · ", Tone::muted}, {cells[0].text, Tone::strong}, {" " + cells[1].text}};
        const Span rest{formatted(" · {} more", users.rows.size() - i), Tone::muted};
        if (line_width(line) + line_width(part) + (i + 1 < users.rows.size() ? text_width(rest.text) : 0) > width) {
            line.push_back(rest);
            break;
        }
        line.insert(line.end(), part.begin(), part.end());
    }
    return line;
}

/// Why the row is as it is: the remedy for a host that is down, or the meaning of a state.
std::string explanation_of(const doc::Table::Row& row) {
    const auto cell = std::ranges::find_if(row.cells, [](const doc::Cell& each) { return !each.tooltip.empty(); });
    return cell != row.cells.end() ? cell->tooltip : row.remark.tooltip;
}

/// Gives what is free of its top border.
Rect draw_list(Frame& frame, Rect area, List list, const Overview& overview, const State& state,
               OverviewState& chosen) {
    const doc::Table& table = overview.tables.at(place_of(list));
    const bool focused = chosen.focus == list;
    frame.on_click(area, {Verb::focus, list});
    Box box = draw_box(frame.grid, area, table.title, focused);
    const int count = static_cast<int>(table.rows.size());
    int& cursor = chosen.cursors.at(place_of(list));
    cursor = std::max(std::min(cursor, count - 1), 0);
    if (count == 0) {
        const bool filters = !state.filter.empty() || state.selection.filters_processes();
        draw_centered(frame.grid, box.inside, {filters ? "Nothing matches." : "No process is known.", Tone::muted});
        return box.top;
    }
    const TableLines lines(table, box.inside.width);
    frame.grid.write_line(box.inside.take_top(box.inside.height > 1 ? 1 : 0), lines.heading());
    int& first = chosen.scrolls.at(place_of(list));
    first = scrolled_to(first, cursor, count, box.inside.height);
    draw_position(frame, box.bottom, first, count, box.inside.height);
    for (int i = first; i < std::min(count, first + box.inside.height); ++i) {
        const doc::Table::Row& row = table.rows[static_cast<std::size_t>(i)];
        const Rect line = box.inside.line(i - first);
        frame.grid.write_line(line, lines.row(row));
        const bool current = focused && i == cursor;
        frame.on_click(line,
                       current ? Action(Verb::confirm)
                               : Action(Verb::select_row, (i * static_cast<int>(list_count)) + static_cast<int>(list)));
        if (current) {
            frame.grid.select(line.inset(-1, 0));
            draw_tag(frame, box.bottom, {{shortened(explanation_of(row), box.bottom.width - 2)}}, Align::left);
        }
    }
    return box.top;
}

void draw_overview_header(Frame& frame, Rect area, const Overview& overview, const State& state, bool paused) {
    area = frame.grid.write(area.inset(1, 0), "gpuscope ", Tone::accent);
    if (paused) {
        draw_badge(frame.grid, area, "PAUSED", Tone::warning);
    }
    area = frame.grid.write(area, overview.headline, Tone::strong);
    draw_tag(frame, area, {{overview.time, Tone::muted}}, Align::right);
    if (!state.filter.empty()) {
        draw_tag(frame, area, hint("/", shortened(state.filter, 24), true), Align::left, Verb::edit_filter);
    }
    if (state.selection.filters_processes()) {
        draw_tag(frame, area, {{formatted("only {}", state.selection.process_option()), Tone::warning}}, Align::left);
    }
}

void draw_overview_keys(Frame& frame, Rect area, const Overview& overview, const State& state,
                        const OverviewState& chosen) {
    const auto key = [&](bool wanted, std::string_view name, std::string_view label, Action action) {
        if (wanted) {
            draw_tag(frame, area, hint(name, label), Align::left, action);
        }
    };
    const bool on_lists = state.page == Page::none;
    key(true, "q", "quit", Verb::quit);
    key(true, "?", "help", {Verb::open_page, Page::help});
    key(!on_lists, "Esc", "back", Verb::close);
    key(on_lists, "Enter", chosen.focus == List::users ? "only this user" : "open host", Verb::confirm);
    key(on_lists, "Space", overview.with_gpus ? "hide GPUs" : "show GPUs", Verb::toggle_watch);
    key(on_lists, "Tab", "list", {Verb::cycle_focus, 1});
    key(on_lists, "/", "filter", Verb::edit_filter);
    key(on_lists, "z", state.maximized ? "restore" : "enlarge", Verb::maximize);
    key(true, "r", "reconnect", Verb::reverse_sort);
    key(true, "p", chosen.paused ? "resume" : "pause", Verb::pause);
}

void draw_overview_page(Frame& frame, Rect area, const Overview& overview, const State& state) {
    TextLines out(area.inset(2, 1).width);
    if (state.page == Page::help) {
        write_overview_help(out);
    } else if (overview.notes.empty()) {
        out.paragraph({"Every host answers, and nothing is missing.", Tone::muted});
    } else {
        write_blocks(out, std::vector<doc::Block>(overview.notes.begin(), overview.notes.end()));
    }
    Box box = draw_box(frame.grid, area, state.page == Page::help ? "Help" : "What is wrong or missing?", true);
    draw_scrolled(frame, box, out, state.scroll.page);
}

} // namespace

Overview make_overview(std::span<const HostView> hosts, Size size, const State& state, const OverviewState& chosen) {
    const std::vector<ShownHost> shown = shown_hosts(hosts, state.selection, state.filter);
    const int rows = doc::count_rows(shown) + list_frame;
    const int body_height = size.height - 2;
    const bool with_gpus =
        chosen.with_gpus.value_or(rows <= (state.maximized ? body_height : most_hosts_height(body_height)));
    return {.headline = doc::hosts_headline(shown),
            .time = local_time_text(anchor_now().unix_time),
            .tables = {doc::hosts_table(shown, with_gpus), doc::users_table(shown), doc::processes_table(shown)},
            .notes = doc::hosts_notes(shown),
            .with_gpus = with_gpus};
}

Frame draw_overview(Size size, const Overview& overview, const State& state, OverviewState& chosen) {
    Frame frame{.grid = Grid(size), .scroll = state.scroll};
    Rect body{0, 0, size.width, size.height};
    draw_overview_header(frame, body.take_top(1), overview, state, chosen.paused);
    if (const Rect footer = body.take_bottom(1); !draw_prompt(frame, footer, state)) {
        draw_overview_keys(frame, footer, overview, state, chosen);
    }
    if (state.page != Page::none) {
        draw_overview_page(frame, body, overview, state);
        return frame;
    }
    const auto [hosts, users, processes] = lay_out_lists(body, overview, state, chosen.focus);
    if (Rect border = hosts.empty() ? Rect() : draw_list(frame, hosts, List::hosts, overview, state, chosen);
        !overview.notes.empty()) {
        draw_tag(frame, border, hint("d", "what is wrong or missing?"), Align::right, {Verb::open_page, Page::doctor});
    }
    if (!users.empty()) {
        draw_list(frame, users, List::users, overview, state, chosen);
    }
    if (Rect border =
            processes.empty() ? Rect() : draw_list(frame, processes, List::processes, overview, state, chosen);
        users.empty()) {
        draw_tag(frame, border, users_line(overview.tables[place_of(List::users)], border.width - 2), Align::right,
                 {Verb::focus, List::users});
    }
    return frame;
}

std::optional<RowTarget> target_of(const Overview& overview, List list, int row) {
    const std::vector<doc::Table::Row>& rows = overview.tables.at(place_of(list)).rows;
    if (list == List::users || row < 0 || row >= std::ssize(rows)) {
        return std::nullopt;
    }
    auto at = rows.begin() + row;
    const auto gpu = at->cells.at(list == List::processes ? 1 : 0).value;
    while (at->depth > 0) {
        --at;
    }
    return RowTarget{at->cells.front().link.at("host"), gpu ? std::optional(static_cast<int>(*gpu)) : std::nullopt};
}

} // namespace gpuscope::tui
