#pragma once

#include <map>

#include "host/placement.hpp"
#include "platform/background.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// The names that the machine itself has for containers: the kubelet's in /var/log, and the Docker daemon's. They are
/// looked up in the background and remembered, so that a container with many processes is asked for once.
class ContainerDirectory {
public:
    /// What is known by `deadline`. `pid` is one of the container's processes, and `time` is the sample's.
    ContainerNames names(const HostRoot& root, const ContainerRef& container, int pid, Instant time, Instant deadline);

private:
    struct Entry {
        void take_answer(Duration patience);

        ContainerNames names;
        std::optional<Instant> asked_at;
        Instant used_at;
        Pending<ContainerNames> answer;
    };

    /// Forgets the containers that have gone. Returns how many questions are still open.
    int tidy(Instant time);

    std::map<ContainerRef, Entry> entries_;
};

} // namespace gpuscope
