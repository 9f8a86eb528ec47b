#include "stacks/waiting/sockets.hpp"

#include <array>

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/xattr.h>

#include "base/text.hpp"

namespace gpuscope::stacks {
namespace {

constexpr std::size_t longest_socket_table = std::size_t{16} << 20U;

/// The kernel writes an address as words of 32 bits in the machine's byte order, then a colon and the port.
std::string address_text(std::string_view field) {
    constexpr int hexadecimal = 16;
    constexpr std::size_t word_digits = 8;
    const std::string_view digits = take_until(field, ':');
    std::array<std::uint32_t, 4> words{};
    for (std::size_t at = 0; at < words.size() && at * word_digits < digits.size(); ++at) {
        words[at] = parse_number<std::uint32_t>(digits.substr(at * word_digits, word_digits), hexadecimal).value_or(0);
    }
    const bool is_v4_in_v6 = words[0] == 0 && words[1] == 0 && words[2] == htonl(0xFFFF);
    const bool is_v4 = digits.size() == word_digits || is_v4_in_v6;
    std::array<char, INET6_ADDRSTRLEN> host{};
    inet_ntop(is_v4 ? AF_INET : AF_INET6, is_v4_in_v6 ? &words[3] : words.data(), host.data(), host.size());
    const int port = parse_number<int>(field, hexadecimal).value_or(0);
    return is_v4 ? formatted("{}:{}", host.data(), port) : formatted("[{}]:{}", host.data(), port);
}

/// The words of each line of one of the tables in /proc/PID/net, until `take` gives true.
void each_socket(const HostRoot& root, int pid, const std::string& table,
                 const std::function<bool(const std::array<std::string_view, 10>&)>& take) {
    const std::string text = read_file(root.process(pid, "net/" + table), longest_socket_table).value_or("");
    for (std::string_view line : split(text, '\n')) {
        std::array<std::string_view, 10> words;
        std::ranges::generate(words, [&] { return take_word(line); });
        if (take(words)) {
            return;
        }
    }
}

// A line is: number, address, peer's address, state, five more, inode.
std::optional<SocketEnds> network_ends(const HostRoot& root, int pid, const std::string& protocol,
                                       std::string_view inode) {
    std::optional<SocketEnds> ends;
    std::string own;
    each_socket(root, pid, protocol, [&](const auto& words) {
        if (words[9] == inode) {
            own = address_text(words[1]);
            const bool has_peer = !words[2].ends_with(":0000");
            ends = {.listens = !has_peer, .address = has_peer ? address_text(words[2]) : own};
        }
        return ends.has_value();
    });
    for (const char* const table : {"tcp", "tcp6"}) { // The other end may use the other version.
        if (ends && !ends->listens && ends->peer.empty() && protocol.starts_with("tcp")) {
            each_socket(root, pid, table, [&](const auto& words) {
                if (address_text(words[2]) == own && address_text(words[1]) == ends->address) {
                    ends->peer = formatted("socket:[{}]", words[9]);
                }
                return !ends->peer.empty();
            });
        }
    }
    return ends;
}

/// /proc does not tell a Unix socket's peer, so the kernel is asked as `ss` asks it. It gives 0 for a socket in another
/// network namespace.
std::uint32_t unix_peer(std::uint32_t inode) {
    struct {
        nlmsghdr header;
        unix_diag_req body;
    } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
              {.sdiag_family = AF_UNIX,
               .udiag_states = ~0U,
               .udiag_ino = inode,
               .udiag_show = UDIAG_SHOW_PEER,
               .udiag_cookie = {~0U, ~0U}}};
    struct {
        nlmsghdr header;
        unix_diag_msg body;
        nlattr attribute;
        std::uint32_t peer;
    } answer{};
    const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
    const bool answered = kernel.get() >= 0 && send(kernel.get(), &request, sizeof request, 0) > 0 &&
                          recv(kernel.get(), &answer, sizeof answer, 0) == sizeof answer;
    return answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.attribute.nla_type == UNIX_DIAG_PEER
               ? answer.peer
               : 0;
}

// A line is: number, two counts, flags, type, state, inode, path. Of a connection, only the server's end has the path.
SocketEnds unix_ends(const HostRoot& root, int pid, std::string_view inode) {
    const std::uint32_t peer = unix_peer(parse_number<std::uint32_t>(inode).value_or(0));
    SocketEnds ends{.is_local = true, .peer = peer == 0 ? "" : formatted("socket:[{}]", peer)};
    each_socket(root, pid, "unix", [&](const auto& words) {
        ends.listens = ends.listens || (words[6] == inode && words[3] == "00010000");
        if (words[6] == inode || (peer != 0 && parse_number<std::uint32_t>(words[6]) == peer)) {
            ends.address = words[7];
        }
        return !ends.address.empty();
    });
    return ends;
}

} // namespace

std::optional<SocketEnds> ends_of_socket(const HostRoot& root, const OpenFile& socket) {
    std::string_view inode = socket.target;
    if (take_until(inode, '[') != "socket:") {
        return std::nullopt;
    }
    inode = take_until(inode, ']');
    std::array<char, 32> name{};
    getxattr(root.process(socket.pid, formatted("fd/{}", socket.fd)).c_str(), "system.sockprotoname", name.data(),
             name.size() - 1);
    const std::string protocol = lower_case(name.data());
    if (protocol.starts_with("unix")) {
        return unix_ends(root, socket.pid, inode);
    }
    for (const std::string table : {"tcp", "tcp6", "udp", "udp6"}) { // Not every kernel names the protocol.
        if (protocol.empty() || (table.starts_with(protocol.substr(0, 3)) && table.back() == protocol.back())) {
            if (auto ends = network_ends(root, socket.pid, table, inode)) {
                return ends;
            }
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::stacks
