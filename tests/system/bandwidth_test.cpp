#include <csignal>

#include <sched.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "product.hpp"

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;
using testing::DoubleNear;

class Bandwidth : public Product {
protected:
    static Words quick(const Words& more = {}) {
        Words words{"bandwidth", "--size", "16MiB", "--duration", "1ms"};
        words.insert(words.end(), more.begin(), more.end());
        return words;
    }

    /// Pinned to the GPU and from it, then pageable, in GiB/s. Unknown is -1.
    static std::vector<double> rates(const Json& object) {
        std::vector<double> all;
        for (const char* memory : {"pinned", "pageable"}) {
            for (const char* key : {"to_gpu_bytes_per_second", "from_gpu_bytes_per_second"}) {
                const Json& rate = object.at(memory).at(key);
                all.push_back(rate.is_null() ? -1 : std::round(rate.get<double>() / gibibyte * 100) / 100);
            }
        }
        return all;
    }

    static Words notices(const Json& gpu) {
        Words ids;
        for (const Json& notice : gpu.at("notices")) {
            ids.push_back(notice.at("id"));
        }
        return ids;
    }

    static std::string first_notice(const Json& gpu) { return gpu.at("notices").at(0).at("text"); }

    [[nodiscard]] long contexts(int gpu) const { return sandbox.calls(formatted("cuDevicePrimaryCtxRetain {}", gpu)); }
};

TEST_F(Bandwidth, OneSoundGpu) {
    const Json document = json(quick());
    EXPECT_EQ(document["schema"], 1);
    EXPECT_EQ(document["copy_bytes"], 16 << 20);
    const Json& gpu = document["gpus"][0];
    EXPECT_EQ(gpu["measured"], true);
    EXPECT_THAT(rates(gpu["alone"]), ElementsAre(51, 50, 12, 9));
    EXPECT_THAT(rates(gpu["together"]), ElementsAre(-1, -1, -1, -1));
    EXPECT_THAT(gpu["expected_bytes_per_second"].get<double>(), DoubleNear(53.6e9, 0.1e9));
    EXPECT_THAT(notices(gpu), IsEmpty());
    EXPECT_THAT(output(quick()), AllOf(ContainsRegex("0 +NVIDIA H200 +Gen5 x16 +49.9 +51.0 +50.0 +12.0 +9.0\n"),
                                       Not(HasSubstr("at once")), HasSubstr("No link that was measured is slow."),
                                       ContainsRegex("4.[23] times as fast")));
}

TEST_F(Bandwidth, W2_FiguresGoToTheGpuOfTheSameUuidAndKeepToTheVisibleOnes) {
    play(R"({"gpus": [{"pinned_gib_s": [41, 42]}, {"pinned_gib_s": [43, 44]}, {"pinned_gib_s": [45, 46]}],
             "cuda_order": [2, 0, 1]})");
    environment["CUDA_VISIBLE_DEVICES"] = "0,1";
    const Json gpus = json(quick())["gpus"];
    ASSERT_EQ(gpus.size(), 2);
    EXPECT_THAT(rates(gpus[0]["alone"]), ElementsAre(41, 42, 12, 9));
    EXPECT_EQ(gpus[1]["index"], 2);
    EXPECT_THAT(rates(gpus[1]["alone"]), ElementsAre(45, 46, 12, 9));
    EXPECT_EQ(contexts(1), 0);
    EXPECT_THAT(run(quick({"--gpu", "1"})).err, HasSubstr("leaves no GPU to measure among those named by --gpu"));
}

TEST_F(Bandwidth, NoContextIsMadeOnAGpuThatCudaOffersInAnothersPlace) {
    play(R"({"gpus": [{"cuda_offers": 1}, {"processes": [{"pid": 100, "memory_mib": 500}]}]})");
    EXPECT_THAT(run(quick()).err, HasSubstr("selected a different GPU, GPU-1a1b"));
    EXPECT_EQ(contexts(1), 0);
}

