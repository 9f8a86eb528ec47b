#pragma once

#include "stacks/waiting/open_files.hpp"

namespace gpuscope::stacks {

struct SocketEnds {
    bool listens = false;
    bool is_local = false; ///< a Unix socket
    /// Its own if it listens, and otherwise its peer's. It is empty for a pair of Unix sockets, which have no name.
    std::string address;
    std::string peer; ///< the other end as an OpenFile's target, if that is on this machine
};

/// None unless it is a TCP, UDP or Unix socket. No name is looked up.
std::optional<SocketEnds> ends_of_socket(const HostRoot& root, const OpenFile& socket);

} // namespace gpuscope::stacks
