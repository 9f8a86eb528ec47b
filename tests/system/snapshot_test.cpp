#include "base/text.hpp"
#include "gpu/nvidia_library.hpp"
#include "product.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

using Snapshot = Product;

TEST_F(Snapshot, JsonKeepsItsContract) {
    sandbox.add_process({});
    play(R"({"gpus": [{"utilization": 97, "temperature": 61, "power_w": 476.5, "unattributed_mib": 9,
                       "processes": [{"pid": 100, "memory_mib": 1024, "utilization": 96}]}]})");
    const Json document = json({"snapshot"});
    const Json expected = Json::parse(R"({"schema": 1, "gpus": [{
        "index": 0, "uuid": "GPU-0a1b2c3d-0000-4000-8000-000000000000", "name": "NVIDIA H200", "status": "ok",
        "metrics": {"utilization_percent": 97, "memory_used_bytes": 1083179008, "memory_total_bytes": 150754820096,
                    "memory_unattributed_bytes": 9437184, "temperature_celsius": 61, "power_watts": 476.5,
                    "sm_active_percent": null, "fan_percent": null},
        "unknown": {"sm_active_percent": "not_read", "fan_percent": "unsupported"},
        "processes": [{"pid": 100, "name": "python", "type": "C", "memory_bytes": 1073741824, "utilization_percent": 96,
                       "user": "root", "command": "python train.py", "container": null}]}]})")
                              .flatten();
    for (const auto& [key, value] : expected.items()) {
        EXPECT_EQ(document.at(Json::json_pointer(key)), value) << key;
    }
}

TEST_F(Snapshot, IsWhatTheBareCommandPrintsIntoAPipe) {
    EXPECT_THAT(output({}), AllOf(testing::ContainsRegex("0  NVIDIA H200 +0%  0/143771 MiB  35°C  80/700 W"),
                                  Not(HasSubstr("\033"))));
}

TEST_F(Snapshot, CountersShowThatARealBusyGpuWasHardlyUsed) {
    sandbox.play({{"gpus",
                   {{{"capture", SOURCE_FOLDER "/tests/data/captures/oneblock.jsonl.gz"},
                     {"capture_from", 4},
                     {"capture_speed", 0}}}}});
    const Json metrics = json({"snapshot", "--counters"})["gpus"][0]["metrics"];
    EXPECT_EQ(metrics["utilization_percent"], 100);
    EXPECT_NEAR(metrics["sm_active_percent"].get<double>(), 0.8, 0.2);
}

TEST_F(Snapshot, EveryCapturePlaysWithoutADroppedReadingOrAFalseAlarm) {
    const std::string folder = SOURCE_FOLDER "/tests/data/captures/";
    Words names = list_directory(folder).value();
    std::erase(names, "README.md");
    ASSERT_EQ(names.size(), 22U);
    for (const std::string& name : names) {
        sandbox.play({{"gpus",
                       {{{"capture", folder + name},
                         {"capture_from", name.starts_with("torch") ? 15 : 4},
                         {"capture_speed", 0}}}}});
        const Json gpu = json({"snapshot", "--counters"})["gpus"][0];
        EXPECT_EQ(gpu["status"], "ok") << name;
        EXPECT_EQ(gpu["dropped_readings"], 0) << name;
        EXPECT_LT(gpu["metrics"]["memory_unattributed_bytes"].get<double>(), notable_unattributed_bytes) << name;
    }
}

TEST_F(Snapshot, NoGpmLeavesTheCountersUntouched) {
    EXPECT_EQ(json({"snapshot", "--counters", "--no-gpm"})["gpus"][0]["unknown"]["sm_active_percent"], "switched_off");
    EXPECT_EQ(sandbox.calls("nvmlGpmSampleGet 0"), 0);
}

TEST_F(Snapshot, FiltersByUserPidAndGpu) {
    sandbox.add_process({.pid = 100});
    sandbox.add_process({.pid = 101, .uid = 51234});
    play(R"({"gpus": [{"processes": [{"pid": 100, "memory_mib": 1024}, {"pid": 101, "memory_mib": 2048}]}, {}]})");
    EXPECT_THAT(output({"snapshot", "--brief"}), HasSubstr("51234(2.0 GiB) root(1.0 GiB)\n[1]"));
    EXPECT_THAT(output({"snapshot", "-b", "--user", "root"}), HasSubstr("MiB  root(1.0 GiB)\n"));
    const Json gpus = json({"snapshot", "--pid", "101", "--gpu", "GPU-0a"})["gpus"];
    ASSERT_EQ(gpus.size(), 1U);
    EXPECT_EQ(gpus[0]["processes"].size(), 1U);
    EXPECT_EQ(gpus[0]["metrics"]["memory_unattributed_bytes"], 0);
}

