#pragma once

// HTTP and HTTPS through the system's libcurl. It is loaded when the first client is created, so other commands do not
// pay for it. It also brings the machine's own certificates, TLS policy and security updates.

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "platform/url.hpp"

namespace gpuscope {

/// The PEM files for HTTPS. Each may be empty.
struct TlsFiles {
    std::string ca;          ///< the authorities to trust instead of the system's
    std::string certificate; ///< the client's own
    std::string key;         ///< its private key, unless `certificate` contains it

    bool operator==(const TlsFiles&) const = default;
};

struct HttpOptions {
    Url url;
    std::string authorization; ///< the header's value, if one is needed; a secret
    TlsFiles tls;
    Duration timeout = 30s; ///< for a whole request, from looking up the name to the last byte
    std::size_t most_bytes = std::size_t{256} << 20U;
};

struct HttpResponse {
    long status = 0;
    std::string body;
    std::string challenge; ///< the WWW-Authenticate headers, with commas between them
};

/// Names, which are sent as they are, and values, which are percent-encoded when they are sent.
using HttpForm = std::vector<std::pair<std::string_view, std::string>>;

/// Sends requests to one server, and keeps its connections open between them. Threads may share it.
class HttpClient {
public:
    static Result<HttpClient> create(HttpOptions options);

    /// `path` is appended to the URL's. `form` is the query of a GET or, if it is too long for that, the body of a
    /// POST. A redirect is followed only within the URL's scheme, host and port. `stop` takes effect within a second.
    [[nodiscard]] Result<HttpResponse> request(std::string_view path, const HttpForm& form,
                                               const std::stop_token& stop = {}) const;

    [[nodiscard]] const HttpOptions& options() const { return options_; }
    /// A sentence to append to a remedy if the environment names a proxy. Otherwise it is empty.
    [[nodiscard]] std::string proxy_hint() const;

private:
    struct Pool;
    [[nodiscard]] Result<HttpResponse> follow(void* handle, std::string url, const std::string& form,
                                              const std::stop_token& stop) const;

    HttpOptions options_;
    std::shared_ptr<Pool> pool_;
};

} // namespace gpuscope
