#pragma once

// HTTP without its library: that is slow to compile, so only http.cpp sees it.

#include <functional>
#include <memory>
#include <string>

#include "base/time.hpp"
#include "server/address.hpp"
#include "server/message.hpp"

namespace gpuscope::server {

/// The way back to one client. Any thread may use it, and only `write` waits.
class Reply {
public:
    virtual ~Reply() = default;

    /// Sends it. If it is `streamed`, its body is only the first piece.
    virtual void send(Response response) = 0;
    /// Adds a piece to a stream. A client that is too far behind is dropped instead.
    virtual void push(std::string piece) = 0;
    /// Adds a piece once the client has taken most of the earlier ones.
    virtual void write(std::string piece) = 0;
    /// Ends a stream. Unless it is `whole`, the client can tell that it was cut off.
    virtual void finish(bool whole) = 0;
    /// Nothing more can reach the client.
    [[nodiscard]] virtual bool gone() const = 0;
};

struct Limits {
    std::size_t connections = 256;
    std::uint32_t header_bytes = 16 * 1024; ///< A notebook server's cookies come along.
    std::size_t backlog_bytes = 1024 * 1024UL;
    Duration request_time = 10s;
    Duration stall_time = 30s; ///< for which a client may take nothing
    Duration silence = 10s;    ///< before a stream's heartbeat
};

/// Takes one request from each connection, on a thread of its own.
class HttpServer {
public:
    /// It is called on that thread, so it must not wait.
    using Handler = std::function<void(const Request&, const std::shared_ptr<Reply>&)>;

    /// `headers` go with every response.
    static Result<std::unique_ptr<HttpServer>> listen(const Address& address, Headers headers, Limits limits = {});

    /// No Reply may outlive it.
    virtual ~HttpServer() = default;

    /// In numbers, with the port that it got.
    [[nodiscard]] virtual Address address() const = 0;
    virtual void start(Handler handler) = 0;
    /// Drops every client. The handler is not called afterwards.
    virtual void stop() = 0;
};

} // namespace gpuscope::server