TEST_F(Snapshot, NamesPodsAndTheirUsersAndFiltersByThem) {
    const auto add_pod = [&](int pid, char digit, const std::string& log) {
        const std::string id(64, digit);
        sandbox.add_process({.pid = pid, .cgroup = "0::/kubepods.slice/cri-containerd-" + id + ".scope\n"});
        sandbox.write(formatted("/var/log/containers/{}-{}.log", log, id), "");
    };
    add_pod(100, 'a', "trainer-0_vision_pytorch");
    add_pod(101, 'b', "jupyter-zelda_hub_notebook");
    add_pod(102, 'c', "unreadable");
    sandbox.write("/proc/101/environ", "JUPYTERHUB_USER=zelda");
    play(R"({"gpus": [{"processes": [{"pid": 100, "memory_mib": 1024}, {"pid": 101, "memory_mib": 2048},
                                     {"pid": 102, "memory_mib": 3072}]}]})");
    EXPECT_THAT(output({"snapshot", "--brief"}),
                HasSubstr("k8s:cccccccccccc(3.0 GiB) vision/trainer-0(1.0 GiB) zelda(2.0 GiB)\n"));
    EXPECT_THAT(output({"snapshot"}), AllOf(HasSubstr("vision/trainer-0"), HasSubstr("jupyter:zelda")));
    for (const auto& [option, name] : {std::pair{"--user", "zelda"},
                                       {"--namespace", "hub"},
                                       {"--pod", "jupyter-zelda"},
                                       {"--container", "notebook"}}) {
        const Json processes = json({"snapshot", option, name})["gpus"][0]["processes"];
        ASSERT_EQ(processes.size(), 1U) << option;
        const Json& found = processes[0];
        EXPECT_THAT((Words{found["container"], found["container_name"], found["pod"], found["namespace"],
                           found["jupyterhub_user"]}),
                    ElementsAre("k8s:bbbbbbbbbbbb", "notebook", "jupyter-zelda", "hub", "zelda"));
    }
    EXPECT_EQ(run({"snapshot", "--user", "zeld"}).status, 2);
}

TEST_F(Snapshot, D1_OneLostGpuRenumbersNone) {
    for (const char* fault : {R"({"readings": "gpu_is_lost"})", R"({"nvmlDeviceGetHandleByIndex": "unknown"})"}) {
        play(formatted(R"({{"gpus": [{{}}, {{"faults": {}}}, {{"utilization": 22}}, {{}}]}})", fault));
        const Json gpus = json({"snapshot"})["gpus"];
        ASSERT_EQ(gpus.size(), 4U);
        EXPECT_EQ(gpus[1]["status"], "lost");
        EXPECT_EQ(gpus[1]["metrics"]["utilization_percent"], nullptr);
        EXPECT_EQ(gpus[2]["index"], 2);
        EXPECT_EQ(gpus[2]["metrics"]["utilization_percent"], 22);
    }
}

TEST_F(Snapshot, D2_AHungGpuIsStaleAndTheOthersAreRead) {
    play(R"({"gpus": [{"faults": {"nvmlDeviceGetPowerUsage": "hang"}}, {"utilization": 5}]})");
    const Json gpus = json({"snapshot"})["gpus"];
    EXPECT_EQ(gpus[0]["status"], "stale");
    EXPECT_EQ(gpus[0]["name"], "NVIDIA H200");
    EXPECT_GE(gpus[0]["stale_seconds"], 2);
    EXPECT_EQ(gpus[1]["metrics"]["utilization_percent"], 5);
    EXPECT_EQ(json({"snapshot", "--gpu", "1"})["gpus"][0]["status"], "ok");
    EXPECT_EQ(sandbox.calls("nvmlDeviceGetHandleByIndex_v2 0"), 1) << "a GPU that was not named is left alone";
}

