#include "platform/http_client.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/text.hpp"
#include "base/units.hpp"
#include "base/version.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "platform/file.hpp"

namespace gpuscope {
namespace {

namespace http = boost::beast::http;

/// Proxies take a request line of 8 kB.
constexpr std::size_t longest_query = 4000;
constexpr std::uint32_t most_header_bytes = 64 * 1024;
constexpr int most_redirects = 3;
/// How soon a wish to stop is noticed.
constexpr Duration patience = 50ms;

/// One request and its response, on a connection of their own.
class Exchange {
public:
    Exchange(const HttpOptions& options, Instant deadline, std::stop_token stop)
        : options_(options), deadline_(deadline), stop_(std::move(stop)) {
        parser_.header_limit(most_header_bytes);
        parser_.body_limit(options.most_bytes);
        parser_.eager(true);
    }

    Result<http::response<http::string_body>> run(const std::optional<TlsTrust>& trust, const std::string& request) {
        Result<void> result = connect().and_then([&] {
            return !trust ? send(request) : trust->begin(options_.url.host, request).and_then([&](TlsSession session) {
                tls_ = std::move(session);
                return take({});
            });
        });
        while (result && !parser_.is_done()) {
            result = receive();
        }
        return result.map([&] { return parser_.release(); });
    }

private:
    [[nodiscard]] std::string name() const { return options_.url.text(); }

    [[nodiscard]] Result<void> in_time() const {
        if (stop_.stop_requested()) {
            return fail("The request was given up.", "");
        }
        if (now() >= deadline_) {
            return fail(
                formatted("{} timed out: it did not answer within {}.", name(), duration_text(options_.timeout)),
                "Check that it can be reached from here, or allow it longer with --prometheus-timeout.");
        }
        return {};
    }

    /// It also returns at `until`.
    [[nodiscard]] Result<bool> wait(short events, Instant until = never) const {
        pollfd watched{.fd = socket_.get(), .events = events};
        Result<void> result;
        while ((result = in_time()) && now() < until) {
            if (poll(&watched, 1, patience / 1ms) > 0) {
                return true;
            }
        }
        return result.map([] { return false; });
    }

    [[nodiscard]] Result<std::shared_ptr<addrinfo>> look_up() const {
        Pending<std::shared_ptr<addrinfo>> pending([host = options_.url.host, port = options_.url.port] {
            const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
            addrinfo* found = nullptr;
            const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
            return error == 0 ? std::shared_ptr<addrinfo>(found, freeaddrinfo) : nullptr;
        });
        Result<void> result;
        while ((result = in_time())) {
            if (const auto found = pending.take(patience); found && *found) {
                return *found;
            }
            if (!pending.open()) {
                return fail(formatted("The name {} has no address.", options_.url.host), "Check the URL.");
            }
        }
        return tl::unexpected(result.error());
    }

    Result<void> connect() {
        return look_up().and_then([&](const std::shared_ptr<addrinfo>& addresses) -> Result<void> {
            int error = 0;
            for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
                socket_ = Descriptor(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
                error =
                    socket_.valid() && ::connect(socket_.get(), address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
                if (error == EINPROGRESS) {
                    // An address that swallows packets must leave time for the next.
                    const auto ready =
                        wait(POLLOUT, address->ai_next != nullptr ? now() + options_.timeout / 10 : never);
                    if (!ready) {
                        return tl::unexpected(ready.error());
                    }
                    socklen_t size = sizeof error;
                    error = !*ready || getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size) != 0 ? ETIMEDOUT
                                                                                                           : error;
                }
                if (error == 0) {
                    const int on = 1;
                    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
                    return {};
                }
            }
            return fail(formatted("{} cannot be reached: {}.", name(), error_text(error)),
                        "Check the URL and its port, and that the server runs.");
        });
    }

    [[nodiscard]] tl::unexpected<Failure> broken() const {
        return fail(formatted("{} closed the connection before its answer was whole.", name()),
                    options_.url.secure || parser_.got_some() ? "Try again, and look at the server's log."
                                                              : "If that port speaks HTTPS, write https://.");
    }

    [[nodiscard]] Result<void> send(std::string_view bytes) const {
        while (!bytes.empty()) {
            if (const auto ready = wait(POLLOUT); !ready) {
                return tl::unexpected(ready.error());
            }
            const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
            if (sent < 0 && errno != EAGAIN && errno != EINTR) {
                return broken();
            }
            bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
        }
        return {};
    }

    Result<void> receive() {
        return wait(POLLIN).and_then([&](bool) -> Result<void> {
            const ssize_t size = recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
            if (size < 0) {
                return errno == EAGAIN || errno == EINTR ? Result<void>() : broken();
            }
            return size == 0 ? end() : take({buffer_.data(), static_cast<std::size_t>(size)});
        });
    }

