#include "present/document/blocks_text.hpp"

#include <ranges>

#include "base/text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

/// A long name starts on a line of its own if the figures leave it less room than this.
constexpr int least_room_for_name = 24;
constexpr int widest_owner = 32;

/// Names of steps often differ only at their ends, so it keeps both ends.
std::string cut_in_the_middle(std::string_view text, int width) {
    if (text_width(text) <= width) {
        return std::string(text);
    }
    std::string_view tail = text;
    for (int tail_width = text_width(text); tail_width > width / 2;) {
        tail_width -= take_glyph(tail).width;
    }
    return shortened(text, width - text_width(tail)).append(tail);
}

class BlockWriter {
public:
    BlockWriter(TextLines& out, TextOptions options) : out_(out), options_(options) {}

    void operator()(const doc::Footnote& footnote) { out_.paragraph({footnote.text, Tone::muted}); }

    void operator()(const doc::Note& note) {
        const bool warns = note.severity > Severity::info;
        write_labelled(out_, warns ? "Warning" : "Note", {note.text, warns ? Tone::warning : Tone::plain});
    }

    void operator()(const doc::Facts& facts) {
        std::vector<std::string> totals;
        for (const auto& [label, value] : facts.items) {
            if (facts.are_totals) {
                totals.push_back(label + " " + value.text);
            } else {
                write_labelled(out_, label, {value.text, value.tone});
            }
        }
        write_labelled(out_, "Totals", {join(totals, " · ")});
    }

    void operator()(const doc::Shares& shares) {
        write_labelled(out_, shares.title, {shares.text()});
        write_labelled(out_, "", {shares.footnote});
    }

    void operator()(const doc::Answer& answer) {
        out_.paragraph(headline_span(answer));
        for (const doc::FindingEntry& cause : answer.causes) {
            out_.add();
            (*this)(cause);
        }
        for (const doc::LineEntry& line : answer.lines) {
            out_.add();
            (*this)(line);
        }
        if (!answer.causes.empty() || !answer.lines.empty()) {
            out_.add();
        }
        if (!answer.evidence.empty()) {
            out_.paragraph({answer.evidence});
        }
        (*this)(answer.budget);
        write_labelled(out_, answer.advice_label, {answer.advice});
    }

    void operator()(const doc::LineEntry& entry) {
        const std::string indent = "   ";
        const auto write_code = [&](const doc::Quote& quote) {
            if (!quote.code.empty()) {
                out_.add({{indent}, {shortened(quote.code, out_.width() - text_width(indent)), Tone::accent}});
            }
        };
        out_.paragraph({entry.headline});
        write_code(entry.line);
        if (!entry.remark.empty()) {
            out_.paragraph({entry.remark}, {{indent}});
        }
        write_code(entry.awaited_at);
    }

    void operator()(const doc::FindingEntry& finding) {
        const std::string mark = finding.mark.text.empty() ? "" : finding.mark.text + ": ";
        out_.paragraph({formatted("{}{} ({})", mark, finding.title, join(finding.tags, ", ")), Tone::strong},
                       {{padded(finding.label, label_width), severity_tone(finding.severity)}});
        write_quote(out_, finding.location, {{padded("Where", label_width), Tone::muted}});
        write_labelled(out_, "", {finding.inside.empty() ? "" : "inside " + finding.inside});
        write_labelled(out_, "Why", {finding.evidence});
        write_labelled(out_, "Fix", {finding.advice});
    }

