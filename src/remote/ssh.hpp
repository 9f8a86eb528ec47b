#pragma once

#include <string>
#include <string_view>

#include "base/failure.hpp"
#include "base/time.hpp"
#include "platform/file.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope::remote {

/// The `ssh` on PATH, running one command on one host. It has no terminal, so it cannot prompt. No call blocks.
class Ssh {
public:
    Ssh() = default;
    Ssh(const Ssh&) = delete;
    Ssh& operator=(const Ssh&) = delete;
    /// Kills it, and the ssh of any jump host.
    ~Ssh();

    Result<void> start(const std::string& host, const std::string& command, Duration timeout);

    void watch(PollSet& poll) const;
    /// The output that has come, which may be none. The view lasts until the next call on any Ssh of this thread.
    std::string_view read(const PollSet& poll, bool in_any_case);
    void send_empty_line() const;

    [[nodiscard]] bool has_ended() const { return has_ended_; }
    /// The last of its standard error, and the host's.
    [[nodiscard]] const std::string& errors() const { return errors_; }

private:
    pid_t pid_ = 0;
    Descriptor data_; ///< its input and its output
    Descriptor error_output_;
    std::string errors_;
    bool has_ended_ = false;
};

/// Why a connection ended before the host's program began.
struct Refusal {
    enum class Retry : std::uint8_t {
        at_once, ///< A busy server drops some of the connections that come together.
        soon,
        rarely, ///< Many failed logins would get the user banned.
    };

    Failure failure;
    Retry retry = Retry::soon;
};

/// From ssh's standard error, and the last line of its output.
Refusal explain_refusal(std::string_view error_output, std::string_view banner, std::string_view host);

/// " The last message was: ...", or empty if `errors` has none.
std::string last_message(std::string_view errors);

} // namespace gpuscope::remote
