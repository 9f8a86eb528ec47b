#include "base/text.hpp"
#include "platform/file.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"
#include "tui/panels.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

struct Column {
    std::string_view title;
    std::optional<SortKey> sort;
    int width = 0;
    int least_table_width = 0; ///< in a narrower table it is left out
    Align align = Align::right;
    Span (*cell)(const ProcessRow&) = nullptr;
};

Span reading_cell(const ProcessRow& row, ProcessMetric metric, Tone tone = Tone::plain) {
    return row.process != nullptr ? reading_span(row.process->readings[metric], metric.info().unit, tone) : Span{};
}

Span gpu_cell(const ProcessRow& row) {
    if (row.gpu == nullptr) {
        return {};
    }
    if (!row.gpu->device.host.empty()) {
        return {row.gpu->device.label()};
    }
    return {device_label(row.id.gpu_index, row.process != nullptr ? row.process->slice : std::nullopt)};
}

Span pid_cell(const ProcessRow& row) {
    if (row.id.kind == RowId::Kind::unattributed) {
        return {};
    }
    return {std::to_string(row.id.process.pid), row.process != nullptr ? Tone::plain : Tone::muted};
}

Span memory_cell(const ProcessRow& row) {
    return row.id.kind == RowId::Kind::unattributed
               ? reading_span(row.gpu->readings["memory_unattributed_bytes"], Unit::bytes, Tone::warning)
               : reading_cell(row, "memory_bytes", Tone::memory);
}

Span utilization_cell(const ProcessRow& row) {
    const Span cell = reading_cell(row, "utilization_percent", Tone::utilization);
    return cell.tone == Tone::muted ? Span{"N/A", Tone::muted} : cell;
}

Span name_cell(const ProcessRow& row) {
    if (row.id.kind == RowId::Kind::unattributed) {
        return {"(unattributed)", Tone::warning};
    }
    return row.process != nullptr ? process_name(*row.process) : Span{std::string(row.ancestor_name), Tone::muted};
}

Span command_cell(const ProcessRow& row) {
    if (row.id.kind == RowId::Kind::unattributed) {
        return {"no listed process holds this: press Enter to see why", Tone::muted};
    }
    return row.process != nullptr && row.process->identity ? Span{row.process->identity->command, Tone::muted} : Span{};
}

/// The command after the program, beginning with a script's name and not its folder.
std::string arguments_of(const ProcessRow& row) {
    std::string_view rest =
        row.process != nullptr && row.process->identity ? std::string_view(row.process->identity->command) : "";
    take_word(rest);
    const std::string_view first = base_name(take_word(rest));
    return std::string(first).append(rest);
}

Span job_cell(const ProcessRow& row) {
    return {row.process != nullptr ? process_placement(*row.process) : ""};
}

Span rank_cell(const ProcessRow& row) {
    return {row.process != nullptr ? process_rank(*row.process) : ""};
}

Span owner_cell(const ProcessRow& row) {
    return row.process != nullptr ? owner_label(row.process->owner) : Span{};
}

constexpr auto fixed_columns = std::to_array<Column>({
    {"GPU", SortKey::gpu, 4, 0, Align::right, gpu_cell},
    {"PID", SortKey::pid, 7, 0, Align::right, pid_cell},
    {"User", SortKey::user, 8, 56, Align::left,
     [](const ProcessRow& row) { return row.process != nullptr ? process_user(*row.process) : Span{}; }},
    {"Type", SortKey::type, 4, 62, Align::left,
     [](const ProcessRow& row) { return Span{std::string(row.process != nullptr ? row.process->type() : "")}; }},
    {"GPU mem", SortKey::gpu_memory, 9, 0, Align::right, memory_cell},
    {"GPU%", SortKey::gpu_utilization, 5, 40, Align::right, utilization_cell},
    {"CPU%", SortKey::cpu, 5, 68, Align::right, [](const ProcessRow& row) { return reading_cell(row, "cpu_percent"); }},
    {"Host mem", SortKey::host_memory, 9, 100, Align::right,
     [](const ProcessRow& row) { return reading_cell(row, "host_memory_bytes"); }},
    {"Time", SortKey::elapsed, 8, 74, Align::right,
     [](const ProcessRow& row) { return reading_cell(row, "elapsed_seconds"); }},
});

