#include "server/guard.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <unistd.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/file.hpp"
#include "present/html/page.hpp"

namespace gpuscope::server {
namespace {

constexpr std::size_t shortest_token = 16;
constexpr std::size_t longest_token = 1024;

/// Its time tells nothing of where they differ.
bool same_secret(std::string_view guess, std::string_view secret) {
    volatile std::size_t difference = guess.size() ^ secret.size();
    for (std::size_t i = 0; i < guess.size(); ++i) {
        difference = difference | static_cast<unsigned char>(guess[i] ^ secret[i % secret.size()]);
    }
    return difference == 0;
}

std::optional<Response> method_refusal(const Request& request) {
    if (request.method == "GET" || request.method == "HEAD") {
        return std::nullopt;
    }
    Response response = error_response(Status::method_not_allowed, {"This server is read-only.", "Use GET."});
    response.headers = {{"Allow", "GET, HEAD"}};
    return response;
}

} // namespace

Result<std::string> make_token() {
    std::array<std::uint64_t, 3> bits{};
    if (getentropy(bits.data(), sizeof bits) != 0) {
        return fail(formatted("A random token could not be generated: {}.", error_text(errno)),
                    "Set GPUSCOPE_TOKEN to a token of your own.");
    }
    return formatted("{:016x}{:016x}{:016x}", bits[0], bits[1], bits[2]);
}

Result<std::string> checked_token(std::string_view text) {
    std::string token(trim(text));
    if (token.size() < shortest_token || token.size() > longest_token ||
        lower_case(token).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._~") != std::string::npos) {
        return fail(formatted("A token must be {} to {} letters, digits or the characters '-._~'.", shortest_token,
                              longest_token),
                    "`openssl rand -hex 24` makes one.");
    }
    return token;
}

Guard::Guard(std::string token, const Address& bound, const std::vector<std::string>& names)
    : token_(std::move(token)), loopback_only_(bound.is_loopback()), names_(transformed(names, lower_case)) {}

/// The port is not checked, as a tunnel may change it. No site can point a number at us.
bool Guard::is_ours(const std::string& host) const {
    return host == "localhost" || (!host.empty() && std::ranges::count(names_, host) > 0) ||
           (loopback_only_ ? Address{host}.is_loopback() : is_ip_address(host));
}

std::optional<Response> Guard::host_refusal(const Request& request) const {
    const std::string host = host_of(request.host);
    if (host.empty()) {
        return error_response(Status::bad_request,
                              {"The request has no valid Host header.", "Send one, such as `Host: localhost`."});
    }
    if (!is_ours(host)) {
        return error_response(Status::forbidden,
                              {formatted("This server does not answer to the name {}.", host),
                               formatted("If that is your proxy, start `gpuscope serve` with --allow-host {}.", host)});
    }
    return std::nullopt;
}

std::optional<Response> Guard::refusal(const Request& request, const Target& target) const {
    if (auto refused = host_refusal(request)) {
        return refused;
    }
    if (!same_secret(target["token"], token_)) {
        return error_response(
            Status::forbidden,
            {"The token is missing or wrong.", "Open the whole URL that `gpuscope serve` printed, with its ?token=."});
    }
    return method_refusal(request);
}

std::optional<Response> Guard::scrape_refusal(const Request& request, const Target& target,
                                              std::string_view token) const {
    // On a network Prometheus calls us by whatever name its discovery found.
    if (auto refused = loopback_only_ ? host_refusal(request) : std::nullopt) {
        return refused;
    }
    std::string_view credentials = request.authorization;
    const bool is_bearer = lower_case(take_word(credentials)) == "bearer";
    if (!token.empty() && !same_secret(is_bearer ? trim(credentials) : target["token"], token)) {
        Response response = error_response(
            Status::unauthorized,
            {"The token for /metrics is missing or wrong.",
             "Send `Authorization: Bearer TOKEN`. In Prometheus, set `authorization` in the scrape configuration."});
        response.headers = {{"WWW-Authenticate", "Bearer"}};
        return response;
    }
    return method_refusal(request);
}

Headers safety_headers() {
    return {{"Content-Security-Policy", std::string(page_policy())},
            {"X-Content-Type-Options", "nosniff"},
            {"Cross-Origin-Resource-Policy", "same-origin"},
            // The token is in the URL, so that must reach neither other sites nor a cache.
            {"Referrer-Policy", "no-referrer"},
            {"Cache-Control", "no-store"}};
}

} // namespace gpuscope::server
