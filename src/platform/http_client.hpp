#pragma once

// HTTP and HTTPS without their libraries: those are slow to compile, so only http_client.cpp sees them.

#include <optional>
#include <stop_token>
#include <string>

#include "base/time.hpp"
#include "platform/tls.hpp"
#include "platform/url.hpp"

namespace gpuscope {

struct HttpOptions {
    Url url;
    std::string authorization; ///< the header's value, if one is wanted; a secret
    std::string ca_file;       ///< empty for the system's certificates
    Duration timeout = 30s;    ///< for all of one request, from looking up the name to the last byte
    std::size_t most_bytes = std::size_t{256} << 20U;
};

struct HttpResponse {
    unsigned status = 0;
    std::string body;
};

/// Asks one server, with a connection for each request. Threads may share it.
class HttpClient {
public:
    static Result<HttpClient> create(HttpOptions options);

    /// `path` follows the URL's own. `form` is encoded: it is the query of a GET, or if it is too long for that the
    /// body of a POST. A redirect is followed only within the URL's scheme, host and port.
    [[nodiscard]] Result<HttpResponse> ask(std::string_view path, std::string_view form,
                                           const std::stop_token& stop = {}) const;

    [[nodiscard]] const HttpOptions& options() const { return options_; }

private:
    HttpOptions options_;
    std::optional<TlsTrust> trust_;
};

} // namespace gpuscope
