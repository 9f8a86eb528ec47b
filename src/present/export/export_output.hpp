#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>

#include "model/excerpt.hpp"

namespace gpuscope::exports {

/// One value. Empty text is unknown too, and a Duration is written as seconds.
using Field = std::variant<std::monostate, bool, double, Duration, std::string_view>;

Field field(Reading reading);
template <class Number> Field number(Number value) {
    return static_cast<double>(value);
}
template <class Number> Field number(const std::optional<Number>& value) {
    return value ? number(*value) : Field();
}

/// Text is quoted, valid UTF-8 on one line, and inert in a spreadsheet and in a terminal.
void append_csv(std::string& text, const Field& value);
/// Text is all ASCII and has no '<': it is inert in a terminal and inside a page's <script>.
void append_json(std::string& text, const Field& value);

/// A JSON object on one line.
class JsonObject {
public:
    JsonObject& add(std::string_view key, const Field& value);
    JsonObject& add_json(std::string_view key, std::string_view json);
    [[nodiscard]] std::string text() const { return text_ + '}'; }

private:
    std::string text_ = "{";
};

/// Gathers text, and hands it on in large pieces. After a failure it takes no more.
class Output {
public:
    using Sink = std::function<Result<void>(std::string_view)>;

    explicit Output(Sink sink) : sink_(std::move(sink)) {}

    void write(std::string_view text);
    [[nodiscard]] bool failed() const { return !result_; }
    /// Hands on the rest, even if that is nothing: the sink may want to stop. Gives the first failure, if there was
    /// one.
    Result<void> flush();

private:
    Sink sink_;
    std::string pending_;
    Result<void> result_;
};

/// Visits all the samples, but stops soon after the output has failed.
Result<void> read_all(const Excerpt& excerpt, Output& output, const Recording::Visitor& visit);

} // namespace gpuscope::exports
