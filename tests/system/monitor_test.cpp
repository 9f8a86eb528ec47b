#include <csignal>
#include <fstream>
#include <thread>

#include "base/text.hpp"
#include "product.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

TEST_F(Monitor, OpensWithTheDriversHistoryAndAllFourParts) {
    sandbox.add_process({});
    play(
        R"({"gpus": [{"utilization": 100, "gpm": null, "processes": [{"pid": 100, "memory_mib": 2048, "utilization": 85}]}]})");
    open({"--interval", "1h"});
    EXPECT_TRUE(shows("100%┤ +(⣿|⢸){22}"));
    EXPECT_TRUE(shows("100  root +C +2.0 GiB +85%.* python +python train.py"));
    EXPECT_TRUE(shows("Index .CUDA. +0"));
    EXPECT_TRUE(shows("Compute capability +9.0"));
    press({"i"});
    EXPECT_TRUE(shows("Multiprocessors .SMs. +132"));
    EXPECT_TRUE(eventually([&] { return processes().size() == 2; })) << "the CUDA helper is short-lived";
}

TEST_F(Monitor, SaysWhatLimitsEachGpuAndHoldsThatWhilePaused) {
    sandbox.add_process({});
    const auto play_with = [&](int sm) {
        const Json process{{"pid", 100}, {"memory_mib", 2048}, {"utilization", 99}};
        const Json counters{{"sm", sm}, {"occupancy", sm}, {"fp32", sm}};
        const Json busy{{"utilization", 100}, {"gpm", counters}, {"processes", {process}}};
        sandbox.play({{"gpus", {busy, Json::object()}}});
    };
    play_with(1);
    open({}, 80, 24);
    ASSERT_TRUE(shows("w GPU 0 underfilled"));
    press({"Right"});
    EXPECT_TRUE(shows("w GPU 1 idle"));
    press({"Left", "+", "+", "w", "p"});
    ASSERT_TRUE(shows("PAUSED.*last 10 s.*GPU 0.*underfilled"));
    const std::string paused = screen();
    play_with(95);
    std::this_thread::sleep_for(3s);
    press({"C-l"});
    EXPECT_TRUE(eventually([&] { return screen() == paused; }));
    press({"p", "Escape"});
    EXPECT_TRUE(shows("w GPU 0 gpu-"));
}

TEST_F(Monitor, TakesHtopsKeysTheMouseAndANewSize) {
    play(R"({"gpus": [{}, {}]})");
    open({}, 80, 24);
    ASSERT_TRUE(shows(".x. 1 H200"));
    tmux({"send-keys", "-l", "\033[<0;4;5M\033[<0;4;5m"});
    EXPECT_TRUE(shows("\\[ \\] 1 H200"));
    tmux({"send-keys", "-l", "\033[M $$\033[M#$$"});
    EXPECT_TRUE(shows("\\[ \\] 0 H200"));
    press({"F6", "Up"});
    EXPECT_TRUE(shows("Sort by"));
    press({"Enter", "/", "訓"});
    EXPECT_TRUE(shows("F6 type.*Filter: 訓"));
    press({"Escape"});
    EXPECT_TRUE(shows("q quit"));
    tmux({"resize-window", "-x", "1", "-y", "1"});
    tmux({"resize-window", "-x", "150", "-y", "45"});
    EXPECT_TRUE(shows("Properties"));
    press({"?"});
    EXPECT_TRUE(shows("Everywhere"));
}

TEST_F(Monitor, W2_VisibleTicksTheBoxesInCudasOrder) {
    play(R"({"gpus": [{}, {}], "cuda_order": [1, 0]})");
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    open({"--visible"});
    EXPECT_TRUE(shows("\\[ \\] 0  H200.*\\[x\\] 1  H200"));
}

TEST_F(Monitor, G1_ShowsTheChosenSliceAndPlotsWhatMigLeaves) {
    play(R"({"gpus": [{"power_w": 434, "slices": [{"processes": [{"pid": 4100001, "memory_mib": 8192}]},
                                                  {"processes": [{"pid": 4100002, "memory_mib": 8192}]}]}]})");
    open({"--gpu", "0:1"});
    EXPECT_TRUE(shows("0:1  1g.18gb.*Power 434 W  util n/a .MIG..*slices 50%.*4100002"));
    EXPECT_THAT(screen(), Not(HasSubstr("4100001")));
    press({"a"});
    EXPECT_TRUE(shows("4100001"));
}

TEST_F(Monitor, CtrlLMendsWhatAnotherProgramWrote) {
    open();
    ASSERT_TRUE(shows("Devices"));
    std::ofstream(std::string(trim(tmux({"display-message", "-p", "#{pane_tty}"})))) << std::string(50, '\n');
    ASSERT_TRUE(eventually([&] { return !contains(screen(), "Devices"); }));
    press({"C-l"});
    EXPECT_TRUE(shows("Devices"));
}

TEST_F(Monitor, SendsASignalAfterConfirmation) {
    use_real_proc();
    Child job({.command = {"sleep", "100"}});
    sandbox.play({{"gpus", {{{"processes", {{{"pid", job.pid()}, {"memory_mib", 1}}}}}}}});
    open();
    ASSERT_TRUE(shows("sleep 100"));
    press({"F9", "Down", "Down", "Enter", "n", "F9", "Enter", "y"});
    EXPECT_TRUE(shows("Sent SIGTERM"));
    EXPECT_EQ(job.finish(30s).value().status, 128 + SIGTERM);
    EXPECT_TRUE(shows("not visible"));
}

