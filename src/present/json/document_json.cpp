#include "present/json/document_json.hpp"

#include "present/document/diagnosis_blocks.hpp"

namespace gpuscope {

void to_json(json::Json& out, Severity severity) {
    out = severity_id(severity);
}

namespace doc {
namespace {

using namespace json;

template <class Enum> std::string_view id_among(Enum value, std::initializer_list<std::string_view> ids) {
    return static_cast<std::size_t>(value) < ids.size() ? ids.begin()[static_cast<std::size_t>(value)] : "";
}

/// Without the keys that are null, false or empty. A table can have tens of thousands of cells.
Json without_defaults(std::initializer_list<std::pair<const char*, Json>> entries) {
    Json kept = Json::object();
    for (const auto& [key, value] : entries) {
        if (!value.empty() && !(value.is_boolean() && !value.get<bool>()) &&
            !(value.is_string() && value.get_ref<const std::string&>().empty())) {
            kept[key] = value;
        }
    }
    return kept;
}

} // namespace

void to_json(Json& out, const std::optional<Place>& place) {
    if (place) {
        out = without_defaults(
            {{"from", number(place->from_seconds)}, {"to", number(place->to_seconds)}, {"gpu", optional(place->gpu)}});
    }
}

void to_json(Json& out, const Cell& cell) {
    out = without_defaults(
        {{"text", cell.text},
         {"tone", id_among(cell.tone, {"", "strong", "neutral", "neutral", "info", "good", "warning", "critical"})},
         {"look", id_among(cell.look, {"", "badge", "code", "change"})},
         {"value", cell.value ? Json(std::round(*cell.value * 1e9) / 1e9) : Json()},
         {"share", cell.share ? number(*cell.share) : Json()},
         {"tooltip", cell.tooltip},
         {"place", cell.place},
         {"link", cell.link},
         {"bar", cell.bar},
         {"source", cell.source ? Json{{"file", cell.source->file}, {"line", cell.source->line}} : Json()}});
}

void to_json(Json& out, const Table::Column& column) {
    out = without_defaults({{"title", column.title},
                            {"kind", id_among(column.kind, {"number", "", "", "name", "name"})},
                            {"help", column.help},
                            {"minor", column.is_minor}});
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Footnote, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Note, text, severity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Facts, are_totals, items)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Shares::Part, key, label, text, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Shares, title, parts, footnote, scale, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Quote, place, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(LineEntry, headline, line, remark, awaited_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(FindingEntry, severity, label, title, tags, gpus, evidence, advice,
                                                  mark, place, location, inside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Answer, badge, confidence, headline, pace, evidence, budget,
                                                  advice_label, advice, place, causes, lines)

void to_json(Json& out, const Table::Row& row) {
    out = without_defaults({{"cells", row.cells},
                            {"depth", row.depth > 0 ? Json(row.depth) : Json()},
                            {"extra", row.extra},
                            {"remark", row.remark},
                            {"detail", optional(row.detail)}});
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Table, title, columns, rows)

void to_json(Json& out, const Section& section) {
    const auto block_json = [](const Block& block) {
        Json object = std::visit([](const auto& each) { return Json(each); }, block);
        object["type"] =
            id_among(block.index(), {"footnote", "note", "facts", "shares", "answer", "finding", "table", "line"});
        return object;
    };
    out = {{"title", section.title},
           {"style", id_among(section.style, {"card", "side", "alarm", "answer", "notes", "plots", "flames"})},
           {"blocks", array_of(section.blocks, block_json)},
           {"parts", section.parts}};
}

void to_json(Json& out, const Document& document) {
    out = {{"title", document.title},
           {"byline", document.byline},
           {"badge", document.badge},
           {"sections", document.sections}};
}

} // namespace doc

json::Json diagnosis_blocks_json(const Diagnosis& diagnosis, Instant start, const FileNames& names) {
    using namespace json;
    const auto gpu_json = [](const GpuDiagnosis& gpu) {
        return Json{{"number", gpu.device.index},
                    {"badge", doc::verdict_cell(gpu.assessment)},
                    {"answer", doc::answer_of(gpu.assessment)}};
    };
    const auto entry_json = [&](const Finding& finding) {
        return Json{{"key", std::string(finding.id) + " " + finding.step},
                    {"comes_first", finding.comes_first()},
                    {"gpus", array_of(finding.gpus, [](const Device& gpu) { return gpu.index; })},
                    {"finding", doc::entry_of(finding, start, names)}};
    };
    return {{"answer", doc::answer_of(diagnosis, names)},
            {"gpus", array_of(diagnosis.gpus, gpu_json)},
            {"findings", array_of(diagnosis.findings, entry_json)}};
}

} // namespace gpuscope
