// GPUs that are joined to a Grace CPU by NVLink-C2C, and share memory with it.

#include "base/text.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

constexpr std::string_view gb10_keys = R"("name": "NVIDIA GB10", "capability": [12, 1], "memory_total_mib": null,
    "power_w": 45, "power_limit_w": null, "gpm": null, "ecc": null, "pcie_rx_mib_s": null, "pcie_tx_mib_s": null,
    "pcie_generation": 1, "max_pcie_generation": 1, "pcie_width": 1)";
/// It has 40 GiB of files cached, and its one lane of PCIe would be full.
constexpr std::string_view gh200_keys = R"("name": "NVIDIA GH200 480GB", "memory_total_mib": 97871, "power_w": 500,
    "memory_node": 1, "unattributed_mib": 40960, "pcie_generation": 4, "max_pcie_generation": 4, "pcie_width": 1,
    "gpm": {"sm": 90, "occupancy": 40, "tensor": 70, "dram": 30, "pcie_rx_mib_s": 1700})";

class Grace : public Recorded {
protected:
    Grace() { cache_files(40); }

    void cache_files(int gibibytes) const {
        sandbox.write("/sys/devices/system/node/node1/meminfo",
                      formatted("Node 1 MemTotal:       99614720 kB\nNode 1 Active(anon):    1048576 kB\n"
                                "Node 1 Active(file):   {0} kB\nNode 1 Inactive(file): {0} kB\n",
                                gibibytes << 19));
    }
    void play_gpu(std::string_view keys, std::string_view more = R"("utilization": 0)") const {
        play(formatted(R"({{"gpus": [{{{}, {}}}]}})", keys, more));
    }
    static Words ids(const Json& list) {
        Words all;
        for (const Json& each : list) {
            all.push_back(each.at("id"));
        }
        return all;
    }
};

TEST_F(Grace, ABusyGpuHasNoFault) {
    const std::string busy =
        formatted(R"("utilization": 96, "processes": [{{"pid": {}, "memory_mib": 2000}}])", getpid());
    for (const auto& [keys, notices] : {std::pair(gb10_keys, Words{"shared-memory"}), std::pair(gh200_keys, Words{})}) {
        play_gpu(keys, busy);
        const Json gpu = json({"snapshot", "--counters"})["gpus"][0];
        EXPECT_EQ(ids(gpu["notices"]), notices);
        EXPECT_EQ(gpu["has_unattributed_memory"], false);
        EXPECT_THAT(run({"doctor"}).out, HasSubstr("No fault was found."));
    }
}

TEST_F(Grace, AJobGetsNoFindingAboutItsLinkOrTheFileCache) {
    for (const std::string_view keys : {gb10_keys, gh200_keys}) {
        sandbox.remove("/done");
        sandbox.remove("/job.gpuscope");
        play_gpu(keys);
        const Json report =
            recorded_until(formatted(R"(play '{{"gpus": [{{{}, "utilization": 96, "memory_utilization": 30,
                         "processes": [{{"pid": '$$', "memory_mib": 2000, "utilization": 96}}]}}]}}'; await done)",
                                     keys),
                           [](Json so_far) { return so_far["budget"]["working_seconds"] > 6; });
        EXPECT_THAT(ids(report["findings"]), IsEmpty()) << keys;
        EXPECT_THAT(report["verdict"].get<std::string>(), testing::StartsWith("gpu-")) << keys;
    }
}

TEST_F(Grace, AnIdleGpuIsFreeAndItsCopiesAreNotComparedWithPcie) {
    for (const std::string_view keys : {gb10_keys, gh200_keys}) {
        play_gpu(keys, R"("pinned_gib_s": [20, 20])"); // less than sixteen lanes of Gen4 would carry
        EXPECT_EQ(run({"pick"}).status, 0) << keys;
        EXPECT_THAT(ids(json({"bandwidth", "--size", "16MiB", "--duration", "1ms"})["gpus"][0]["notices"]),
                    ElementsAre("not-pcie"));
    }
}

TEST_F(Grace, MemoryBeyondTheFileCacheIsStillInUse) {
    play_gpu(gh200_keys);
    cache_files(10);
    EXPECT_THAT(run({"pick"}).err, HasSubstr("has 30.0 GiB in use"));
}

} // namespace
} // namespace gpuscope::test