TEST_F(Bandwidth, GpusOnOneSwitchShareIt) {
    play(R"({"gpus": [{}, {}, {"pcie_switch": 1}], "switch_gib_s": 52})");
    const Json document = json(quick());
    for (const Json& gpu : document["gpus"]) {
        EXPECT_THAT(rates(gpu["alone"]), ElementsAre(51, 50, 12, 9));
    }
    EXPECT_THAT(rates(document["gpus"][1]["together"]), ElementsAre(26, 26, 12, 9));
    EXPECT_THAT(notices(document["gpus"][1]), ElementsAre("shared-path"));
    EXPECT_THAT(notices(document["gpus"][2]), IsEmpty());
    EXPECT_THAT(rates(document["together"]), ElementsAre(103, 102, 36, 27));
    EXPECT_THAT(output(quick()), AllOf(ContainsRegex("sum +103.0 +102.0 +36.0 +27.0\n"), Not(HasSubstr("No link")),
                                       HasSubstr("GPU 0: With all GPUs at once, pinned copies to the GPU reach 26.0")));
}

TEST_F(Bandwidth, G5_ALowFigureIsExplained) {
    play(R"({"gpus": [{"pcie_generation": 3, "pcie_width": 8, "pinned_gib_s": [6, 6], "pageable_gib_s": [5, 5]},
                      {"pinned_gib_s": [50, 20]},
                      {"pcie_generation": 1},
                      {"max_pcie_generation": 4, "max_pcie_width": 1, "pinned_gib_s": [380, 290]},
                      {"max_pcie_generation": null}]})");
    const Json gpus = json(quick())["gpus"];
    EXPECT_THAT(notices(gpus[0]), ElementsAre("pcie-degraded"));
    EXPECT_THAT(first_notice(gpus[0]), HasSubstr("Gen3 x8 of a possible Gen5 x16"));
    EXPECT_THAT(notices(gpus[1]), ElementsAre("slow-copies"));
    EXPECT_THAT(first_notice(gpus[1]), HasSubstr("from the GPU reach 20.0 GiB/s, 40% of the 49.9 GiB/s"));
    EXPECT_THAT(notices(gpus[2]), IsEmpty()) << "the copies disprove the link that it reports";
    EXPECT_THAT(notices(gpus[3]), ElementsAre("not-pcie"));
    EXPECT_EQ(gpus[3]["expected_bytes_per_second"], nullptr);
    EXPECT_EQ(gpus[4]["expected_bytes_per_second"], nullptr);
    EXPECT_THAT(output({"bandwidth", "--size", "4KiB", "--duration", "1ms", "--gpu", "1"}),
                AllOf(HasSubstr("cannot saturate a link"), Not(HasSubstr("should give"))));
}

TEST_F(Bandwidth, AGpuInUseIsLeftAloneUnlessForced) {
    sandbox.add_process({.name = "a\x1b[2Jb"});
    play(R"({"gpus": [{"processes": [{"pid": 100, "memory_mib": 500}]}, {"unattributed_mib": 900},
                      {"faults": {"nvmlDeviceGetComputeRunningProcesses": "not_supported"}}, {}]})");
    const Json gpus = json(quick())["gpus"];
    for (const int busy : {0, 1, 2}) {
        const Json& gpu = gpus[static_cast<std::size_t>(busy)];
        EXPECT_EQ(gpu["measured"], false);
        EXPECT_THAT(notices(gpu), ElementsAre("in-use"));
        EXPECT_THAT(rates(gpu["alone"]), ElementsAre(-1, -1, -1, -1));
        EXPECT_EQ(contexts(busy), 0);
    }
    EXPECT_EQ(gpus[3]["measured"], true);

    const Child::Ending refused = run(quick({"--gpu", "0", "--json"}));
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.out, IsEmpty());
    EXPECT_THAT(refused.err,
                AllOf(HasSubstr("1 process"), HasSubstr("PID 100"), HasSubstr("--force"), Not(HasSubstr("\x1b"))));

    EXPECT_THAT(notices(json(quick({"--gpu", "0", "--force"}))["gpus"][0]), ElementsAre("shared-gpu"));
    EXPECT_EQ(contexts(0), 1);
}