int room_beside(const std::vector<Column>& columns, int width, int gap) {
    for (const Column& column : columns) {
        width -= column.width + gap;
    }
    return width;
}

/// Adds the column for the Slurm job or container. If room is short, it replaces columns that say less.
void add_job_column(std::vector<Column>& columns, int width, int gap, int job_width) {
    constexpr int least_job_width = 10;
    constexpr int room_for_name = 18;
    const auto spare = [&](const std::vector<Column>& kept) {
        return room_beside(kept, width - room_for_name - gap, gap);
    };
    const auto drop = [&](std::vector<Column>& kept, SortKey key) {
        if (spare(kept) < job_width) {
            std::erase_if(kept, [&](const Column& column) { return column.sort == key; });
        }
    };
    drop(columns, SortKey::type);
    std::vector<Column> fewer = columns;
    drop(fewer, SortKey::elapsed);
    if (spare(fewer) >= std::min(job_width, least_job_width)) {
        fewer.push_back({"Job", std::nullopt, std::min(job_width, spare(fewer)), 0, Align::left, job_cell});
        columns = std::move(fewer);
    }
}

/// The columns that fit `width`, with the ones for text as wide as the visible rows need.
std::vector<Column> columns_for(int width, int gap, std::span<const ProcessRow> rows, bool has_job) {
    constexpr int least_command_width = 24; // In less, the name and the arguments say more than the program's path.
    constexpr int least_width_for_ranks = 46;
    const bool has_ranks =
        std::ranges::any_of(rows, [](const ProcessRow& row) { return !rank_cell(row).text.empty(); });
    std::vector<Column> columns;
    for (Column column : fixed_columns) {
        for (const ProcessRow& row : rows) {
            if (column.sort == SortKey::gpu && row.gpu != nullptr && !row.gpu->device.host.empty()) {
                column.width = std::max(column.width, std::min(text_width(gpu_cell(row).text), width / 5));
            }
        }
        if (width >= column.least_table_width) {
            columns.push_back(column);
        }
        if (column.sort == SortKey::pid && has_ranks && width >= least_width_for_ranks) {
            columns.push_back({"Rank", std::nullopt, 4, 0, Align::right, rank_cell});
        }
    }
    if (has_job && room_beside(columns, width, gap) >= 14) {
        columns.push_back({"Owner", std::nullopt, 5, 0, Align::left, owner_cell});
    }
    int job_width = 0;
    int name_width = 8;
    for (const ProcessRow& row : rows) {
        job_width = std::max(job_width, text_width(job_cell(row).text));
        name_width = std::max(name_width, text_width(row.branches) + std::min(text_width(name_cell(row).text), 24));
    }
    if (job_width > 0) {
        add_job_column(columns, width, gap, std::min(job_width, std::max(20, width / 4)));
    }
    const int room = room_beside(columns, width, gap);
    const bool with_command = room - name_width - gap >= least_command_width;
    columns.push_back(
        {"Name", SortKey::name, with_command ? name_width : std::max(room, 0), 0, Align::left, name_cell});
    if (with_command) {
        columns.push_back({"Command", std::nullopt, room - name_width - gap, 0, Align::left, command_cell});
    }
    return columns;
}

void draw_heading(Frame& frame, Rect line, const std::vector<Column>& columns, int gap, const State& state) {
    for (const Column& column : columns) {
        const Rect cell = line.take_left(column.width);
        const bool sorted = column.sort == state.sort;
        const Rect rest = frame.grid.write(cell, column.title, sorted ? Tone::accent : Tone::muted, column.align);
        line.take_left(gap);
        if (sorted && !cell.empty()) {
            frame.grid.put(rest.x, cell.y, sorts_downwards(state.sort) != state.reversed ? U'▼' : U'▲', {Tone::accent});
        }
        if (column.sort) {
            frame.on_click(cell, {Verb::sort_by, *column.sort});
        }
    }
}

