#include "server/answers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/timeline.hpp"
#include "present/export/export.hpp"
#include "present/json/api_json.hpp"
#include "present/json/report_json.hpp"
#include "present/prometheus/prometheus_text.hpp"
#include "stats/series_reader.hpp"

namespace gpuscope::server {
namespace {

/// Thirty years. A time may lie outside what there is, and is then cut to that.
constexpr double most_seconds = 1e9;
constexpr double usual_points = 1000;
constexpr double most_points = 10000;
constexpr double usual_window_seconds = 60;

Result<void> still_wanted(const Reply& reply) {
    return reply.gone() ? fail("The client has disconnected.", "") : Result<void>();
}

/// Stops reading once the client has left, as a page does with each zoom.
class CancellableRecording : public Recording {
public:
    CancellableRecording(BorrowedRecording borrowed, const Reply& reply)
        : borrowed_(std::move(borrowed)), reply_(reply) {}

    [[nodiscard]] const RecordingInfo& info() const override { return borrowed_.recording->info(); }
    [[nodiscard]] const Steps& steps() const override { return borrowed_.recording->steps(); }
    [[nodiscard]] const std::vector<Event>& events() const override { return borrowed_.recording->events(); }
    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        exports::Output output([&](std::string_view) { return still_wanted(reply_); });
        return exports::read_all({*borrowed_.recording, from, to}, output, visit);
    }
    Result<void> read_trace(const TraceVisitor& visit) override { return borrowed_.recording->read_trace(visit); }
    Result<std::shared_ptr<const StackTable>> stack_table() override { return borrowed_.recording->stack_table(); }
    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override {
        return still_wanted(reply_).and_then([&] { return borrowed_.recording->read_stacks(from, to, visit); });
    }

private:
    BorrowedRecording borrowed_;
    const Reply& reply_;
};

/// Seconds since the start.
struct Range {
    double from = -most_seconds;
    double to = most_seconds;
};

/// The part of the source that a question is about.
class RequestedRange {
public:
    RequestedRange(const ApiRequest& question, Range range = {}, Processes processes = Processes::selected)
        : RequestedRange(question.source.borrow(processes), *question.reply, range) {}

    [[nodiscard]] const Excerpt& excerpt() const { return excerpt_; }
    /// The range lies wholly before or after what there is.
    [[nodiscard]] bool is_outside() const { return outside_; }

private:
    RequestedRange(const BorrowedRecording& borrowed, const Reply& reply, Range range)
        : recording_(borrowed, reply), excerpt_{recording_} {
        const RecordingInfo& info = recording_.info();
        const Instant first = std::max(borrowed.first, info.start.instant);
        const auto within = [&](double seconds) {
            return std::clamp(info.start.instant + from_seconds(seconds), first, std::max(info.end, first));
        };
        outside_ = range.to < info.seconds_at(first) || range.from > info.seconds_at(std::max(info.end, first));
        excerpt_.from = within(range.from);
        excerpt_.to = within(range.to);
        // The end that a client was told is rounded, and a range short of the true one would not have the job's end.
        excerpt_.to = info.end - excerpt_.to < 1ms ? info.end : excerpt_.to;
    }

    CancellableRecording recording_;
    Excerpt excerpt_;
    bool outside_ = false;
};

Response json_response(Result<std::string> document) {
    return document ? Response{.body = std::move(*document) + '\n'}
                    : error_response(Status::internal_error, document.error());
}

/// Cut to what there is, a range outside it would be answered with the first or the last reading.
Response outside_response() {
    return error_response(Status::not_found,
                          {"There are no readings in this range.", "api/meta gives the range that has readings."});
}

Result<Range> range_of(const Target& target) {
    const auto from = target.number("from", Range().from, -most_seconds, most_seconds);
    const auto to = target.number("to", Range().to, -most_seconds, most_seconds);
    RETURN_IF_FAILED(from);
    RETURN_IF_FAILED(to);
    if (*from > *to) {
        return fail("`from` is after `to`.", "Both are seconds since the start.");
    }
    return Range{*from, *to};
}

Result<std::set<int>> unwatched_of(const Target& target) {
    std::set<int> indices;
    for (const std::string_view word : split(target["unwatched"], ',')) {
        const auto index = parse_number<std::uint16_t>(word);
        if (!index) {
            return fail(formatted("'{}' in `unwatched` is not a GPU index.", word), "Give a list such as 0,2.");
        }
        indices.insert(*index);
    }
    return indices;
}

Result<const exports::Table*> table_of(const Target& target) {
    const std::vector<exports::Table>& tables = exports::all_tables();
    if (const auto* table = target["table"].empty() ? tables.data() : exports::find_table(target["table"])) {
        return table;
    }
    return fail(formatted("There is no table '{}'.", target["table"]), "`gpuscope export --help` lists them.");
}

/// With nothing that could break out of the header.
std::string download_name(std::string_view name, std::string_view table) {
    constexpr std::size_t longest = 100;
    std::string stem(name.substr(0, std::min(name.rfind(".gpuscope"), longest)));
    std::ranges::replace_if(stem, [](unsigned char c) { return c > 0x7F || (std::isalnum(c) == 0 && c != '.'); }, '-');
    return formatted("{}-{}.csv", stem, table);
}

} // namespace