TEST_F(Monitor, W4_ASignalForAProcessThatHasEndedIsDropped) {
    use_real_proc();
    std::optional<Child> job(bench::Launch{.command = {"sleep", "100"}});
    sandbox.play({{"gpus", {{{"processes", {{{"pid", job->pid()}, {"memory_mib", 1}}}}}}}});
    open();
    ASSERT_TRUE(shows("sleep 100"));
    press({"F9", "Enter"});
    ASSERT_TRUE(shows("Send SIGTERM"));
    job.reset();
    press({"y"});
    EXPECT_TRUE(shows("has ended, so no signal was sent"));
}

TEST_F(Monitor, D2_AHungCallStopsOnlyItsOwnGpuAndIsNotRepeated) {
    play(R"({"gpus": [{"utilization": 50}, {}]})");
    open({"--interval", "500ms"});
    ASSERT_TRUE(shows("util 50%|Utilisation 50%"));
    // The topology is read once, by calls that touch both GPUs.
    ASSERT_TRUE(eventually([&] {
        return sandbox.calls("nvmlDeviceGetTopologyCommonAncestor 0") >= 2 &&
               sandbox.calls("nvmlDeviceGetTopologyCommonAncestor 1") >= 2;
    }));
    play(R"({"gpus": [{"faults": {"readings": "hang"}}, {"utilization": 77}]})");
    ASSERT_TRUE(shows("stale: the driver has not answered for [0-9] s.*77%"));
    const long calls = sandbox.calls("nvmlDeviceGetUtilizationRates 0");
    EXPECT_TRUE(shows("answered for ([4-9]|[0-9][0-9]) s"));
    EXPECT_EQ(sandbox.calls("nvmlDeviceGetUtilizationRates 0"), calls);
    press({"e"});
    EXPECT_TRUE(shows("GPU 0  stale"));
    play(R"({"gpus": [{}, {}]})");
    EXPECT_TRUE(shows("GPU 0  answers again"));
    EXPECT_THAT(screen(), Not(HasSubstr("GPU 1")));
    EXPECT_EQ(sandbox.calls("nvmlInit_v2"), 1);
}

TEST_F(Monitor, D4_TheDriverIsStartedAgainAndGpusKeepTheirPlaces) {
    play(R"({"gpus": [{"uuid": "GPU-a"}, {"uuid": "GPU-b"}], "faults": {"cuInit": "crash"}})");
    open();
    ASSERT_TRUE(shows("1  H200.*0%"));
    play(R"({"gpus": [], "faults": {"nvmlInit": "driver_not_loaded"}})");
    ASSERT_TRUE(shows("0  H200  lost.*1  H200  lost.*driver is not loaded"));
    play(R"({"gpus": [{"uuid": "GPU-b", "utilization": 66}]})");
    EXPECT_TRUE(shows("0  H200  lost: the driver no longer lists it.*1  H200 [^\n]* 66%"));
}

TEST_F(Monitor, D4_AHelperThatDiesIsReplaced) {
    open({}, 80, 24);
    ASSERT_TRUE(shows("35°C"));
    kill(processes().at(1), SIGKILL);
    play(R"({"gpus": [{"temperature": 61}]})");
    ASSERT_TRUE(shows("61°C"));
    press({"e"});
    EXPECT_TRUE(shows("No events since")) << "the GPU itself had no fault";
}

TEST_F(Monitor, D3_WithNoGpuItShowsTheDoctorsAnswerUntilOneComes) {
    play(R"({"gpus": [], "faults": {"nvmlInit": "no_permission"}})");
    open();
    EXPECT_TRUE(shows("Not seeing a GPU.*no permission.*FAIL +Device nodes"));
    play(R"({"gpus": [{}]})");
    EXPECT_TRUE(shows("Devices.*H200"));
}

TEST_F(Monitor, D8_ASleepingGpuIsNotWokenAndIsReadOnceItWakes) {
    sandbox.add_pci_gpu("0000:10:00.0", "nvidia", "suspended");
    open();
    ASSERT_TRUE(shows("asleep"));
    press({"d"});
    ASSERT_TRUE(shows("It wakes when a program uses it"));
    EXPECT_FALSE(exists(sandbox.path("/calls")));
    sandbox.add_pci_gpu("0000:10:00.0", "nvidia", "active");
    press({"d"});
    EXPECT_TRUE(shows("H200.*35°C"));
    sandbox.add_pci_gpu("0000:10:00.0", "nvidia", "suspended");
    EXPECT_TRUE(shows("H200  asleep"));
}

TEST_F(Monitor, D9_XidsAreTimedAndExplained) {
    play(R"({"gpus": [{"xids": [31, 31, 62]}, {"faults": {"nvmlDeviceRegisterEvents": "not_supported"}}]})");
    open();
    ASSERT_TRUE(shows("Xid 62"));
    press({"e"});
    EXPECT_TRUE(shows(
        "GPU 1: Xid errors cannot be watched.*Xid 62: [^\n]*halted(.*[0-9:]{8}  GPU 0  Xid 31: memory page fault){2}"));
}

TEST_F(Monitor, T1_AHostileNameLeavesTheBordersInPlace) {
    sandbox.add_process({.name = "訓練\033[2J\n\xff", .command = "\033]0;owned\a"});
    play(R"({"gpus": [{"processes": [{"pid": 100, "memory_mib": 1}]}]})");
    open();
    EXPECT_TRUE(shows("Devices.*訓練�\\[2J � +�]0;owned� +│\n"));
}

} // namespace
} // namespace gpuscope::test
