#include "base/text.hpp"
#include "host/machine.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

void write_counters(const Sandbox& sandbox, int n) {
    sandbox.write("/proc/stat", formatted("cpu  {0} 0 {0} {1} {0} 0 0 0 {0} 0\ncpu0 1 2 3\n", 100 * n, 500 * n));
    sandbox.write("/proc/meminfo", "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\n");
    sandbox.write("/proc/diskstats",
                  formatted(" 8 0 sda 1 0 {0} 0 1 0 {1} 0\n 8 1 sda1 1 0 {0} 0 1 0 {1} 0\n", 8 * n, 16 * n));
    sandbox.write("/proc/net/dev", formatted("Inter-| Receive\n face |bytes\n lo: {0} 0 0 0 0 0 0 0 {0}\n"
                                             " eth0:{0} 0 0 0 0 0 0 0 {1}\n br0: {0} 0 0 0 0 0 0 0 {1}\n",
                                             2000 * n, 600 * n));
}

TEST(Machine, CountsEachByteOnce) {
    const Sandbox sandbox;
    sandbox.write("/sys/block/sda/device", "");
    sandbox.write("/sys/class/net/eth0/device", "");
    write_counters(sandbox, 1);
    MachineReader reader(sandbox.root());
    EXPECT_EQ(reader.read(start)["cpu_percent"], Reading(Reason::not_read));
    write_counters(sandbox, 2);
    const HostReadings host = reader.read(start + 2s);
    EXPECT_EQ(host["cpu_percent"], Reading(25));
    EXPECT_EQ(host["memory_used_bytes"], Reading(400 * kibibyte));
    EXPECT_EQ(host["disk_read_bytes_per_second"], Reading(2048));
    EXPECT_EQ(host["disk_write_bytes_per_second"], Reading(4096));
    EXPECT_EQ(host["network_rx_bytes_per_second"], Reading(1000));
    EXPECT_EQ(host["network_tx_bytes_per_second"], Reading(300));
    write_counters(sandbox, 1);
    EXPECT_FALSE(reader.read(start + 3s)["network_rx_bytes_per_second"].known());
}

TEST(Machine, AMultipathDiskCountsOnceAndANameMayHaveASlash) {
    const Sandbox sandbox;
    sandbox.link("/sys/block/nvme0c0n1/device", "../../nvme0");
    sandbox.link("/sys/block/nvme0n1/device", "../../nvme-subsys0");
    sandbox.link("/sys/block/cciss!c0d0/device", "../../../c0d0");
    sandbox.write("/proc/diskstats", "");
    MachineReader reader(sandbox.root());
    const auto after = [&](int seconds) {
        sandbox.write(
            "/proc/diskstats",
            formatted(
                "0 0 nvme0c0n1 1 0 {0} 0 1 0 0\n259 1 nvme0n1 1 0 {0} 0 1 0 0\n104 0 cciss/c0d0 1 0 {1} 0 1 0 0\n",
                10 * seconds, seconds));
        return reader.read(start + (seconds * 1s))["disk_read_bytes_per_second"];
    };
    after(1);
    EXPECT_EQ(after(2), Reading(11 * 512));
}

TEST(Machine, ACardUnderAVirtualMachinesInterfaceCountsOnceAndOneInABondStillCounts) {
    const Sandbox sandbox;
    for (const std::string name : {"eth0", "enP1s1", "eth2"}) {
        sandbox.write("/sys/class/net/" + name + "/device", "");
    }
    sandbox.write("/sys/class/net/bond0/mtu", "");
    sandbox.link("/sys/class/net/enP1s1/master", "../eth0");
    sandbox.link("/sys/class/net/eth2/master", "../bond0");
    sandbox.write("/proc/net/dev", "");
    MachineReader reader(sandbox.root());
    const auto after = [&](int seconds) {
        sandbox.write("/proc/net/dev", formatted("eth0: {0}\nenP1s1: {1}\neth2: {2}\nbond0: {2}\n", 110 * seconds,
                                                 100 * seconds, seconds));
        return reader.read(start + (seconds * 1s))["network_rx_bytes_per_second"];
    };
    after(1);
    EXPECT_EQ(after(2), Reading(111));
}

TEST(Machine, FullCoresStayKnownWhenIowaitFalls) {
    const Sandbox sandbox;
    sandbox.write("/proc/stat", "cpu  100 0 0 500 50 0 0 0\n");
    MachineReader reader(sandbox.root());
    reader.read(start);
    sandbox.write("/proc/stat", "cpu  300 0 0 500 47 0 0 0\n");
    EXPECT_EQ(reader.read(start + 1s)["cpu_percent"], Reading(100));
}

TEST(Machine, WithoutProcEverythingIsUnknown) {
    const Sandbox sandbox;
    const HostReadings host = MachineReader(sandbox.root()).read(start);
    for (const HostMetric metric : HostMetric::all()) {
        EXPECT_EQ(host[metric], Reading(Reason::unsupported)) << metric.info().name;
    }
}

} // namespace
} // namespace gpuscope::test
