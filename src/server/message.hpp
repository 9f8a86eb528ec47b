#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/failure.hpp"

namespace gpuscope::server {

using Headers = std::vector<std::pair<std::string, std::string>>;

enum class Status : std::uint16_t {
    ok = 200,
    bad_request = 400,
    unauthorized = 401,
    forbidden = 403,
    not_found = 404,
    method_not_allowed = 405,
    request_timeout = 408,
    content_too_large = 413,
    headers_too_large = 431,
    internal_error = 500,
    bad_gateway = 502,
    unavailable = 503,
};

struct Request {
    std::string method;
    std::string target;
    std::string host; ///< empty unless it has exactly one such header
    std::string authorization;
    std::string accept;
};

struct Response {
    Status status = Status::ok;
    std::string type = "application/json";
    std::string body;
    Headers headers;
    bool streamed = false;
    std::string heartbeat; ///< what a silent stream sends, so that no proxy closes it
};

Response error_response(Status status, const Failure& failure);

/// What a request asks for.
struct Target {
    std::string path;
    std::map<std::string, std::string, std::less<>> parameters; ///< decoded

    static Target parse(std::string_view text);

    /// Empty if it was not given.
    [[nodiscard]] std::string_view operator[](std::string_view name) const;
    /// `usual` if it was not given.
    [[nodiscard]] Result<double> number(std::string_view name, double usual, double least, double most) const;
};

} // namespace gpuscope::server
