#include "host/provenance.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class Provenance : public testing::Test {
protected:
    [[nodiscard]] std::string fact(const std::string& name, int pid = 0) const {
        RecordingInfo info;
        read_provenance(sandbox.root(), pid, false, info);
        return info.machine[name];
    }

    Sandbox sandbox;
};

TEST_F(Provenance, NamesTheProcessorWhereTheKernelDoes) {
    sandbox.write("/proc/cpuinfo", "processor\t: 0\ncpu family\t: 25\nmodel name\t: AMD EPYC 7763\n");
    EXPECT_EQ(fact("processor"), "AMD EPYC 7763");
    sandbox.write("/proc/cpuinfo", "processor\t: 0\ncpu\t\t: POWER9, altivec supported\n");
    EXPECT_EQ(fact("processor"), "POWER9, altivec supported");
    sandbox.write("/proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\n");
    EXPECT_EQ(fact("processor"), "");
}

TEST_F(Provenance, TheVendorsNameOfTheSystemStandsUnlessThereIsALocalOne) {
    sandbox.write("/usr/lib/os-release", "PRETTY_NAME=\"Rocky Linux 9\"\n");
    EXPECT_EQ(fact("system"), "Rocky Linux 9");
    sandbox.write("/etc/os-release", "PRETTY_NAME='Ours'\n");
    EXPECT_EQ(fact("system"), "Ours");
}

TEST_F(Provenance, FindsTheAffinityBehindALongListOfGroups) {
    std::string status = "Groups:\t";
    for (int group = 1'000'000; group < 1'002'000; ++group) {
        status += std::to_string(group) + " ";
    }
    sandbox.write("/proc/100/status", status + "\nCpus_allowed_list:\t0-3,8\n");
    EXPECT_EQ(fact("cpu_affinity", 100), "0-3,8");
}

} // namespace
} // namespace gpuscope::test
