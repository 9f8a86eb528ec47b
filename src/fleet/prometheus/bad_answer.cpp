#include "fleet/prometheus/bad_answer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope::prometheus {
namespace {

constexpr std::size_t longest_message = 300;
/// A page says what it is near its top.
constexpr std::size_t searched_bytes = 65'536;

constexpr const char* check_the_url = "Check the host and the port: Prometheus usually listens on port 9090.";
constexpr const char* token_options = "a token with --prometheus-token-file or GPUSCOPE_PROMETHEUS_TOKEN";
constexpr const char* password_options =
    "--prometheus-user with --prometheus-password-file or GPUSCOPE_PROMETHEUS_PASSWORD";

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

/// The title of an HTML page, or nothing.
std::string_view page_title(std::string_view body) {
    constexpr std::string_view tag = "<title>";
    const std::size_t at = lower_case(body).find(tag);
    body.remove_prefix(at == std::string::npos ? body.size() : at + tag.size());
    return trim(take_until(body, '<'));
}

Failure refused_query(const Reply& reply, const HttpOptions& options) {
    const std::string cause = formatted("Prometheus at {} refused a query ({}): {}.", options.url.text(),
                                        server_text(reply.error_type, options.authorization),
                                        server_text(reply.error, options.authorization));
    if (reply.error_type == "timeout") {
        return {cause, "Ask for a shorter time, or raise --prometheus-timeout and Prometheus's own --query.timeout."};
    }
    if (reply.error_type == "execution") {
        return {cause, "Ask for a shorter time, one host or one job."};
    }
    return {cause, reply.error_type == "bad_data" ? "If you gave --prometheus-match, check that."
                                                  : "Try again, and check Prometheus's log."};
}

/// For status 401 or 403. Only an answer in the form of Prometheus's API proves that the URL is right.
Failure refused_access(const HttpResponse& response, bool is_prometheus, const HttpOptions& options) {
    const std::string url = options.url.text();
    const std::string challenge = lower_case(response.challenge);
    const bool basic = contains(challenge, "basic");
    const bool bearer = contains(challenge, "bearer");
    const std::string status = formatted("HTTP {}{}{}", response.status, challenge.empty() ? "" : ", ",
                                         server_text(response.challenge, options.authorization));
    std::string credentials = formatted("{}, or {}", token_options, password_options);
    if (basic != bearer) {
        credentials = basic ? password_options : token_options;
    }
    if (!challenge.empty() && !basic && !bearer) {
        return {formatted("{} asks for a kind of login that gpuscope does not support ({}).", url, status),
                formatted("{} If the URL is right, ask its administrator for one that accepts a token or a password.",
                          check_the_url)};
    }
    if (!is_prometheus && response.status == 403 && challenge.empty()) {
        return {formatted("{} refuses the request ({}), and the answer is not from Prometheus.", url, status),
                formatted("{} If the URL is right, a proxy in front of Prometheus refuses this machine or {}.",
                          check_the_url, options.authorization.empty() ? "needs " + credentials : "these credentials")};
    }
    const char* problem =
        options.authorization.empty() ? "requires authentication" : "does not accept these credentials";
    if (is_prometheus) {
        return {formatted("Prometheus at {} {} ({}).", url, problem, status), formatted("Give {}.", credentials)};
    }
    return {
        formatted("The server at {} {} ({}). Its answer does not show whether it is Prometheus.", url, problem, status),
        formatted("{} If the URL is right, give {}.", check_the_url, credentials)};
}

/// The programs that people mistake for Prometheus, by what they answer. `body` is in lower case.
std::optional<Failure> other_program(std::string_view body, const Url& url) {
    const char* scraper = "Give the URL of the Prometheus server that scrapes it, such as http://monitor:9090.";
    if (body.starts_with(R"({"error":)") && contains(body, R"("remedy":)")) {
        return Failure{formatted("{} is `gpuscope serve`, not Prometheus.", url.text()), scraper};
    }
    if (body.starts_with("# help ") || body.starts_with("# type ") || contains(page_title(body), "exporter")) {
        return Failure{formatted("{} is an exporter of metrics, not Prometheus.", url.text()), scraper};
    }
    // Under /api/datasources, Grafana passes queries on to Prometheus, and does need a token.
    if (!contains(url.path, "/api/datasources/") &&
        (page_title(body) == "grafana" || contains_any(body, {"grafanabootdata", R"("auth.unauthorized")"}))) {
        return Failure{formatted("{} looks like Grafana, not Prometheus.", url.text()),
                       "Give the URL of Prometheus. Grafana shows it in the settings of its data source."};
    }
    return std::nullopt;
}

Failure missing_api(const Url& url) {
    const std::string cause = formatted("There is no Prometheus API at {} (HTTP 404 for /api/v1/query).", url.text());
    if (url.path.ends_with("/metrics")) {
        return {cause,
                "A /metrics address is what Prometheus scrapes. Give the base URL of the Prometheus server, such "
                "as http://monitor:9090."};
    }
    // What people copy from a browser or from a script.
    for (const std::string_view end :
         {"/api/v1/query_range", "/api/v1/query", "/api/v1", "/api", "/graph", "/query", "/targets", "/alerts"}) {
        if (url.path.ends_with(end)) {
            return {cause, formatted("Leave out {}, and give {}{}.", end, url.origin,
                                     url.path.substr(0, url.path.size() - end.size()))};
        }
    }
    if (!url.path.empty()) {
        return {cause, formatted("Check the path {}, or try {} without it.", url.path, url.origin)};
    }
    return {cause, formatted("{} If it is served under a path such as /prometheus, add that path.", check_the_url)};
}

} // namespace

