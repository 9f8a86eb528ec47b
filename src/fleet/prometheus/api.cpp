#include "fleet/prometheus/api.hpp"

#include <atomic>

#include <boost/beast/core/detail/base64.hpp>

#include "base/text.hpp"
#include "fleet/prometheus/bad_answer.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"

namespace gpuscope::prometheus {
namespace {

/// Prometheus runs twenty queries at once, and others want some of those.
constexpr std::size_t most_at_once = 4;
/// A sample has the time at which its scrape began, and may then travel through remote write.
constexpr Duration settling_time = 2min;
constexpr std::size_t most_warnings = 5;

Result<std::string> secret(const char* kind, const std::string& file, const char* variable) {
    const auto text = file.empty() ? environment_variable(variable).value_or("") : read_file(file);
    if (!text || (!file.empty() && trim(*text).empty())) {
        return fail(formatted("The {} file for Prometheus cannot be read, or is empty.", kind),
                    "Give the path of a file that contains the secret, not the secret itself.");
    }
    return text->substr(0, text->find_last_not_of("\r\n") + 1);
}

/// libcurl could make this header, but then `server_text` could not hide it when a server repeats it.
std::string basic_authorization(const std::string& user, const std::string& password) {
    namespace base64 = boost::beast::detail::base64;
    const std::string plain = user + ':' + password;
    std::string encoded(base64::encoded_size(plain.size()), '\0');
    base64::encode(encoded.data(), plain.data(), plain.size());
    return "Basic " + encoded;
}

std::string seconds_text(Duration time) {
    return formatted("{:.3f}", to_seconds(time));
}

std::string seconds_text(Instant time) {
    return seconds_text(time.time_since_epoch());
}

/// Adds the later values of the same query.
void extend(SeriesList& answer, SeriesList later) {
    std::map<LabelSet, std::size_t> places;
    for (std::size_t i = 0; i < answer.size(); ++i) {
        places.emplace(answer[i].labels, i);
    }
    for (TimeSeries& series : later) {
        if (const auto place = places.find(series.labels); place != places.end()) {
            std::ranges::copy(series.values, std::back_inserter(answer[place->second].values));
        } else {
            answer.push_back(std::move(series));
        }
    }
}

void keep_between(SeriesList& answer, Instant first, Instant last) {
    for (TimeSeries& series : answer) {
        std::erase_if(series.values, [&](const TimedValue& value) {
            const Instant time(from_seconds(value.seconds));
            return time < first || time > last;
        });
    }
    std::erase_if(answer, [](const TimeSeries& series) { return series.values.empty(); });
}

} // namespace

Result<HttpOptions> http_options(const Access& access) {
    const auto token = secret("token", access.token_file, "GPUSCOPE_PROMETHEUS_TOKEN");
    const auto password = secret("password", access.password_file, "GPUSCOPE_PROMETHEUS_PASSWORD");
    RETURN_IF_FAILED(token);
    RETURN_IF_FAILED(password);
    const std::string user =
        access.user.empty() ? environment_variable("GPUSCOPE_PROMETHEUS_USER").value_or("") : access.user;
    if (contains(user, ":")) {
        return fail("The user name contains a colon.",
                    "Give the password with --prometheus-password-file or GPUSCOPE_PROMETHEUS_PASSWORD.");
    }
    // What the command line asks for goes before what the environment has.
    const bool asks_bearer = !access.token_file.empty();
    const bool asks_basic = !access.user.empty() || !access.password_file.empty();
    const bool bearer = asks_bearer || (!asks_basic && !token->empty());
    const bool basic = asks_basic || (!asks_bearer && (!user.empty() || !password->empty()));
    if (bearer && basic) {
        return fail("Both a token and a user or password are given for Prometheus.", "Give only one of them.");
    }
    if (basic && (user.empty() || password->empty())) {
        return fail(formatted("Basic authentication needs a {} too.", user.empty() ? "user" : "password"),
                    user.empty() ? "Give --prometheus-user or GPUSCOPE_PROMETHEUS_USER."
                                 : "Give --prometheus-password-file or GPUSCOPE_PROMETHEUS_PASSWORD.");
    }
    HttpOptions options{.url = access.url, .tls = access.tls, .timeout = access.timeout};
    if (bearer || basic) {
        options.authorization = bearer ? formatted("Bearer {}", trim(*token)) : basic_authorization(user, *password);
    }
    return options;
}

std::string string_literal(std::string_view text) {
    std::string word = "\"";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        word += byte < ' ' || byte > '~' || c == '"' || c == '\\' ? formatted("\\x{:02x}", byte) : std::string(1, c);
    }
    return word + '"';
}

