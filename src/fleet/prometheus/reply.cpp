#include "fleet/prometheus/reply.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace gpuscope::prometheus {
namespace {

using Json = nlohmann::json;

constexpr std::size_t deepest = 32;
constexpr double latest_seconds = 1e11;
/// Each takes far more memory than the three bytes that can announce it.
constexpr std::size_t most_series = 1'000'000;

/// A fleet's answers are many megabytes, so no tree is built.
class ReplyParser final : public nlohmann::json_sax<Json> {
public:
    std::optional<Reply> take() {
        return has_status_ && (has_data_ || !reply_.success) ? std::optional(std::move(reply_)) : std::nullopt;
    }

    bool null() override { return !in_value(); }
    bool boolean(bool /*value*/) override { return !in_value(); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
    bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
    bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }
    bool key(string_t& name) override {
        key_ = name;
        return true;
    }
    bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& /*why*/) override {
        return false;
    }

    bool string(string_t& text) override {
        if (in_value()) {
            return value(text);
        }
        if (place() == JsonLevel::labels) {
            reply_.series.back().labels[key_] = text;
        } else if (place() == JsonLevel::warnings) {
            reply_.warnings.push_back(text);
        } else if (place() == JsonLevel::envelope && key_ == "status") {
            reply_.success = text == "success";
            has_status_ = reply_.success || text == "error";
        } else if (place() == JsonLevel::envelope && (key_ == "error" || key_ == "errorType")) {
            (key_ == "error" ? reply_.error : reply_.error_type) = text;
        }
        return true;
    }

    bool start_object(std::size_t /*size*/) override {
        if (place() == JsonLevel::result || place() == JsonLevel::label_sets) {
            reply_.series.emplace_back();
            return reply_.series.size() <= most_series &&
                   enter(place() == JsonLevel::result ? JsonLevel::series : JsonLevel::labels);
        }
        if (place() == JsonLevel::outside) {
            return enter(JsonLevel::envelope);
        }
        if (is(JsonLevel::envelope, "data")) {
            return enter(JsonLevel::data);
        }
        return !in_value() && enter(is(JsonLevel::series, "metric") ? JsonLevel::labels : JsonLevel::other);
    }

    bool start_array(std::size_t /*size*/) override {
        if (place() == JsonLevel::values || is(JsonLevel::series, "value")) {
            return enter(JsonLevel::value);
        }
        if (is(JsonLevel::envelope, "data") || is(JsonLevel::data, "result")) {
            has_data_ = true;
            return enter(place() == JsonLevel::data ? JsonLevel::result : JsonLevel::label_sets);
        }
        if (is(JsonLevel::envelope, "warnings")) {
            return enter(JsonLevel::warnings);
        }
        return !in_value() && enter(is(JsonLevel::series, "values") ? JsonLevel::values : JsonLevel::other);
    }

    bool end_object() override { return end_array(); }
    bool end_array() override {
        places_.pop_back();
        return !seconds_;
    }

private:
    enum class JsonLevel : std::uint8_t {
        outside,
        envelope,
        warnings,
        label_sets,
        data,
        result,
        series,
        labels,
        values,
        value,
        other,
    };

    [[nodiscard]] JsonLevel place() const { return places_.back(); }
    [[nodiscard]] bool is(JsonLevel where, std::string_view name) const { return place() == where && key_ == name; }
    /// A scalar's result is itself a time and a value.
    [[nodiscard]] bool in_value() const { return place() == JsonLevel::value || place() == JsonLevel::result; }
    bool enter(JsonLevel where) {
        places_.push_back(where);
        return places_.size() <= deepest && !seconds_;
    }

    bool number(double seconds) {
        return !in_value() || (!std::exchange(seconds_, seconds) && seconds >= 0 && seconds < latest_seconds);
    }

    bool value(std::string_view text) {
        const auto number = parse_number<double>(text.substr(text == "+Inf" ? 1 : 0));
        if (!number || !seconds_ || (place() == JsonLevel::result && !reply_.series.empty())) {
            return false;
        }
        TimeSeries& series = place() == JsonLevel::result ? reply_.series.emplace_back() : reply_.series.back();
        series.values.push_back({*std::exchange(seconds_, std::nullopt), *number});
        return true;
    }

    Reply reply_;
    std::vector<JsonLevel> places_{JsonLevel::outside};
    std::string key_;
    std::optional<double> seconds_; ///< a time that waits for its value
    bool has_status_ = false;
    bool has_data_ = false;
};

} // namespace

std::string_view TimeSeries::label(std::string_view name) const {
    auto found = labels.find(std::string("exported_").append(name));
    found = found == labels.end() ? labels.find(name) : found;
    return found == labels.end() ? std::string_view() : found->second;
}

std::optional<Reply> parse_reply(std::string_view bytes) {
    ReplyParser parser;
    return Json::sax_parse(bytes, &parser) ? parser.take() : std::nullopt;
}

} // namespace gpuscope::prometheus
