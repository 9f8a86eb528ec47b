#include "present/terminal/hosts_text.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/hosts_tables.hpp"
#include "present/terminal/snapshot_text.hpp"
#include "present/terminal/table_lines.hpp"

namespace gpuscope {
namespace {

void write_rows(TextLines& out, const doc::Table& table) {
    if (table.rows.empty()) {
        return;
    }
    const TableLines lines(table, out.width());
    out.add();
    out.add(lines.heading());
    std::ranges::for_each(table.rows, [&](const doc::Table::Row& row) { out.add(lines.row(row)); });
}

} // namespace

void write_hosts(TextLines& out, std::span<const ShownHost> hosts, bool counters) {
    out.add(
        {{doc::hosts_headline(hosts), Tone::strong}, {" · " + local_time_text(anchor_now().unix_time), Tone::muted}});
    write_rows(out, doc::hosts_table(hosts, true));
    const std::vector<Sample> samples = transformed(hosts, shown_sample);
    if (counters) {
        write_counters(out, samples);
    }
    write_rows(out, doc::processes_table(hosts));
    write_rows(out, doc::users_table(hosts));
    write_notices(out, samples);
    if (const std::vector<doc::Note> notes = doc::hosts_notes(hosts); !notes.empty()) {
        out.add();
        write_blocks(out, std::vector<doc::Block>(notes.begin(), notes.end()));
    }
}

void write_brief_hosts(TextLines& out, std::span<const ShownHost> hosts) {
    write_brief_snapshot(out, transformed(hosts, shown_sample));
    for (const doc::Table::Row& row : doc::hosts_table(hosts, false).rows) {
        if (!row.remark.text.empty()) {
            out.add({{formatted("[{}]  ", row.cells.front().text), Tone::accent}, {row.remark.text, row.remark.tone}});
        }
    }
}

} // namespace gpuscope