    void operator()(doc::Table table) {
        const std::size_t hidden =
            std::erase_if(table.rows, [&](const doc::Table::Row& row) { return row.extra && !options_.all; });
        table.drop_empty_columns();
        const auto long_name = std::ranges::find(table.columns, doc::Kind::long_name, &doc::Table::Column::kind);
        if (long_name == table.columns.end()) {
            laid_out(table, out_.width()).write_to(out_);
        } else {
            write_with_names_last(table, static_cast<std::size_t>(long_name - table.columns.begin()));
        }
        if (hidden > 0 && !options_.lists_all.empty()) {
            out_.paragraph(
                {formatted("{} lists {}.", options_.lists_all, counted(hidden, "more row", "more rows")), Tone::muted});
        }
    }

private:
    /// Without its long names. Its other names are cut to the room that the figures leave of `width`.
    static TextTable laid_out(const doc::Table& table, int width) {
        std::vector<TextTable::Column> columns;
        for (std::size_t i = 0; const doc::Table::Column& column : table.columns) {
            columns.push_back({.title = column.title,
                               .align = column.kind == doc::Kind::number ? Align::right : Align::left,
                               .most_width = column.kind == doc::Kind::owner ? widest_owner : TextLines::unlimited,
                               .is_key = column.is_key});
            int widest = text_width(column.title);
            for (const doc::Table::Row& row : table.rows) {
                widest = std::max(widest, text_width(row.cells[i].text));
            }
            width -= column.kind < doc::Kind::name ? widest + 2 : 0;
            ++i;
        }
        TextTable text(std::move(columns));
        for (const doc::Table::Row& row : table.rows) {
            Line line;
            for (std::size_t i = 0; i < row.cells.size(); ++i) {
                const doc::Kind kind = table.columns[i].kind;
                const std::string cell = padded("", i == 0 ? 2 * std::min(row.depth, 4) : 0) + row.cells[i].text;
                line.push_back({kind == doc::Kind::long_name ? ""
                                : kind == doc::Kind::name    ? cut_in_the_middle(cell, std::clamp(width, 16, 48))
                                                             : cell,
                                row.cells[i].tone});
            }
            text.add(std::move(line));
        }
        return text;
    }

    void write_with_names_last(const doc::Table& table, std::size_t column) {
        TextLines figures(TextLines::unlimited);
        laid_out(table, out_.width() - least_room_for_name - 2).write_to(figures);
        int width = 0;
        for (const Line& line : figures.lines()) {
            width = std::max(width, line_width(line) + 2);
        }
        for (std::size_t row = 0; Line line : figures.lines()) {
            const doc::Cell name =
                row == 0 ? doc::Cell{table.columns[column].title, Tone::muted} : table.rows[row - 1].cells[column];
            if (width + std::min(least_room_for_name, text_width(name.text)) > out_.width()) {
                out_.add(std::exchange(line, {{"  "}}));
            } else {
                line.push_back({padded("", width - line_width(line))});
            }
            out_.paragraph({name.text, name.tone}, line, TextLines::unlimited);
            ++row;
        }
    }

    TextLines& out_;
    TextOptions options_;
};

} // namespace

void write_quote(TextLines& out, const doc::Quote& quote, Line lead) {
    constexpr int least_room_for_code = 12;
    if (quote.place.text.empty()) {
        return;
    }
    lead.push_back(
        {cut_in_the_middle(quote.place.text, std::max(out.width() - line_width(lead), least_room_for_code))});
    if (const int room = out.width() - line_width(lead) - 2; room >= least_room_for_code) {
        lead.push_back({"  " + shortened(quote.code, room), Tone::accent});
    }
    out.add(std::move(lead));
}

Span headline_span(const doc::Answer& answer) {
    const std::string tags =
        answer.confidence.empty() ? "" : formatted(" ({}, {})", answer.badge.text, answer.confidence);
    return {phrase::sentences({answer.headline + tags + ".", answer.pace}), Tone::strong};
}

void write_blocks(TextLines& out, std::span<const doc::Block> blocks, TextOptions options) {
    for (const doc::Block* last = nullptr; const doc::Block& block : blocks) {
        const bool follows_closely = last == nullptr || std::holds_alternative<doc::Footnote>(block) ||
                                     (block.index() == last->index() && std::holds_alternative<doc::Note>(block));
        if (!follows_closely) {
            out.add();
        }
        std::visit(BlockWriter(out, options), block);
        last = &block;
    }
}

void write_document(TextLines& out, const doc::Document& document, TextOptions options) {
    for (const doc::Section& section : document.sections) {
        if (!section.blocks.empty() && section.style <= doc::Section::Style::side) {
            out.heading(section.title);
        } else if (!section.blocks.empty() && !out.lines().empty()) {
            out.add();
        }
        write_blocks(out, section.blocks, options);
        for (const doc::Section& part : section.parts | std::views::take(options.all ? section.parts.size() : 0)) {
            out.heading(section.title + ": " + part.title);
            write_blocks(out, part.blocks, options);
        }
    }
}

} // namespace gpuscope