Answer answer_meta(const ApiRequest& question) {
    return json_response(
        api::meta_json(RequestedRange(question).excerpt(), question.source.mode(), question.source.name()));
}

Answer answer_snapshot(const ApiRequest& question) {
    const auto at = question.target.number("at", most_seconds, -most_seconds, most_seconds);
    RETURN_IF_FAILED(at);
    const RequestedRange part(question, {.to = *at});
    const Excerpt& excerpt = part.excerpt();
    const auto sample =
        excerpt.ends_early() ? series::sample_at(excerpt.recording, excerpt.end()) : series::last_sample(excerpt);
    return json_response(sample.map([&](const Sample& found) { return api::sample_json(found, excerpt.info()); }));
}

Answer answer_events(const ApiRequest& question) {
    const auto window = question.target.number("window", usual_window_seconds, 1, to_seconds(Timeline::horizon));
    const auto unwatched = unwatched_of(question.target);
    RETURN_IF_FAILED(window);
    RETURN_IF_FAILED(unwatched);
    question.source.subscribe({question.reply, from_seconds(*window), *unwatched});
    return std::nullopt;
}

Answer answer_info(const ApiRequest& question) {
    return json_response(question.source.properties_json());
}

Answer answer_doctor(const ApiRequest& question) {
    if (auto document = question.source.doctor_json()) {
        return json_response(std::move(*document));
    }
    return error_response(Status::not_found,
                          {"A recording has no machine to examine.", "Run `gpuscope doctor` where it was made."});
}

Answer answer_series(const ApiRequest& question) {
    const std::string_view names = question.target["metrics"];
    const auto choice = names.empty() ? series::Choice::usual() : series::Choice::parse(names);
    const auto points = question.target.number("points", usual_points, 2, most_points).map([](double count) {
        return static_cast<std::size_t>(count);
    });
    const auto range = range_of(question.target);
    RETURN_IF_FAILED(range);
    RETURN_IF_FAILED(points);
    RETURN_IF_FAILED(choice);
    const auto [from, to] = [&] {
        const RequestedRange part(question, *range);
        return std::pair(part.excerpt().start(), part.excerpt().end());
    }();
    auto overview = question.source.from_overview(from, to, *points, *choice);
    const RequestedRange part(question, *range);
    const auto table = overview ? std::move(*overview) : series::read(part.excerpt(), *points, *choice);
    return json_response(table.map([&](const series::Table& made) { return api::series_json(made, part.excerpt()); }));
}

Answer answer_report(const ApiRequest& question) {
    const auto range = range_of(question.target);
    RETURN_IF_FAILED(range);
    const RequestedRange part(question, *range, Processes::all);
    if (part.is_outside()) {
        return outside_response();
    }
    const Excerpt& excerpt = part.excerpt();
    return json_response(make_report(excerpt.recording, excerpt.from, excerpt.to).map([&](Report report) {
        std::erase_if(report.processes, [&](const ProcessReport& each) {
            return !question.source.lists({.pid = each.pid, .identity = each.identity});
        });
        return api::one_line(question.target["document"].empty()
                                 ? report_json(report)
                                 : report_json_with_document(report, question.source.name()));
    }));
}

Answer answer_fleet(const ApiRequest& question) {
    return question.source.fleet(question.target)
        .value_or(error_response(Status::not_found,
                                 {"This server is not showing a fleet.", "Start one with --prometheus URL."}));
}

Answer answer_hosts(const ApiRequest& question) {
    if (auto document = question.source.hosts_json(question.target)) {
        return json_response(std::move(*document));
    }
    return error_response(Status::not_found,
                          {"This server is not showing several hosts.", "Start one with --hosts LIST."});
}

Answer answer_csv(const ApiRequest& question) {
    const auto range = range_of(question.target);
    const auto table = table_of(question.target);
    const auto unwatched = unwatched_of(question.target);
    RETURN_IF_FAILED(range);
    RETURN_IF_FAILED(table);
    RETURN_IF_FAILED(unwatched);
    const RequestedRange part(question, *range);
    if (part.is_outside()) {
        return outside_response();
    }
    Reply& reply = *question.reply;
    const std::string name = download_name(question.source.name(), (*table)->name);
    reply.send({.type = "text/csv; charset=utf-8",
                .headers = {{"Content-Disposition", formatted(R"(attachment; filename="{}")", name)}},
                .streamed = true});
    exports::Output output([&](std::string_view text) {
        reply.write(std::string(text));
        return still_wanted(reply);
    });
    Excerpt excerpt = part.excerpt();
    excerpt.gpus_left_out = *unwatched;
    reply.finish(exports::write_csv(excerpt, **table, output).has_value());
    return std::nullopt;
}

Answer answer_metrics(const ApiRequest& question) {
    if (auto text = question.source.metrics_text()) {
        return Response{.type = std::string(prometheus::content_type), .body = std::move(*text)};
    }
    return error_response(Status::not_found,
                          {"/metrics is available only when the server shows the machine that it runs on.",
                           "Run `gpuscope serve --metrics-only` on the machine that has the GPUs."});
}

} // namespace gpuscope::server
