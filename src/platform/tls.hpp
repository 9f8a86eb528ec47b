#pragma once

// TLS by the system's OpenSSL, which is loaded when it is first needed. So no other command pays for it, and it has
// the machine's security updates and policy.

#include <memory>
#include <string>
#include <string_view>

#include "base/failure.hpp"

struct ssl_ctx_st;
struct ssl_st;
struct bio_st;

namespace gpuscope {

/// The client's end of one connection. It does no I/O: bytes go in and out through its functions.
class TlsSession {
public:
    /// What to send, once. There may be some after any other call.
    std::string take_output();
    /// Takes bytes from the server, and gives the text in them. Once the server has proved who it is, the request is
    /// added to the output.
    Result<std::string> advance(std::string_view received);
    /// The server has said that nothing follows.
    [[nodiscard]] bool ended() const { return ended_; }

private:
    friend class TlsTrust;
    [[nodiscard]] Failure failure() const;

    std::shared_ptr<ssl_st> ssl_;
    bio_st* input_ = nullptr; ///< Both belong to `ssl_`.
    bio_st* output_ = nullptr;
    std::string host_;
    std::string request_;
    bool ended_ = false;
};

/// Whose certificates are believed. Threads may share it.
class TlsTrust {
public:
    /// Those of `ca_file`, or if that is empty the system's.
    static Result<TlsTrust> load(const std::string& ca_file);

    /// `host` is a name or an address, which the server's certificate must have.
    [[nodiscard]] Result<TlsSession> begin(const std::string& host, std::string request) const;

private:
    std::shared_ptr<ssl_ctx_st> context_;
};

} // namespace gpuscope