std::string server_text(std::string text, std::string_view authorization) {
    take_until(authorization, ' ');
    for (std::size_t at = 0; !authorization.empty() && (at = text.find(authorization, at)) != std::string::npos;) {
        text.replace(at, authorization.size(), "***");
        at += 3;
    }
    return text.size() > longest_message ? formatted("{}…", std::string_view(text).substr(0, longest_message)) : text;
}

Failure explain_answer(const HttpResponse& response, const std::optional<Reply>& reply, const HttpOptions& options) {
    const std::string url = options.url.text();
    const bool is_refusal = response.status == 401 || response.status == 403;
    if (reply && !reply->success) {
        return is_refusal ? refused_access(response, true, options) : refused_query(*reply, options);
    }
    const std::string_view top = std::string_view(response.body).substr(0, searched_bytes);
    if (response.status == 400 && !options.url.is_https() && contains(top, "HTTPS")) {
        return {formatted("{} expects HTTPS.", url), "Begin the URL with https://."};
    }
    if (response.status >= 500 || response.status == 429) {
        return {formatted("{} is not available at the moment (HTTP {}).", url, response.status),
                "Try again later: it may be starting or overloaded."};
    }
    const std::string body = lower_case(top);
    if (auto failure = other_program(body, options.url)) {
        return std::move(*failure);
    }
    if (response.status == 404) {
        return missing_api(options.url);
    }
    if (response.challenge.empty() && (contains_any(body, {R"(type="password")", "type='password'", "type=password"}) ||
                                       contains_any(page_title(body), {"sign in", "log in", "login"}))) {
        return {formatted("{} answers with a login page (HTTP {}), and gpuscope cannot log in as a browser does.", url,
                          response.status),
                formatted("{} If Prometheus is behind this login, ask its administrator for access, and give {}.",
                          check_the_url, token_options)};
    }
    if (is_refusal) {
        return refused_access(response, false, options);
    }
    if (const std::string_view title = page_title(top); !title.empty()) {
        return {formatted("{} answers with the web page \"{}\" (HTTP {}), not with the Prometheus API.", url,
                          server_text(std::string(title), options.authorization), response.status),
                formatted("{} Check the path too.", check_the_url)};
    }
    return {formatted("The answer from {} is not from the Prometheus API (HTTP {}).", url, response.status),
            check_the_url};
}

} // namespace gpuscope::prometheus
