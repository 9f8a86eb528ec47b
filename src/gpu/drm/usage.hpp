#pragma once

// Each process's use of a card, from /proc/PID/fdinfo. The kernel's drm-usage-stats document describes the format.

#include <map>
#include <string>
#include <vector>

#include "gpu/drm/clients.hpp"
#include "host/cards.hpp"
#include "model/process.hpp"

namespace gpuscope::drm {

class Usage {
public:
    /// `foreign_nodes` are those of the machine's other cards. Reading their fdinfo could wake them.
    Usage(HostRoot root, DrmCard card, bool shares_host_memory, std::vector<std::string> foreign_nodes)
        : root_(std::move(root)), card_(std::move(card)), shares_host_memory_(shares_host_memory),
          foreign_nodes_(std::move(foreign_nodes)) {}

    /// The processes that have done work on the card, or that hold memory on it.
    std::vector<Process> read(const std::vector<OpenNode>& nodes, Instant time);

private:
    struct Engine {
        double busy = 0;
        double elapsed = 0; ///< in the same unit
        double count = 1;
    };
    /// One opening of the card, which several descriptors and processes can share.
    struct Client {
        int pid = 0;
        bool has_level_zero = false; ///< or OpenCL
        Reading memory_bytes = Reason::unsupported;
        std::map<std::string, Engine, std::less<>> engines;
    };

    [[nodiscard]] Client parse(std::string_view fdinfo, Instant time) const;
    [[nodiscard]] std::map<std::string, Client> read_clients(const std::vector<OpenNode>& nodes, Instant time) const;

    HostRoot root_;
    DrmCard card_;
    bool shares_host_memory_;
    std::vector<std::string> foreign_nodes_;
    std::map<std::string, Client> before_; ///< by the kernel's id
};

} // namespace gpuscope::drm
