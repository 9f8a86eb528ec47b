#pragma once

#include <functional>
#include <map>
#include <string>

#include "host/pressure.hpp"
#include "model/counter_rate.hpp"
#include "model/metrics.hpp"
#include "platform/file.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// Reads the whole machine's CPU, memory, disks and network. Rates are unknown the first time.
class MachineReader {
public:
    explicit MachineReader(const HostRoot& root);

    HostReadings read(Instant time);

private:
    Reading read_cpu();
    void read_memory(HostReadings& readings) const;
    void read_disks(Instant time, HostReadings& readings);
    void read_network(Instant time, HostReadings& readings);
    /// Whether a disk or interface is hardware. Partitions, volumes, bonds and bridges would count its traffic again.
    bool is_physical(std::string_view sysfs_folder, std::string_view name);

    HostRoot root_;
    PolledFile stat_;
    PolledFile meminfo_;
    PolledFile diskstats_;
    PolledFile net_dev_;
    Pressure pressure_;
    std::map<std::string, bool, std::less<>> physical_;
    double busy_ticks_ = 0;
    double idle_ticks_ = 0;
    CounterRate disk_read_;
    CounterRate disk_write_;
    CounterRate network_rx_;
    CounterRate network_tx_;
};

} // namespace gpuscope
