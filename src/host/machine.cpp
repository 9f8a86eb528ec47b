#include "host/machine.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gpuscope {
namespace {

/// The next N words as counts; 0 for any that is missing.
template <std::size_t N> std::array<double, N> take_counts(std::string_view& line) {
    std::array<double, N> counts{};
    for (double& count : counts) {
        count = static_cast<double>(parse_number<std::uint64_t>(take_word(line)).value_or(0));
    }
    return counts;
}

/// Bytes in each direction, summed over devices; unknown until there is one.
struct Traffic {
    Reading in = Reason::unsupported;
    Reading out = Reason::unsupported;

    void add(double bytes_in, double bytes_out) {
        in = in.value_or(0) + bytes_in;
        out = out.value_or(0) + bytes_out;
    }
};

} // namespace

MachineReader::MachineReader(const HostRoot& root)
    : root_(root), stat_(root / "/proc/stat"), meminfo_(root / "/proc/meminfo"), diskstats_(root / "/proc/diskstats"),
      net_dev_(root / "/proc/net/dev"), pressure_(root / "/proc/pressure/", "") {}

HostReadings MachineReader::read(Instant time) {
    HostReadings readings;
    readings["cpu_percent"] = read_cpu();
    read_memory(readings);
    read_disks(time, readings);
    read_network(time, readings);
    pressure_.read(time, readings);
    drop_implausible(readings);
    return readings;
}

Reading MachineReader::read_cpu() {
    constexpr std::size_t first_line = 256;
    auto line = value_of(stat_.read(first_line).value_or(""), "cpu ");
    if (!line) {
        return Reason::unsupported;
    }
    const auto [user, nice, system, idle, iowait, irq, softirq, steal] = take_counts<8>(*line);
    const double busy = user + nice + system + irq + softirq + steal;
    const bool first = busy_ticks_ + idle_ticks_ == 0;
    const double worked = busy - std::exchange(busy_ticks_, busy);
    const double rested = std::max(idle + iowait - std::exchange(idle_ticks_, idle + iowait), 0.0); // iowait can fall.
    return !first && worked + rested > 0 ? percent_of(worked, worked + rested) : Reason::not_read;
}

void MachineReader::read_memory(HostReadings& readings) const {
    constexpr std::size_t first_lines = 256;
    const std::string_view text = meminfo_.read(first_lines).value_or("");
    const Reading total = number_after(text, "MemTotal:").scaled(kibibyte);
    const Reading available = number_after(text, "MemAvailable:").scaled(kibibyte);
    readings["memory_total_bytes"] = total;
    readings["memory_used_bytes"] =
        total.known() && available.known() ? Reading(total.value() - available.value()) : Reason::unsupported;
}

bool MachineReader::is_physical(std::string_view sysfs_folder, std::string_view name) {
    constexpr std::size_t most_remembered = 4096; // Containers come and go with ever new interface names.
    if (const auto known = physical_.find(name); known != physical_.end()) {
        return known->second;
    }
    if (physical_.size() >= most_remembered) {
        physical_.clear();
    }
    std::string entry(name);
    std::ranges::replace(entry, '/', '!'); // as in cciss/c0d0
    const std::string folder = root_ / sysfs_folder + entry;
    const std::string device = folder + "/device";
    // With NVMe multipath, each path (nvme0c0n1) has its own line, and newer kernels count the whole (nvme0n1) too.
    const bool is_whole = base_name(read_link(device)).starts_with("nvme-subsys");
    // A virtual machine's own interface counts the traffic of a card that is passed through for it, as on Hyper-V.
    const bool physical = exists(device) && !is_whole && !exists(folder + "/master/device");
    return physical_.emplace(name, physical).first->second;
}

void MachineReader::read_disks(Instant time, HostReadings& readings) {
    constexpr double sector_bytes = 512; // in this file, whatever the disk's own size is
    constexpr std::size_t most_text = std::size_t{1} << 20U;
    Traffic traffic;
    // The kernel keeps a disk's partitions in one read, so the read before one with many may be short.
    for (std::string_view text = diskstats_.read_to_end(most_text).value_or(""); !text.empty();) {
        std::string_view line = take_until(text, '\n');
        take_counts<2>(line);
        if (is_physical("/sys/block/", take_word(line))) {
            const auto counts = take_counts<7>(line);
            traffic.add(counts[2] * sector_bytes, counts[6] * sector_bytes);
        }
    }
    readings["disk_read_bytes_per_second"] = disk_read_.update(time, traffic.in);
    readings["disk_write_bytes_per_second"] = disk_write_.update(time, traffic.out);
}

void MachineReader::read_network(Instant time, HostReadings& readings) {
    Traffic physical;
    Traffic virtual_only;
    for (std::string_view text = net_dev_.read().value_or(""); !text.empty();) {
        std::string_view line = take_until(text, '\n');
        const std::string_view name = trim(take_until(line, ':'));
        if (!line.empty() && name != "lo") {
            const auto counts = take_counts<9>(line);
            (is_physical("/sys/class/net/", name) ? physical : virtual_only).add(counts[0], counts[8]);
        }
    }
    const Traffic& traffic = physical.in.known() ? physical : virtual_only; // A container has only virtual ones.
    readings["network_rx_bytes_per_second"] = network_rx_.update(time, traffic.in);
    readings["network_tx_bytes_per_second"] = network_tx_.update(time, traffic.out);
}

} // namespace gpuscope
