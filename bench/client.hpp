#pragma once

#include <array>
#include <optional>
#include <string>

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope::bench {

/// What the URL of `gpuscope serve` says.
struct Served {
    std::uint16_t port = 0;
    std::string token;

    /// From its output.
    static std::optional<Served> parse(std::string_view text) {
        constexpr std::string_view start = "http://127.0.0.1:";
        if (!contains(text, start)) {
            return std::nullopt;
        }
        text.remove_prefix(text.find(start) + start.size());
        const auto port = parse_number<std::uint16_t>(take_until(text, '/'));
        take_until(text, '=');
        return port ? std::optional(Served{*port, std::string(take_word(text))}) : std::nullopt;
    }
};

/// A bare connection to a port of this machine, so that it can be as slow or as wrong as a test likes.
class Client {
public:
    explicit Client(std::uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
        const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
        closed_ = !socket_.valid() || connect(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0;
    }

    [[nodiscard]] int fd() const { return socket_.get(); }
    /// By the server.
    [[nodiscard]] bool closed() const { return closed_; }

    void send(std::string_view bytes) const {
        if (socket_.valid()) {
            ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        }
    }
    void get(std::string_view target, std::string_view host = "localhost") const {
        send(formatted("GET {} HTTP/1.1\r\nHost: {}\r\n\r\n", target, host));
    }

    /// Some of what has come, waiting up to `patience` for the first of it.
    std::string read(Duration patience) {
        PollSet poll;
        poll.watch(fd());
        poll.wake_by(now() + patience);
        poll.wait();
        if (!poll.ready(fd())) {
            return {};
        }
        std::array<char, 65536> buffer;
        const ssize_t size = recv(fd(), buffer.data(), buffer.size(), 0);
        closed_ = size <= 0;
        return {buffer.data(), closed_ ? 0 : static_cast<std::size_t>(size)};
    }

private:
    Descriptor socket_;
    bool closed_ = false;
};

} // namespace gpuscope::bench
