#pragma once

// An answer of Prometheus's HTTP API, parsed. It is a pure function of the bytes, whatever they are.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuscope::prometheus {

using LabelSet = std::map<std::string, std::string, std::less<>>;

struct TimedValue {
    double seconds = 0; ///< since 1970; finite and not negative
    double value = 0;   ///< may be NaN or infinite
};

struct TimeSeries {
    LabelSet labels;
    std::vector<TimedValue> values;

    /// Empty if it has none. Where a target has a label of the same name, Prometheus keeps the exporter's as
    /// `exported_NAME`, so that goes first.
    [[nodiscard]] std::string_view label(std::string_view name) const;
};

struct Reply {
    bool success = false;
    std::string error_type;
    std::string error;
    std::vector<std::string> warnings;
    /// A matrix, a vector, a scalar as one without labels, or the label sets of /series without values.
    std::vector<TimeSeries> series;
};

/// None for what is not such an answer. Unknown keys and native histograms are passed over.
std::optional<Reply> parse_reply(std::string_view bytes);

} // namespace gpuscope::prometheus
