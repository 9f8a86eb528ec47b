#include "present/document/blocks.hpp"

#include "base/text.hpp"

namespace gpuscope::doc {

void Facts::add(std::string label, Cell value) {
    if (!value.text.empty()) {
        items.emplace_back(std::move(label), std::move(value));
    }
}

std::string Shares::text() const {
    return join(parts, " · ", [](const Part& part) { return part.label + " " + part.text; });
}

void AdviceOnce::drop_repeats(FindingEntry& finding) {
    finding.advice = once(finding.advice, finding.title);
}

std::string AdviceOnce::once(const std::string& advice, const std::string& title) {
    const auto [first, is_new] = given_.try_emplace(advice, title);
    return is_new || advice.empty() ? advice
           : first->second == title ? "The same as above."
                                    : formatted("The same as for \"{}\".", first->second);
}

void AdviceOnce::drop_repeats(Answer& answer) {
    for (FindingEntry& cause : answer.causes) {
        drop_repeats(cause);
    }
    if (!given_.try_emplace(answer.advice, answer.headline).second) {
        answer.advice.clear();
    }
}

void Table::drop_empty_columns() {
    for (Row& row : rows) {
        row.cells.resize(columns.size());
    }
    for (std::ptrdiff_t i = std::ssize(columns) - 1; i >= 0; --i) {
        if (std::ranges::all_of(rows, [&](const Row& row) { return row.cells.begin()[i].text.empty(); })) {
            columns.erase(columns.begin() + i);
            for (Row& row : rows) {
                row.cells.erase(row.cells.begin() + i);
            }
        }
    }
}

bool Section::add(Block block) {
    auto* const table = std::get_if<Table>(&block);
    const auto* const shares = std::get_if<Shares>(&block);
    const auto* const facts = std::get_if<Facts>(&block);
    if (table != nullptr) {
        table->drop_empty_columns();
    }
    if ((table != nullptr && table->rows.empty()) || (shares != nullptr && shares->parts.empty()) ||
        (facts != nullptr && facts->items.empty())) {
        return false;
    }
    blocks.push_back(std::move(block));
    return true;
}

Section section_of(Table table) {
    Section section{table.title};
    section.add(std::move(table));
    return section;
}

void Document::add(Section section) {
    for (Block& block : section.blocks) {
        if (auto* const answer = std::get_if<Answer>(&block)) {
            advice.drop_repeats(*answer);
        } else if (auto* const finding = std::get_if<FindingEntry>(&block)) {
            advice.drop_repeats(*finding);
        }
    }
    if (!section.blocks.empty() || !section.parts.empty() || section.style >= Section::Style::plots) {
        sections.push_back(std::move(section));
    }
}

} // namespace gpuscope::doc