TEST_F(Bandwidth, G1_ASliceIsMeasuredOnlyIfItsNeighboursAreFree) {
    play(R"({"gpus": [{"slices": [{}, {"profile": "2g.35gb"}]},
                      {"slices": [{"processes": [{"pid": 100, "memory_mib": 500}]}, {}]}, {"slices": []}]})");
    const Json gpus = json(quick({"--gpu", "0:1,1:1,2"}))["gpus"];
    EXPECT_EQ(first_notice(gpus[0]), "Measured through its slice 1 (2g.35gb).");
    EXPECT_THAT(notices(gpus[1]), ElementsAre("in-use"));
    EXPECT_THAT(notices(gpus[2]), ElementsAre("unusable"));
}

TEST_F(Bandwidth, D2_AGpuThatHangsCrashesOrRefusesTakesNoOtherWithIt) {
    play(R"({"gpus": [{"faults": {"cuMemcpyDtoH": "hang"}}, {"faults": {"cuDevicePrimaryCtxRetain": "crash"}},
                      {"cuda_errors": {"cuMemAlloc": 2}}, {"faults": {"readings": "gpu_is_lost"}}, {"compute_mode": 2},
                      {"pcie_switch": 1}, {"pcie_switch": 1}]})");
    const Json gpus = json(quick({"--timeout", "4s"}))["gpus"];
    EXPECT_THAT(rates(gpus[0]["alone"]), ElementsAre(51, -1, -1, -1));
    EXPECT_THAT(first_notice(gpus[0]), HasSubstr("did not answer in time"));
    EXPECT_THAT(first_notice(gpus[1]), HasSubstr("crashed"));
    EXPECT_THAT(first_notice(gpus[2]),
                AllOf(HasSubstr("16 MiB of GPU memory: CUDA_ERROR_OUT_OF_MEMORY"), HasSubstr("--size")));
    EXPECT_THAT(first_notice(gpus[3]), HasSubstr("lost"));
    EXPECT_THAT(first_notice(gpus[4]), HasSubstr("prohibits compute"));
    EXPECT_THAT(rates(gpus[6]["together"]), ElementsAre(51, 50, 12, 9));
}

TEST_F(Bandwidth, D3_WithoutACudaDriverItSaysWhyOnce) {
    play(R"({"gpus": [{}, {}], "cuda_error": 802})");
    const Child::Ending ending = run(quick());
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err, AllOf(HasSubstr("GPU 0, 1: The CUDA driver did not start"), HasSubstr("fabricmanager")));
    EXPECT_EQ(run({"bandwidth", "--size", "0MiB"}).status, 2);
}

TEST_F(Bandwidth, CopiesAreMadeFromTheNearestCpusOrSaidNotToBe) {
    play(R"({"gpus": [{}, {}]})");
    sandbox.write("/sys/bus/pci/devices/0000:10:00.0/local_cpulist", formatted("{},8000-8003\n", sched_getcpu()));
    sandbox.write("/sys/bus/pci/devices/0000:11:00.0/local_cpulist", "8004-8007\n");
    EXPECT_THAT(notices(json(quick({"--gpu", "0"}))["gpus"][0]), IsEmpty());
    EXPECT_EQ(sandbox.calls("cpus=1"), 1);
    EXPECT_THAT(first_notice(json(quick({"--gpu", "1"}))["gpus"][0]), HasSubstr("nearest CPUs (8004-8007)"));
}

TEST_F(Bandwidth, TheCopiesEndWithTheCommand) {
    Child child(launch({"bandwidth", "--size", "1MiB", "--duration", "1m"}));
    ASSERT_TRUE(eventually([&] { return sandbox.calls("cuCtxSynchronize 0") > 0; }));
    const std::vector<int> pids = bench::process_tree(child.pid());
    EXPECT_GE(pids.size(), 2);
    kill(child.pid(), SIGKILL);
    for (const int pid : pids) {
        EXPECT_TRUE(eventually([&] { return read_value(formatted("/proc/{}/cmdline", pid)).empty(); }));
    }
}

} // namespace
} // namespace gpuscope::test