    Result<void> take(std::string_view bytes) {
        if (!tls_) {
            return parse(bytes);
        }
        return tls_->advance(bytes).and_then([&](const std::string& text) { return parse(text); }).and_then([&] {
            if (parser_.is_done()) {
                return Result<void>();
            }
            return tls_->ended() ? end() : send(tls_->take_output());
        });
    }

    Result<void> parse(std::string_view bytes) {
        unparsed_ += bytes;
        boost::system::error_code error;
        while (!unparsed_.empty() && !error && !parser_.is_done()) {
            unparsed_.erase(0, parser_.put(boost::asio::buffer(unparsed_), error));
        }
        if (error == http::error::body_limit) {
            return fail(formatted("The answer of {} is longer than {}.", name(),
                                  bytes_text(static_cast<double>(options_.most_bytes))),
                        "Ask for less at a time.");
        }
        // Beast has no limit for the line that begins a chunk.
        if ((error && error != http::error::need_more) || (error && unparsed_.size() > most_header_bytes)) {
            return fail(formatted("What {} sends is not HTTP.", name()), "Check the URL's scheme and port.");
        }
        return {};
    }

    Result<void> end() {
        boost::system::error_code error;
        if (parser_.is_header_done()) {
            parser_.put_eof(error);
        }
        return parser_.is_done() ? Result<void>() : broken();
    }

    const HttpOptions& options_;
    Instant deadline_;
    std::stop_token stop_;
    Descriptor socket_;
    std::optional<TlsSession> tls_;
    std::string buffer_ = std::string(std::size_t{128} << 10U, '\0');
    std::string unparsed_;
    http::response_parser<http::string_body> parser_;
};

std::string request_text(const HttpOptions& options, std::string_view path, std::string_view form) {
    const bool posts = form.size() > longest_query;
    std::string text =
        posts ? formatted("POST {}", path) : formatted("GET {}{}{}", path, form.empty() ? "" : "?", form);
    text += formatted(" HTTP/1.1\r\nHost: {}\r\nUser-Agent: gpuscope/{}\r\nAccept: application/json\r\n"
                      "Accept-Encoding: identity\r\nConnection: close\r\n",
                      options.url.authority(), version());
    if (!options.authorization.empty()) {
        text += formatted("Authorization: {}\r\n", options.authorization);
    }
    return posts ? text + formatted("Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\r\n{}",
                                    form.size(), form)
                 : text + "\r\n";
}

/// The path that a redirect leads to. Its query is not shown or used: a login page's may hold anything.
Result<std::string> redirected_path(const Url& from, std::string_view location) {
    location = location.substr(0, location.find_first_of("?#"));
    const std::string origin = Url{from.secure, from.host, from.port}.text();
    const auto to = Url::parse(location.starts_with('/') && !location.starts_with("//") ? origin + std::string(location)
                                                                                        : std::string(location));
    if (to && to->same_origin(from)) {
        return to->path.empty() ? "/" : to->path;
    }
    return fail(formatted("{} redirects to {}, and a redirect to another server is not followed.", from.text(),
                          to ? Url{to->secure, to->host, to->port}.text() : "somewhere else"),
                "If that is the right one, give its URL. If it is a login page, a token may be wanted.");
}

} // namespace

Result<HttpClient> HttpClient::create(HttpOptions options) {
    if (std::ranges::any_of(options.authorization, [](unsigned char c) { return c < ' ' || c > '~'; })) {
        return fail("The token has a line break, or another character that HTTP cannot carry.",
                    "Give the token alone, on one line.");
    }
    HttpClient client;
    client.options_ = std::move(options);
    if (!client.options_.url.secure) {
        return client;
    }
    return TlsTrust::load(client.options_.ca_file).map([&](TlsTrust trust) {
        client.trust_ = std::move(trust);
        return client;
    });
}

Result<HttpResponse> HttpClient::ask(std::string_view path, std::string_view form, const std::stop_token& stop) const {
    const Instant deadline = now() + options_.timeout;
    Result<std::string> target = options_.url.path + std::string(path);
    for (int redirects = 0; target && redirects <= most_redirects; ++redirects) {
        auto response = Exchange(options_, deadline, stop).run(trust_, request_text(options_, *target, form));
        if (!response) {
            return tl::unexpected(response.error());
        }
        const auto location = (*response)[http::field::location];
        if (response->result_int() / 100 != 3 || location.empty()) {
            return HttpResponse{response->result_int(), std::move(response->body())};
        }
        target = redirected_path(options_.url, {location.data(), location.size()});
    }
    return target ? fail(formatted("{} redirects again and again.", options_.url.text()), "Check the URL's path.")
                  : tl::unexpected(target.error());
}

} // namespace gpuscope
