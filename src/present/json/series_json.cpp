#include "present/json/api_json.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "present/export/export_output.hpp"
#include "stats/series_steps.hpp"

// Written as text, as the exports are: a tree of a hundred thousand numbers would take ten times as long.

namespace gpuscope::api {
namespace {

using exports::Field;
using exports::JsonObject;
using exports::number;
using series::Cell;
using series::Column;

constexpr std::size_t most_processes = 12;
constexpr std::size_t most_events = 1000;

/// `append` adds one item to the text.
std::string list_of(auto&& items, const auto& append) {
    std::string text = "[";
    for (const auto& item : items) {
        text += text.size() > 1 ? "," : "";
        append(text, item);
    }
    return text + ']';
}

std::string objects_of(auto&& items, const auto& convert) {
    return list_of(items, [&](std::string& text, const auto& item) { text += convert(item).text(); });
}

/// Without the digits that only single precision has put there.
double tidy(float value) {
    constexpr double hundred = 100;
    return std::abs(value) >= 10 * hundred ? std::round(value) : std::round(value * hundred) / hundred;
}

std::string values_json(const Column& column, std::size_t count, float Cell::* part) {
    return list_of(std::views::iota(std::size_t{0}, count), [&](std::string& text, std::size_t place) {
        const Cell cell = column[place];
        exports::append_json(text, cell.known() ? Field(tidy(cell.*part)) : Field());
    });
}

bool differs_from_mean(const Column& column, float Cell::* part) {
    return std::ranges::any_of(std::views::iota(column.first(), column.end()),
                               [&](std::size_t place) { return column[place].*part != column[place].mean; });
}

template <class Key> std::string metrics_json(const PerMetric<Key, Column>& columns, std::size_t count) {
    JsonObject metrics;
    for (const Key metric : Key::all()) {
        const Column& column = columns[metric];
        if (column.empty()) {
            continue;
        }
        JsonObject parts;
        parts.add_json("mean", values_json(column, count, &Cell::mean));
        if (differs_from_mean(column, &Cell::min)) {
            parts.add_json("min", values_json(column, count, &Cell::min));
        }
        if (differs_from_mean(column, &Cell::max)) {
            parts.add_json("max", values_json(column, count, &Cell::max));
        }
        metrics.add_json(metric.info().name, parts.text());
    }
    return metrics.text();
}

JsonObject gpu_json(const series::Gpu& gpu, std::size_t count) {
    const auto process_json = [&](ProcessKey key) {
        const series::ProcessMemory& process = gpu.processes.at(key);
        return JsonObject()
            .add("pid", number(key.pid))
            .add("name", process.identity ? Field(std::string_view(process.identity->name)) : Field())
            .add("rank", process.identity ? number(process.identity->rank) : Field())
            .add("owner", process.owner == Owner::unknown ? Field() : Field(owner_id(process.owner)))
            .add_json("memory_bytes", values_json(process.bytes, count, &Cell::max));
    };
    return JsonObject()
        .add("index", number(gpu.device.index))
        .add("label", std::string_view(gpu.device.label()))
        .add("uuid", std::string_view(gpu.device.uuid))
        .add("name", std::string_view(gpu.device.name))
        .add("in_job", gpu.in_job)
        .add_json("metrics", metrics_json(gpu.metrics, count))
        .add_json("processes", objects_of(gpu.largest_processes(most_processes), process_json));
}

std::string events_json(const Excerpt& excerpt) {
    auto events = excerpt.recording.events() |
                  std::views::filter([&](const Event& event) { return excerpt.holds(event.time); }) |
                  std::views::take(most_events);
    return objects_of(events, [&](const Event& event) {
        return JsonObject()
            .add("seconds", excerpt.info().seconds_at(event.time))
            .add("gpu", number(event.gpu_index))
            .add("kind", event_id(event.kind))
            .add("xid", event.kind == EventKind::xid ? number(event.xid) : Field())
            .add("text", std::string_view(event_text(event)));
    });
}

} // namespace

std::string series_json(const series::Table& table, const Excerpt& excerpt) {
    const RecordingInfo& info = excerpt.info();
    const std::size_t count = table.axis.size();
    const Duration point = (excerpt.end() - excerpt.start()) / std::max<std::int64_t>(std::ssize(table.axis.ends), 1);
    const series::Bands steps = series::step_bands(excerpt, point);
    const auto step_json = [&](const series::Band& band) {
        return JsonObject()
            .add("name", std::string_view(excerpt.recording.steps().names.at(band.name)))
            .add("depth", number(band.depth))
            .add("start_seconds", band.start - info.start.instant)
            .add("end_seconds", band.end - info.start.instant)
            .add("count", number(band.count));
    };
    const auto append_time = [&](std::string& text, Instant time) {
        exports::append_json(text, info.seconds_at(time));
    };
    return JsonObject()
        .add("schema", number(1))
        .add("from_seconds", info.seconds_at(excerpt.start()))
        .add("to_seconds", info.seconds_at(excerpt.end()))
        .add("thinned", table.thinned)
        .add_json("seconds", list_of(table.axis.ends, append_time))
        .add_json("gpus", objects_of(table.gpus, [&](const series::Gpu& gpu) { return gpu_json(gpu, count); }))
        .add_json("host", metrics_json(table.host, count))
        .add_json("job", metrics_json(table.job, count))
        .add_json("steps", objects_of(steps.bands, step_json))
        .add("steps_left_out", number(steps.left_out))
        .add_json("events", events_json(excerpt))
        .text();
}

} // namespace gpuscope::api