TEST_F(Snapshot, D3_EachFailureToStartNamesCauseAndRemedy) {
    sandbox.write("/proc/driver/nvidia/version",
                  "NVRM version: NVIDIA UNIX x86_64 Kernel Module  570.86.15  Thu Jan 23\n");
    const std::vector<Words> cases{{"driver_not_loaded", "not loaded", "modprobe"},
                                   {"version_mismatch", "is 570.86.15", "is 580.178.04"},
                                   {"no_permission", "no permission", "group"},
                                   {"blocked", "cgroup", "srun --gpus"},
                                   {"no_gpu", "shows no GPU", "srun --gpus"},
                                   {"hang", "has not answered", "--timeout"},
                                   {"crash", "crashed", "nvidia-smi"}};
    for (const Words& each : cases) {
        sandbox.play({{"gpus", Json::array()}, {"faults", {{"nvmlInit", each[0]}}}});
        const Child::Ending ending = run({"snapshot", "--json", "--timeout", each[0] == "hang" ? "300ms" : "30s"});
        EXPECT_EQ(ending.status, 1);
        EXPECT_EQ(ending.out, "");
        EXPECT_THAT(ending.err, AllOf(HasSubstr(each[1]), HasSubstr(each[2])));
        EXPECT_EQ(std::ranges::count(ending.err, '\n'), 1);
    }
    play(R"({"gpus": []})");
    EXPECT_THAT(run({}).err, HasSubstr("shows no GPU"));
}

/// For tests that need a machine without NVIDIA's own library.
class WithoutLibrary : public Product {
protected:
    void SetUp() override {
        if (open_nvidia_library("libnvidia-ml.so.1")) {
            GTEST_SKIP() << "this machine has a real driver";
        }
        environment["LD_LIBRARY_PATH"] = std::nullopt;
    }
};

TEST_F(WithoutLibrary, D3_TheRemedyFitsTheMachine) {
    EXPECT_THAT(run({}).err, AllOf(HasSubstr("libnvidia-ml.so.1"), HasSubstr("Install the NVIDIA driver")));
    sandbox.enter_container();
    EXPECT_THAT(run({}).err, HasSubstr("--gpus all"));
    EXPECT_EQ(run({"doctor"}).status, 1);
}

TEST_F(WithoutLibrary, G2_WslsLibraryIsFoundAndItsProcessMemoryIsUnknown) {
    sandbox.link("/usr/lib/wsl/lib", FAKE_DRIVER_FOLDER "/current");
    play(R"({"gpus": [{"driver_model": 0, "unattributed_mib": 3000, "processes": [{"pid": 9, "memory_mib": null}]}]})");
    const Json gpu = json({"snapshot"})["gpus"][0];
    EXPECT_EQ(gpu["processes"][0]["memory_bytes"], nullptr);
    EXPECT_EQ(gpu["metrics"]["memory_used_bytes"], 3000 * mebibyte);
    EXPECT_EQ(gpu["metrics"]["memory_unattributed_bytes"], nullptr);
    EXPECT_EQ(json({"info"})["gpus"][0]["driver_model"], "WDDM");
}

TEST_F(Snapshot, D5_EveryCommandWorksOnAnOldDriver) {
    environment["LD_LIBRARY_PATH"] = FAKE_DRIVER_FOLDER "/old";
    for (const char* command : {"snapshot", "info", "doctor"}) {
        EXPECT_THAT(output({command}), HasSubstr("GPU")) << command;
    }
    EXPECT_THAT(output({"pick"}), testing::StartsWith("GPU-0a"));
}

TEST_F(Snapshot, D8_ASleepingGpuIsLeftAsleepUnlessAsked) {
    sandbox.add_pci_gpu("0000:10:00.0", "nvidia", "suspended");
    EXPECT_EQ(json({"snapshot"})["gpus"][0]["status"], "asleep");
    EXPECT_EQ(sandbox.calls("nvmlInit_v2"), 0);
    EXPECT_EQ(json({"snapshot", "--wake"})["gpus"][0]["status"], "ok");
}

TEST_F(Snapshot, G1_MigShowsSlices) {
    play(R"({"gpus": [{"power_w": 434, "slices": [{"processes": [{"pid": 9, "memory_mib": 500}]}, {}]}]})");
    EXPECT_THAT(output({"snapshot"}),
                AllOf(HasSubstr("n/a (MIG)"), testing::ContainsRegex("0:0  MIG 1g.18gb +500/16384 MiB"),
                      testing::ContainsRegex("0:0 +9 ")));
}

