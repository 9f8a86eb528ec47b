#pragma once

#include <cmath>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "model/metrics.hpp"

// What all JSON documents are made of.

namespace gpuscope::json {

using Json = nlohmann::ordered_json;

inline constexpr int schema = 1;

/// Whole numbers stay whole, and others get three decimals, which is more than any reading has.
inline Json number(double value) {
    constexpr double thousand = 1000;
    const double rounded = value == std::floor(value) ? value : std::round(value * thousand) / thousand;
    return rounded == std::floor(rounded) ? Json(std::llround(rounded)) : Json(rounded);
}

inline Json number(Reading reading) {
    return reading.known() ? number(reading.value()) : Json();
}

inline Json text(std::string_view value) {
    return value.empty() ? Json() : Json(value);
}

template <class T> Json optional(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

template <class Range> Json array_of(const Range& items, const auto& convert) {
    Json array = Json::array();
    for (const auto& item : items) {
        array.push_back(convert(item));
    }
    return array;
}

template <class Key, class T> Json by_metric(const PerMetric<Key, T>& values, const auto& convert) {
    Json object = Json::object();
    for (const Key metric : Key::all()) {
        object[metric.info().name] = convert(values[metric]);
    }
    return object;
}

/// The keys of both objects.
inline Json merged(Json first, const Json& second) {
    first.update(second);
    return first;
}

/// All ASCII, and with no '<': it is inert in a terminal and inside a page's <script>.
std::string serialised(const Json& document);
/// The same on one line, without a line break.
std::string line_of(const Json& document);

} // namespace gpuscope::json