Result<Reply> QueryApi::ask(std::string_view route, HttpForm form, const std::stop_token& stop) {
    const HttpOptions& options = client_.options();
    if (route != "series") { // Prometheus then stops working on a query that nobody waits for.
        form.emplace_back("timeout", seconds_text(options.timeout));
    }
    return client_.request(formatted("/api/v1/{}", route), form, stop)
        .and_then([&](const HttpResponse& response) -> Result<Reply> {
            std::optional<Reply> reply = parse_reply(response.body);
            if (!reply || !reply->success || response.status / 100 != 2) {
                const Failure failure = explain_answer(response, reply, options);
                return fail(failure.cause, failure.remedy + (reply ? "" : client_.proxy_hint()));
            }
            const std::scoped_lock lock(mutex_);
            ++queries_;
            for (std::size_t i = 0; i < reply->warnings.size() && warnings_.size() < most_warnings; ++i) {
                warnings_.insert(server_text(reply->warnings[i], options.authorization));
            }
            return std::move(*reply);
        });
}

Result<std::vector<SeriesList>> QueryApi::in_parallel(std::size_t count, const auto& work) {
    std::vector<SeriesList> answers(count);
    std::optional<Failure> failure;
    std::stop_source stop;
    const std::stop_callback pass_on(stop_, [&] { stop.request_stop(); });
    std::atomic<std::size_t> next = 0;
    const auto run_queries = [&] {
        for (std::size_t i = next++; i < count; i = next++) {
            if (Result<SeriesList> answer = work(i, stop.get_token())) {
                answers[i] = std::move(*answer);
            } else {
                const std::scoped_lock lock(mutex_);
                failure = failure.value_or(answer.error());
                stop.request_stop();
                return;
            }
        }
    };
    run_on_threads(std::min(count, most_at_once), run_queries);
    return failure ? tl::unexpected(*failure) : Result<std::vector<SeriesList>>(std::move(answers));
}

Result<Instant> QueryApi::time() {
    return ask("query", {{"query", "time()"}}, stop_).map([](const Reply& reply) {
        const bool told = !reply.series.empty() && !reply.series.front().values.empty();
        return Instant(told ? from_seconds(reply.series.front().values.front().seconds) : anchor_now().unix_time);
    });
}

Result<SeriesList> QueryApi::label_sets(const std::vector<std::string>& selectors, Instant from, Instant to) {
    HttpForm form{{"start", seconds_text(from)}, {"end", seconds_text(to)}};
    for (const std::string& selector : selectors) {
        form.emplace_back("match%5B%5D", selector);
    }
    return ask("series", form, stop_).map([](Reply reply) { return std::move(reply.series); });
}

Result<std::vector<SeriesList>> QueryApi::instants(const std::vector<std::string>& expressions, Instant at) {
    return in_parallel(expressions.size(), [&](std::size_t i, const std::stop_token& stop) {
        return ask("query", {{"query", expressions[i]}, {"time", seconds_text(at)}}, stop).map([](Reply reply) {
            return std::move(reply.series);
        });
    });
}

Result<SeriesList> QueryApi::range(const std::string& expression, const FleetAxis& axis, RangeCache::CachedRange& kept,
                                   const std::stop_token& stop) {
    const Instant first = axis.time(0);
    const bool goes_on = kept.first <= first && kept.settled >= first && kept.settled < axis.last;
    Instant start = goes_on ? kept.settled + axis.step : first;
    keep_between(kept.answer, first, start - 1ms);
    kept.first = first;
    kept.settled = start - axis.step;
    for (bool whole = true; start <= axis.last; start += most_points * axis.step) {
        const Instant end = std::min(axis.last, start + ((most_points - 1) * axis.step));
        auto reply = ask("query_range",
                         {{"query", expression},
                          {"start", seconds_text(start)},
                          {"end", seconds_text(end)},
                          {"step", seconds_text(axis.step)}},
                         stop);
        RETURN_IF_FAILED(reply);
        extend(kept.answer, std::move(reply->series));
        whole = whole && reply->warnings.empty();
        const Instant settled = Instant((axis.to - settling_time).time_since_epoch() / axis.step * axis.step);
        kept.settled = whole ? std::min(end, settled) : kept.settled;
    }
    return kept.used ? SeriesList(kept.answer) : SeriesList(std::move(kept.answer));
}

Result<std::vector<SeriesList>> QueryApi::ranges(const std::vector<std::string>& expressions, const FleetAxis& axis,
                                                 RangeCache* cache) {
    for (std::size_t i = 0; cache != nullptr && i < expressions.size(); ++i) {
        cache->entries_[expressions[i]].used = true;
    }
    return in_parallel(expressions.size(), [&](std::size_t i, const std::stop_token& stop) {
        RangeCache::CachedRange own;
        return range(expressions[i], axis, cache != nullptr ? cache->entries_.at(expressions[i]) : own, stop);
    });
}

} // namespace gpuscope::prometheus
