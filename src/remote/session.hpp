#pragma once

// What runs on a host, and what we make of its output. This part does no input or output itself.

#include <memory>

#include "model/remote_host.hpp"
#include "remote/decoder.hpp"
#include "remote/options.hpp"

namespace gpuscope::remote {

/// The command for the host's login shell, which may be any of sh, bash, zsh, fish and tcsh. Nothing that a user has
/// typed is in it.
std::string remote_command(const Options& options);

/// Reads all that this command prints over one connection. The output is untrusted.
class Session {
public:
    static constexpr std::size_t longest_line = std::size_t{4} << 20U;

    explicit Session(Duration interval) : interval_(interval) {}

    /// True if the bytes complete a sample, which `host` then has. A failure ends the connection.
    Result<bool> take(std::string_view bytes, Instant time, RemoteHost& host);

    /// Null until the host's program has begun.
    [[nodiscard]] Decoder* decoder() { return decoder_.get(); }
    [[nodiscard]] const Decoder* decoder() const { return decoder_.get(); }
    /// The last line of whatever a login printed before that.
    [[nodiscard]] const std::string& banner() const { return banner_; }

private:
    Result<void> take_greeting(std::string_view line, RemoteHost& host);

    Duration interval_;
    std::string unfinished_line_;
    std::string banner_;
    std::unique_ptr<Decoder> decoder_;
    Sample sample_;
    std::vector<Device> gpus_seen_;
    Instant counted_since_;
    std::size_t counted_bytes_ = 0;
};

} // namespace gpuscope::remote