TEST_F(Snapshot, G3_MemorySharedWithTheHostIsTheProcessesSum) {
    sandbox.write("/proc/meminfo", "MemTotal: 125829120 kB\nMemAvailable: 100000000 kB\n");
    play(
        R"({"gpus": [{"memory_total_mib": null, "processes": [{"pid": 8, "memory_mib": 100}, {"pid": 9, "memory_mib": 200}]}]})");
    EXPECT_THAT(output({"snapshot"}), AllOf(HasSubstr("300/122880 MiB"), HasSubstr("shared with the host")));
}

TEST_F(Snapshot, G5_ASlowLinkUnderLoadIsNoticed) {
    play(R"({"gpus": [{"pcie_generation": 1}, {"utilization": 90, "pcie_generation": 3, "pcie_width": 8}]})");
    const Json gpus = json({"snapshot", "--counters"})["gpus"];
    EXPECT_EQ(gpus[0]["notices"], Json::array());
    EXPECT_EQ(gpus[1]["notices"][0]["id"], "pcie-degraded");
}

TEST_F(Snapshot, AStuckClockIsNoticedWithoutAnyOption) {
    play(R"({"every_gpu": {"utilization": 96, "clock_reasons": 0}, "gpus": [{"sm_clock": 513}, {"sm_clock": 1100}]})");
    EXPECT_THAT(output({"snapshot"}), AllOf(HasSubstr("GPU 0: Under load the clock is stuck at 513 of 1980 MHz"),
                                            testing::Not(HasSubstr("GPU 1:"))));
}

TEST_F(Snapshot, W1_AHostPidKeepsItsRowAndItsMemory) {
    sandbox.enter_container();
    sandbox.add_process({.name = "bystander", .holds_gpu = false});
    play(R"({"gpus": [{"processes": [{"pid": 100, "memory_mib": 9000}]}]})");
    EXPECT_THAT(output({"snapshot"}), AllOf(HasSubstr("9000 MiB"), HasSubstr("(not visible)"),
                                            Not(HasSubstr("bystander")), Not(HasSubstr("nattributed"))));
}

TEST_F(Snapshot, W6_UnderHidepidOtherUsersRowsStayUnnamed) {
    sandbox.write("/proc/self/mounts", "proc /proc proc rw,hidepid=2 0 0\n");
    sandbox.add_process({.pid = 100, .name = "mine"});
    sandbox.write("/proc/101/.keep", ""); // hidepid=1 shows the folder and none of its files; 2 not even that.
    play(R"({"gpus": [{"processes": [{"pid": 100, "memory_mib": 300}, {"pid": 101, "memory_mib": 200},
                                     {"pid": 102, "memory_mib": 100}]}]})");
    const Json gpu = json({"snapshot"})["gpus"][0];
    ASSERT_EQ(gpu["processes"].size(), 3);
    for (const Json& process : gpu["processes"]) {
        EXPECT_EQ(process["name"], process["pid"] == 100 ? Json("mine") : Json());
        EXPECT_EQ(process["user"].is_null(), process["pid"] != 100);
        EXPECT_GT(process["memory_bytes"], 0);
    }
    EXPECT_EQ(gpu["metrics"]["memory_unattributed_bytes"], 0);
}

TEST_F(Snapshot, W2_VisibleFollowsCudasOrder) {
    play(R"({"gpus": [{}, {}, {}], "cuda_order": [2, 0, 1]})");
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    const Json gpus = json({"snapshot", "--visible"})["gpus"];
    ASSERT_EQ(gpus.size(), 1U);
    EXPECT_EQ(gpus[0]["index"], 2);
    environment["CUDA_VISIBLE_DEVICES"] = "";
    EXPECT_EQ(json({"snapshot", "--visible"})["gpus"], Json::array());
}

TEST_F(Snapshot, W3_UnattributedMemoryComesWithItsPossibleHolders) {
    sandbox.add_process({.name = "orphan"});
    play(R"({"gpus": [{"unattributed_mib": 10240}]})");
    EXPECT_THAT(output({"snapshot"}), AllOf(HasSubstr("10240 MiB"), HasSubstr("Possible causes"),
                                            HasSubstr("100  orphan"), Not(HasSubstr("leak"))));
    EXPECT_EQ(json({"snapshot"})["device_holders"][0]["pid"], 100);
}

} // namespace
} // namespace gpuscope::test
