#pragma once

// Made-up trees of /sys and /proc for the GPUs that are read without a vendor's library.

#include <map>
#include <string>

#include "support/sandbox.hpp"

namespace gpuscope::test {

struct FakeCard {
    const Sandbox& sandbox;
    int number = 0;
    std::string address;

    /// `name` is relative to the PCI device's folder.
    void set(const std::string& name, const std::string& text) const;
    [[nodiscard]] std::string folder() const;
    [[nodiscard]] std::string render_node() const;
    /// Has the process open the card. `usage` is the part of its fdinfo that follows the client's id.
    void open(int pid, int client, const std::string& usage, int fd = 10) const;
    /// Shows it to ROCm as the node of that number, with the id 1000 + `node`.
    void add_kfd_node(int node) const;
};

/// An idle Radeon RX 6900 XT with 16 GiB.
FakeCard add_radeon(const Sandbox& sandbox, int number, const std::string& address);
/// An idle Radeon 780M, with 512 MiB of its own and 16 GiB that it may borrow.
FakeCard add_radeon_apu(const Sandbox& sandbox, int number, const std::string& address);
/// An Arc B580 under xe. At 0000:00:02.0 it stands for a processor's graphics.
FakeCard add_intel(const Sandbox& sandbox, int number, const std::string& address);
/// An AGX Orin with JetPack 6, at 73% load.
void add_jetson(const Sandbox& sandbox);

/// A gpu_metrics file in which the firmware has set only the given 16-bit words, by their offsets.
std::string metrics_table(int format, int content, std::size_t size, const std::map<std::size_t, unsigned>& words);

} // namespace gpuscope::test
