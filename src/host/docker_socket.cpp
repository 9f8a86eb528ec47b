#include "host/docker_socket.hpp"

#include <array>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/placement.hpp"
#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope {
namespace {

/// The names come before the labels and mounts, which can be long.
constexpr std::size_t most_reply_bytes = std::size_t{64} << 10U;

/// As much of the reply as comes by `deadline`.
std::string reply_from_socket(const std::string& path, std::string_view request, Instant deadline) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    const Descriptor daemon(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!daemon.valid() || path.copy(address.sun_path, sizeof address.sun_path - 1) != path.size() ||
        connect(daemon.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        send(daemon.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
        return "";
    }
    std::string reply;
    while (reply.size() < most_reply_bytes && now() < deadline) {
        PollSet poll;
        poll.watch(daemon.get());
        poll.wake_by(deadline);
        poll.wait();
        if (poll.ready(daemon.get())) {
            std::array<char, 4096> bytes{};
            const ssize_t count = read(daemon.get(), bytes.data(), bytes.size());
            if (count <= 0) {
                break;
            }
            reply.append(bytes.data(), static_cast<std::size_t>(count));
        }
    }
    return reply;
}

} // namespace

std::string ask_docker_for_name(const std::string& path, std::string_view id, Duration timeout) {
    // A list of one container. Inspecting it would also fetch its environment, with any secrets in it.
    const std::string request = formatted(
        "GET /containers/json?filters=%7B%22id%22%3A%5B%22{}%22%5D%7D HTTP/1.0\r\nHost: localhost\r\n\r\n", id);
    const std::string reply = reply_from_socket(path, request, now() + timeout);

    // [{"Id":"3f4e…","Names":["/web/db","/db"],… A name has no character that JSON escapes.
    constexpr std::string_view key = R"("Names":[)";
    const std::size_t start = reply.find(key);
    if (start == std::string::npos || !contains(reply, formatted(R"("Id":"{}")", id))) {
        return "";
    }
    std::string_view list = std::string_view(reply).substr(start + key.size());
    for (const std::string_view name : split(take_until(list, ']'), ',')) {
        // One with a second slash is what another container calls it.
        if (name.starts_with("\"/") && name.ends_with('"') && name.rfind('/') == 1) {
            return std::string(name.substr(2, name.size() - 3).substr(0, longest_container_name));
        }
    }
    return "";
}

} // namespace gpuscope