void draw_row(Grid& grid, Rect line, const std::vector<Column>& columns, int gap, const ProcessRow& row) {
    for (const Column& column : columns) {
        Rect cell = line.take_left(column.width);
        line.take_left(gap);
        if (column.sort == SortKey::name) {
            // In a deep tree the lines give way, from the left, before the name does.
            std::string_view branches = row.branches;
            while (!branches.empty() && text_width(branches) > cell.width / 2 + 4) {
                take_glyph(branches);
            }
            cell = grid.write(cell, branches, Tone::faint);
        }
        const bool is_job = column.cell == job_cell && row.process != nullptr;
        cell = grid.write(cell, is_job ? Span{process_placement(*row.process, cell.width)} : column.cell(row),
                          column.align);
        if (column.sort == SortKey::name && &column == &columns.back() && cell.width > 4) {
            grid.write(cell, " " + arguments_of(row), Tone::muted); // Or every job would be just "python".
        }
    }
}

std::string why_empty(const State& state, const Sample& sample) {
    if (!state.filter.empty() || state.selection.filters_processes()) {
        return "No process matches.";
    }
    for (const GpuSample* gpu : watched_gpus(state, sample)) {
        if (gpu->processes_unknown != Reason::none) {
            return formatted("GPU {}'s processes are unknown ({}).", gpu->device.index,
                             reason_text(gpu->processes_unknown));
        }
    }
    return state.unwatched.empty() ? "No process is using a GPU." : "No process is using a watched GPU.";
}

} // namespace

void draw_processes(Frame& frame, Rect area, const State& state, const std::vector<ProcessRow>& rows,
                    const Sample& sample) {
    const bool focused = state.focus == Panel::processes;
    frame.on_click(area, {Verb::focus, Panel::processes});
    Box box = draw_box(frame.grid, area, "Processes", focused);
    if (!state.filter.empty()) {
        draw_tag(frame, box.top, hint("/", shortened(state.filter, 24), true), Align::left, Verb::edit_filter);
    }
    if (state.selection.filters_processes()) {
        draw_tag(frame, box.top, {{formatted("only {}", state.selection.process_option()), Tone::warning}},
                 Align::left);
    }
    draw_tag(frame, box.top, hint("F6", sort_names.at(static_cast<std::size_t>(state.sort))), Align::right,
             Verb::choose_sort);
    draw_tag(frame, box.top, hint("F5", "tree", state.tree), Align::right, Verb::toggle_tree);

    const Rect heading = box.inside.take_top(box.inside.height > 1 ? 1 : 0);
    const int count = static_cast<int>(rows.size());
    const int cursor = cursor_in(rows, state);
    const int first = scrolled_to(state.scroll.processes, cursor, count, box.inside.height);
    frame.scroll.processes = first;
    draw_position(frame, box.bottom, first, count, box.inside.height);
    if (focused && count > box.inside.height && !state.maximized) {
        draw_tag(frame, box.bottom, hint("z", "enlarge"), Align::right, Verb::maximize);
    }
    frame.leave_border(box.bottom);
    const auto shown = std::span(rows).subspan(static_cast<std::size_t>(first),
                                               static_cast<std::size_t>(std::min(count - first, box.inside.height)));
    const int gap = box.inside.width >= 120 ? 2 : 1;
    const std::vector<Column> columns = columns_for(box.inside.width, gap, shown, state.has_job);
    draw_heading(frame, heading, columns, gap, state);
    for (int i = 0; i < std::ssize(shown); ++i) {
        const Rect line = box.inside.line(i);
        draw_row(frame.grid, line, columns, gap, shown[static_cast<std::size_t>(i)]);
        const bool current = focused && first + i == cursor;
        frame.on_click(line, current ? Action(Verb::confirm) : Action(Verb::select_process, first + i));
        if (current) {
            frame.grid.select(line.inset(-1, 0));
        }
    }
    if (rows.empty()) {
        draw_centered(frame.grid, box.inside, {why_empty(state, sample), Tone::muted});
    }
}

} // namespace gpuscope::tui
