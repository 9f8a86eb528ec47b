#include "present/json/document_json.hpp"

#include "present/document/diagnosis_blocks.hpp"

namespace gpuscope::json {
namespace {

template <class Enum> std::string_view id_among(Enum value, std::initializer_list<std::string_view> ids) {
    return static_cast<std::size_t>(value) < ids.size() ? ids.begin()[static_cast<std::size_t>(value)] : "";
}

/// Without the keys that are null, false or empty text. A table can have tens of thousands of cells.
Json without_defaults(const Json& object) {
    Json kept = Json::object();
    for (const auto& [key, value] : object.items()) {
        if (!value.is_null() && !(value.is_boolean() && !value.get<bool>()) &&
            !(value.is_string() && value.get_ref<const std::string&>().empty())) {
            kept[key] = value;
        }
    }
    return kept;
}

Json place_json(const std::optional<doc::Place>& place) {
    return place ? without_defaults({{"from", number(place->from_seconds)},
                                     {"to", number(place->to_seconds)},
                                     {"gpu", optional(place->gpu)}})
                 : Json();
}

Json cell_json(const doc::Cell& cell) {
    return without_defaults(
        {{"text", cell.text},
         {"tone", id_among(cell.tone, {"", "strong", "neutral", "neutral", "info", "good", "warning", "critical"})},
         {"look", id_among(cell.look, {"", "badge", "code", "change"})},
         {"value", cell.value ? Json(std::round(*cell.value * 1e9) / 1e9) : Json()},
         {"share", cell.share ? number(*cell.share) : Json()},
         {"tooltip", cell.tooltip},
         {"place", place_json(cell.place)}});
}

Json block_json(const doc::Footnote& footnote) {
    return {{"type", "footnote"}, {"text", footnote.text}};
}

Json block_json(const doc::Note& note) {
    return {{"type", "note"}, {"text", note.text}, {"severity", severity_id(note.severity)}};
}

Json block_json(const doc::Facts& facts) {
    return {{"type", "facts"}, {"are_totals", facts.are_totals}, {"items", array_of(facts.items, [](const auto& item) {
                                                                      return Json{{"label", item.first},
                                                                                  {"cell", cell_json(item.second)}};
                                                                  })}};
}

Json block_json(const doc::Shares& shares) {
    const auto part_json = [](const doc::Shares::Part& part) {
        return Json{{"key", part.key}, {"label", part.label}, {"text", part.text}, {"value", part.value}};
    };
    return {{"type", "shares"},
            {"title", shares.title},
            {"parts", array_of(shares.parts, part_json)},
            {"footnote", shares.footnote},
            {"scale", number(shares.scale)},
            {"place", place_json(shares.place)}};
}

Json block_json(const doc::Answer& answer) {
    return {{"type", "answer"},
            {"badge", cell_json(answer.badge)},
            {"confidence", answer.confidence},
            {"headline", answer.headline},
            {"evidence", answer.evidence},
            {"budget", block_json(answer.budget)},
            {"advice_label", answer.advice_label},
            {"advice", answer.advice},
            {"place", place_json(answer.place)}};
}

Json block_json(const doc::FindingEntry& finding) {
    return {{"type", "finding"},
            {"severity", severity_id(finding.severity)},
            {"title", finding.title},
            {"tags", finding.tags},
            {"gpus", finding.gpus},
            {"evidence", finding.evidence},
            {"advice", finding.advice},
            {"mark", cell_json(finding.mark)},
            {"place", place_json(finding.place)}};
}

Json block_json(const doc::Table& table) {
    const auto column_json = [](const doc::Table::Column& column) {
        return without_defaults({{"title", column.title},
                                 {"kind", id_among(column.kind, {"number", "", "name", "name"})},
                                 {"help", column.help}});
    };
    const auto row_json = [](const doc::Table::Row& row) {
        return without_defaults({{"cells", array_of(row.cells, cell_json)},
                                 {"depth", row.depth > 0 ? Json(row.depth) : Json()},
                                 {"extra", row.extra},
                                 {"detail", row.detail ? block_json(*row.detail) : Json()}});
    };
    return {{"type", "table"},
            {"title", table.title},
            {"columns", array_of(table.columns, column_json)},
            {"rows", array_of(table.rows, row_json)}};
}

Json section_json(const doc::Section& section) {
    const auto any_block_json = [](const doc::Block& block) {
        return std::visit([](const auto& each) { return block_json(each); }, block);
    };
    return {{"title", section.title},
            {"style", id_among(section.style, {"card", "side", "alarm", "answer", "notes", "plots"})},
            {"blocks", array_of(section.blocks, any_block_json)},
            {"parts", array_of(section.parts, section_json)}};
}

} // namespace

Json document_json(const doc::Document& document) {
    return {{"title", cell_json(document.title)},
            {"byline", document.byline},
            {"badge", cell_json(document.badge)},
            {"sections", array_of(document.sections, section_json)}};
}

Json diagnosis_blocks_json(const Diagnosis& diagnosis, Instant start) {
    const auto gpu_json = [](const GpuDiagnosis& gpu) {
        return Json{{"number", gpu.device.index},
                    {"badge", cell_json(doc::verdict_cell(gpu.assessment))},
                    {"answer", block_json(doc::answer_of(gpu.assessment))}};
    };
    const auto entry_json = [&](const Finding& finding) {
        return Json{{"key", std::string(finding.id) + " " + finding.step},
                    {"comes_first", finding.comes_first()},
                    {"gpus", array_of(finding.gpus, [](const Device& gpu) { return gpu.index; })},
                    {"finding", block_json(doc::entry_of(finding, start))}};
    };
    return {{"answer", block_json(doc::answer_of(diagnosis))},
            {"gpus", array_of(diagnosis.gpus, gpu_json)},
            {"findings", array_of(diagnosis.findings, entry_json)}};
}

} // namespace gpuscope::json
