#include <thread>

#include <sys/inotify.h>
#include <unistd.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "product.hpp"
#include "support/cards.hpp"

namespace gpuscope::test {
namespace {

/// Tells whether a file has been opened.
class OpenWatch {
public:
    explicit OpenWatch(const std::string& path) {
        EXPECT_GE(inotify_add_watch(events_.get(), path.c_str(), IN_OPEN), 0);
    }

    /// Since the last call.
    bool was_opened() {
        std::array<char, 4096> events{};
        return read(events_.get(), events.data(), events.size()) > 0;
    }

private:
    Descriptor events_{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
};

template <class Base> class WithCards : public Base {
protected:
    void without_nvidia() const { this->play(R"({"gpus": []})"); }

    void add_rocm_process(int pid, int node, const std::string& bytes) const {
        this->sandbox.write(formatted("/sys/class/kfd/kfd/proc/{}/vram_{}", pid, 1000 + node), bytes + "\n");
    }

    /// The doctor's checks, by their ids.
    [[nodiscard]] std::map<std::string, Json> checks() const {
        std::map<std::string, Json> by_id;
        const Json document = Json::parse(this->run({"doctor", "--json"}).out);
        for (const Json& check : document["checks"]) {
            by_id[check["id"]] = check;
        }
        return by_id;
    }
};

using OtherVendors = WithCards<Product>;
using MixedMonitor = WithCards<Monitor>;

TEST_F(OtherVendors, NvidiaKeepsItsNumbersAndIntegratedGpusFollowTheirVendorsCards) {
    play(R"({"gpus": [{}, {}]})");
    add_intel(sandbox, 0, "0000:00:02.0");
    add_radeon_apu(sandbox, 1, "0000:01:00.0");
    add_radeon(sandbox, 2, "0000:03:00.0");
    add_intel(sandbox, 3, "0000:08:00.0");
    sandbox.write("/sys/class/drm/card4/device/uevent", "DRIVER=ast\nPCI_SLOT_NAME=0000:02:00.0\n");
    Words found;
    for (const Json document = json({"snapshot"}); const Json& gpu : document["gpus"]) {
        found.push_back(formatted("{} {} {} {}", gpu["index"].dump(), gpu["vendor"].get<std::string>(),
                                  gpu["name"].get<std::string>(), gpu["integrated"].dump()));
    }
    EXPECT_THAT(found, ElementsAre("0 nvidia NVIDIA H200 false", "1 nvidia NVIDIA H200 false",
                                   "2 amd AMD Radeon RX 6900 XT false", "3 amd AMD Radeon 780M true",
                                   "4 intel Intel Arc B580 false", "5 intel Intel Arc B580 true"));
    environment["GPUSCOPE_VENDORS"] = "nvidia";
    EXPECT_EQ(json({"snapshot"})["gpus"].size(), 2U);
}

TEST_F(OtherVendors, ARadeonGivesItsReadingsAndRocmsProcesses) {
    without_nvidia();
    const FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    card.add_kfd_node(1);
    card.set("gpu_busy_percent", "97");
    card.set("hwmon/hwmon3/temp1_input", "900000");
    for (const int pid : {100, 101, 102}) {
        sandbox.add_process({.pid = pid, .holds_gpu = false});
    }
    add_rocm_process(100, 1, "1073741824");
    card.open(100, 7, "drm-memory-vram:\t1025 MiB\n");
    add_rocm_process(101, 1, "0"); // It can see the card, and uses another.
    add_rocm_process(102, 1, "0");
    sandbox.write("/sys/class/kfd/kfd/proc/102/queues/0/gpuid", "1001");
    const Json gpu = json({"snapshot"})["gpus"][0];
    EXPECT_EQ(gpu["metrics"]["utilization_percent"], 97);
    EXPECT_EQ(gpu["metrics"]["memory_used_bytes"], 16 << 20);
    EXPECT_EQ(gpu["metrics"]["fan_percent"], 20);
    EXPECT_EQ(gpu["unknown"]["temperature_celsius"], "implausible");
    EXPECT_EQ(gpu["unknown"]["sm_active_percent"], "unsupported");
    ASSERT_EQ(gpu["processes"].size(), 2U);
    EXPECT_EQ(gpu["processes"][0]["memory_bytes"], 1025 << 20);
    EXPECT_EQ(gpu["processes"][0]["type"], "C");
    EXPECT_EQ(gpu["processes"][0]["command"], "python train.py");
    EXPECT_EQ(gpu["processes"][1]["pid"], 102);
}

TEST_F(OtherVendors, InAContainerAHostsPidIsNotTakenForOneOfItsOwn) {
    without_nvidia();
    const FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    card.add_kfd_node(1);
    card.set("mem_info_vram_used", "8000000000");
    sandbox.link("/proc/self/ns/pid", "pid:[4026532999]");
    sandbox.add_process({.pid = 100, .holds_gpu = false});
    add_rocm_process(100, 1, "8000000000");
    const Json gpu = json({"snapshot"})["gpus"][0];
    EXPECT_THAT(gpu["processes"], IsEmpty());
    EXPECT_EQ(gpu["unknown"]["processes"], "not_visible");
    EXPECT_THAT(run({"pick"}).err, HasSubstr("in use"));
}

TEST_F(OtherVendors, ARadeonsHeatFlagCountsOnlyWhenItIsHot) {
    without_nvidia();
    const FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    card.set("gpu_metrics", metrics_table(1, 3, 120, {{112, 1}, {114, 0}, {116, 0x10}, {118, 0}}));
    EXPECT_THAT(json({"snapshot"})["gpus"][0]["clock_reasons"], IsEmpty());
    card.set("hwmon/hwmon3/temp1_input", "98000");
    card.set("hwmon/hwmon3/power1_average", "280000000");
    EXPECT_THAT(json({"snapshot"})["gpus"][0]["clock_reasons"], ElementsAre("software_thermal", "power_cap"));
}

TEST_F(OtherVendors, IntelsUtilisationAndPowerComeFromItsCounters) {
    without_nvidia();
    const FakeCard card = add_intel(sandbox, 0, "0000:08:00.0");
    card.set("tile0/gt0/freq0/act_freq", "2000");
    const std::jthread driver([&, start = now()](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(2ms)) {
            const double seconds = to_seconds(now() - start);
            card.set("tile0/gt0/gtidle/idle_residency_ms", formatted("{:.0f}", 5000 + (150 * seconds)));
            card.set("power/runtime_suspended_time", formatted("{:.0f}", 100 * seconds));
            card.set("hwmon/hwmon4/energy2_input", formatted("{:.0f}", 2e6 + (120e6 * seconds)));
        }
    });
    EXPECT_TRUE(eventually([&] {
        const Json metrics = json({"snapshot"})["gpus"][0]["metrics"];
        return metrics["utilization_percent"] > 72 && metrics["utilization_percent"] < 78 &&
               metrics["power_watts"] > 110 && metrics["power_watts"] < 130;
    }));
}

TEST_F(OtherVendors, TheLinkIsThatOfTheCardsOwnSwitch) {
    without_nvidia();
    const FakeCard card = add_intel(sandbox, 0, "0000:08:00.0");
    EXPECT_EQ(json({"snapshot"})["gpus"][0]["unknown"]["pcie_generation"], "unsupported");
    sandbox.write("/root-port/vendor", "0x8086");
    sandbox.write("/root-port/up/vendor", "0x8086");
    sandbox.write("/root-port/up/current_link_speed", "16.0 GT/s PCIe");
    sandbox.write("/root-port/up/down/vendor", "0x8086");
    ASSERT_EQ(rename(sandbox.path(card.folder() + "/device").c_str(), sandbox.path("/root-port/up/down/gpu").c_str()),
              0);
    sandbox.link(card.folder() + "/device", sandbox.path("/root-port/up/down/gpu"));
    EXPECT_EQ(json({"snapshot"})["gpus"][0]["metrics"]["pcie_generation"], 4);
}

TEST_F(OtherVendors, AJetsonIsReadFromSysfsAndListedOnce) {
    add_jetson(sandbox);
    sandbox.add_process({.holds_gpu = false});
    sandbox.link("/proc/100/fd/4", "/dev/nvgpu/igpu0/ctrl");
    sandbox.write("/proc/100/maps", "1000-2000 r-xp 0 0:0 1 /usr/lib/libcuda.so.1.1\n");
    sandbox.write("/sys/kernel/debug/nvmap/iovmm/clients",
                  "CLIENT PROCESS PID SIZE\nuser python 3 100 2048K\ntotal 2048K\n");
    const Json gpus = json({"snapshot"})["gpus"];
    ASSERT_EQ(gpus.size(), 1U);
    EXPECT_EQ(gpus[0]["name"], "NVIDIA Jetson AGX Orin");
    EXPECT_EQ(gpus[0]["metrics"]["utilization_percent"], 73);
    EXPECT_EQ(gpus[0]["metrics"]["temperature_celsius"], 47.5);
    EXPECT_EQ(gpus[0]["metrics"]["power_watts"], 12);
    EXPECT_EQ(gpus[0]["metrics"]["sm_clock_mhz"], 1300.5);
    EXPECT_EQ(gpus[0]["metrics"]["memory_used_bytes"], 2 << 20);
    EXPECT_EQ(gpus[0]["processes"][0]["type"], "C");

    sandbox.remove("/proc/100");
    sandbox.write("/sys/devices/platform/gpu.0/load", "0\n");
    sandbox.write("/sys/class/thermal/thermal_zone1/temp", "-256000\n");
    EXPECT_EQ(json({"snapshot"})["gpus"][0]["unknown"]["temperature_celsius"], "asleep");
    sandbox.remove("/sys/kernel/debug");
    EXPECT_EQ(json({"snapshot"})["gpus"][0]["unknown"]["memory_used_bytes"], "no_permission");
    EXPECT_EQ(output({"pick", "--memory", "20GiB"}), "0\n");
    EXPECT_THAT(output({"doctor"}), AllOf(Not(HasSubstr("FAIL")), Not(HasSubstr("NVML"))));
}

TEST_F(OtherVendors, ASleepingCardIsNotWokenByAnyCommand) {
    without_nvidia();
    const FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    card.set("gpu_metrics", metrics_table(1, 3, 120, {}));
    card.set("power/runtime_status", "suspended");
    std::vector<OpenWatch> watches;
    for (const char* file :
         {"gpu_busy_percent", "gpu_metrics", "pp_dpm_sclk", "current_link_speed", "hwmon/hwmon3/temp1_input"}) {
        watches.emplace_back(sandbox.path(card.folder() + "/device/" + file));
    }
    watches.emplace_back(sandbox.path(card.render_node()));
    EXPECT_EQ(json({"snapshot", "--counters"})["gpus"][0]["status"], "asleep");
    EXPECT_EQ(output({"pick", "--memory", "15GiB"}), "0\n");
    EXPECT_THAT(output({"info", "--all"}), HasSubstr("Asleep"));
    run({"doctor"});
    run({"run", "-o", sandbox.path("/job.gpuscope"), "--", "sleep", "0.5"});
    EXPECT_TRUE(std::ranges::none_of(watches, &OpenWatch::was_opened));
    run({"snapshot", "--wake"});
    EXPECT_TRUE(watches.back().was_opened());
}

TEST_F(MixedMonitor, AnIdleCardIsLeftAloneSoThatItCanFallAsleep) {
    without_nvidia();
    const FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    card.set("power/control", "auto");
    card.set("power/autosuspend_delay_ms", "30000");
    open();
    ASSERT_TRUE(shows("41°C"));
    OpenWatch sensor(sandbox.path(card.folder() + "/device/gpu_busy_percent"));
    OpenWatch memory(sandbox.path(card.folder() + "/device/mem_info_vram_used"));
    for (int ticks = 0; ticks < 5; ++ticks) {
        ASSERT_TRUE(eventually([&] { return memory.was_opened(); }));
    }
    EXPECT_FALSE(sensor.was_opened());
    card.set("gpu_busy_percent", "88");
    card.set("mem_info_vram_used", "1073741824");
    EXPECT_TRUE(shows("88%"));
    card.set("power/runtime_status", "suspended");
    EXPECT_TRUE(shows("asleep"));
    OpenWatch clocks(sandbox.path(card.folder() + "/device/pp_dpm_sclk"));
    memory = OpenWatch(sandbox.path(card.folder() + "/device/mem_info_vram_used")); // It is a new file by now.
    press({"i"});
    EXPECT_TRUE(shows("Identity"));
    for (int ticks = 0; ticks < 5; ++ticks) {
        ASSERT_TRUE(eventually([&] { return memory.was_opened(); }));
    }
    EXPECT_FALSE(clocks.was_opened());
    press({"i"});
    sandbox.remove(card.folder());
    EXPECT_TRUE(shows("[Ll]ost"));
}

TEST_F(MixedMonitor, ACardWithAJobThatPausesIsStillRead) {
    without_nvidia();
    const FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    card.set("power/control", "auto");
    card.set("power/autosuspend_delay_ms", "30000");
    card.open(100, 7, "drm-engine-compute:\t5000 ns\n");
    open();
    OpenWatch sensor(sandbox.path(card.folder() + "/device/gpu_busy_percent"));
    for (int ticks = 0; ticks < 8; ++ticks) {
        ASSERT_TRUE(eventually([&] { return sensor.was_opened(); }));
    }
}

TEST_F(MixedMonitor, ShowsEveryVendor) {
    add_radeon(sandbox, 0, "0000:03:00.0").set("gpu_busy_percent", "64");
    add_intel(sandbox, 1, "0000:08:00.0");
    open();
    EXPECT_TRUE(shows("H200"));
    EXPECT_TRUE(shows("RX 6900 XT"));
    EXPECT_TRUE(shows("64%"));
    EXPECT_TRUE(shows("Arc B580"));
}

TEST_F(OtherVendors, PickGivesEachVendorsOwnValue) {
    const FakeCard first = add_radeon(sandbox, 0, "0000:03:00.0");
    const FakeCard second = add_radeon(sandbox, 1, "0000:04:00.0");
    first.add_kfd_node(2);
    second.add_kfd_node(1);
    add_intel(sandbox, 2, "0000:08:00.0");
    EXPECT_THAT(output({"pick", "--env"}), testing::StartsWith("CUDA_VISIBLE_DEVICES=GPU-0a1b2c3d"));
    EXPECT_THAT(run({"pick", "--count", "2"}).err, AllOf(HasSubstr("found 1 free"), Not(HasSubstr("GPU 1"))));
    EXPECT_EQ(output({"pick", "--vendor", "amd", "--count", "2"}), "1,0\n");
    EXPECT_EQ(output({"pick", "--vendor", "intel", "--env"}), "ZE_AFFINITY_MASK=0\n");
    EXPECT_EQ(output({"pick", "--gpu", "2", "--env"}), "ROCR_VISIBLE_DEVICES=0\n");
    environment["CUDA_VISIBLE_DEVICES"] = "";
    EXPECT_THAT(run({"pick"}).err, HasSubstr("CUDA_VISIBLE_DEVICES is '', which leaves no GPU"));

    environment["CUDA_VISIBLE_DEVICES"] = std::nullopt;
    without_nvidia();
    first.set("unique_id", "46d7e1ef9b172dd");
    const Child::Ending ending = run({"pick"});
    EXPECT_EQ(ending.out, "GPU-046d7e1ef9b172dd\n");
    EXPECT_THAT(ending.err, HasSubstr("ROCR_VISIBLE_DEVICES"));
    environment["ROCR_VISIBLE_DEVICES"] = "0";
    EXPECT_EQ(output({"pick"}), "0\n");
    environment["ROCR_VISIBLE_DEVICES"] = std::nullopt;
    environment["HIP_VISIBLE_DEVICES"] = "1";
    EXPECT_EQ(output({"pick", "--env", "--index"}), "ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0\n");
    environment["HIP_VISIBLE_DEVICES"] = std::nullopt;
    sandbox.remove(second.render_node());
    EXPECT_THAT(run({"pick", "--count", "2"}).err, HasSubstr("GPU 1 is not open to this user"));
    EXPECT_EQ(output({"pick", "--index"}), "0\n");
}

TEST_F(OtherVendors, IntegratedGraphicsIsPickedOnlyByName) {
    play(R"({"gpus": [{"utilization": 90}]})");
    add_radeon_apu(sandbox, 0, "0000:64:00.0");
    EXPECT_EQ(run({"pick"}).status, 1);
    without_nvidia();
    EXPECT_THAT(run({"pick"}).err, HasSubstr("add --gpu 0"));
    EXPECT_EQ(output({"pick", "--gpu", "0"}), "0\n");
}

TEST_F(OtherVendors, ABrokenNvidiaDriverIsNotHiddenByOtherGpus) {
    without_nvidia();
    sandbox.add_pci_gpu("0000:3b:00.0", "nvidia");
    add_intel(sandbox, 0, "0000:00:02.0");
    EXPECT_EQ(run({"snapshot"}).status, 1);
    add_radeon(sandbox, 1, "0000:03:00.0");
    const Child::Ending ending = run({"snapshot", "--json"});
    EXPECT_THAT(ending.err, HasSubstr("Some GPUs are missing"));
    EXPECT_EQ(Json::parse(ending.out)["gpus"][0]["index"], 1);
    EXPECT_THAT(run({"pick"}).err, HasSubstr("add --vendor amd"));
    EXPECT_EQ(checks().at("nvml")["status"], "failed");
}

TEST_F(OtherVendors, TheDoctorGivesRocmsRemediesAndNeverNamesCuda) {
    without_nvidia();
    add_radeon(sandbox, 0, "0000:03:00.0").add_kfd_node(1);
    const std::string healthy = output({"doctor"});
    EXPECT_THAT(healthy, HasSubstr("No problem found."));
    EXPECT_THAT(lower_case(healthy + output({"info", "--all"})), Not(testing::ContainsRegex("cuda|nvidia|nvml|xid")));
    environment["ROCR_VISIBLE_DEVICES"] = "3";
    EXPECT_EQ(checks().at("rocr-visible-devices")["status"], "failed");
    sandbox.remove("/dev/kfd");
    sandbox.write("/.dockerenv", "");
    EXPECT_THAT(checks().at("amd-access")["remedy"].get<std::string>(),
                HasSubstr("--device /dev/kfd --device /dev/dri"));
}

TEST_F(OtherVendors, ACardWithoutItsDriverIsNamed) {
    without_nvidia();
    sandbox.write("/sys/bus/pci/devices/0000:03:00.0/vendor", "0x1002\n");
    sandbox.write("/sys/bus/pci/devices/0000:03:00.0/class", "0x120000\n");
    EXPECT_THAT(run({"snapshot"}).err, HasSubstr("The AMD GPU at 0000:03:00.0 has no driver"));
    EXPECT_THAT(run({"doctor"}).out, AllOf(HasSubstr("amdgpu lines"), Not(HasSubstr("NVIDIA"))));
}

TEST_F(OtherVendors, AJobOnNvidiaIsRecordedWithoutTheIntegratedGpu) {
    use_real_proc();
    sandbox.write("/sys/class/drm/card0/device/uevent", "DRIVER=i915\nPCI_SLOT_NAME=0000:00:02.0\n");
    const std::string file = sandbox.path("/job.gpuscope");
    environment["ZE_AFFINITY_MASK"] = "0";
    ASSERT_EQ(json({"snapshot"})["gpus"].size(), 2U);
    ASSERT_EQ(run({"run", "-o", file, "--", "sleep", "1.5"}).status, 0);
    EXPECT_THAT(output({"report", file, "--json"}) + output({"export", file}),
                AllOf(HasSubstr("H200"), Not(HasSubstr("Intel"))));
}

TEST_F(OtherVendors, TraceSaysThatItNeedsNvidiaAndTheJobIsStillRecorded) {
    without_nvidia();
    add_radeon(sandbox, 0, "0000:03:00.0");
    sandbox.remove("/proc");
    use_real_proc();
    const std::string file = sandbox.path("/job.gpuscope");
    const Child::Ending ending = run({"run", "--trace", "-o", file, "--", "sh", "-c", "sleep 1.5; exit 3"});
    EXPECT_EQ(ending.status, 3);
    for (const std::string& text : {ending.err, output({"report", file})}) {
        EXPECT_THAT(text, AllOf(HasSubstr("--trace needs an NVIDIA GPU"), Not(HasSubstr("CUDA"))));
    }
}

TEST_F(OtherVendors, AMachinesRecordingHasIntegratedGraphicsOnlyIfSomethingComputesOnIt) {
    const FakeCard apu = add_radeon_apu(sandbox, 0, "0000:64:00.0");
    const auto recorded = [&] {
        const std::string file = sandbox.path("/machine.gpuscope");
        EXPECT_EQ(run({"record", "-f", "-o", file, "--duration", "2s"}).status, 0);
        return json({"report", file})["gpus"].size();
    };
    EXPECT_EQ(recorded(), 1U);
    apu.add_kfd_node(1);
    add_rocm_process(100, 1, "1000000");
    EXPECT_EQ(recorded(), 2U);
}

TEST_F(OtherVendors, WorkOnIntelsRenderEngineIsComputingIfTheProgramHasLevelZero) {
    without_nvidia();
    const FakeCard card = add_intel(sandbox, 0, "0000:00:02.0");
    for (const int pid : {100, 101}) {
        card.open(pid, pid, "drm-engine-render:\t5000 ns\n");
    }
    sandbox.write("/proc/101/maps", "1000-2000 r-xp 0 0:0 1 /usr/lib/libze_intel_gpu.so.1\n");
    const Json processes = json({"snapshot"})["gpus"][0]["processes"];
    EXPECT_EQ(processes.at(0)["type"], "G");
    EXPECT_EQ(processes.at(1)["type"], "C");
}

TEST_F(OtherVendors, ARocmJobIsFoundOnItsGpu) {
    without_nvidia();
    add_radeon(sandbox, 0, "0000:03:00.0").add_kfd_node(1);
    const FakeCard used = add_radeon(sandbox, 1, "0000:04:00.0");
    used.add_kfd_node(2);
    used.set("gpu_busy_percent", "20");
    sandbox.remove("/proc");
    use_real_proc();
    const std::string file = sandbox.path("/job.gpuscope");
    const std::string job =
        R"(mkdir -p "$0/$$"; echo 1073741824 >"$0/$$/vram_1002"; echo 0 >"$0/$$/vram_1001"; while [ $SECONDS -lt 4 ]; do :; done)";
    const Child::Ending ending =
        run({"run", "-o", file, "--", "bash", "-c", job, sandbox.path("/sys/class/kfd/kfd/proc")});
    ASSERT_EQ(ending.status, 0) << ending.err;
    const Json report = json({"report", file});
    EXPECT_EQ(report["gpus"].at(0)["used_by_job"], false);
    EXPECT_EQ(report["gpus"].at(1)["used_by_job"], true);
    EXPECT_EQ(report["gpus"].at(1)["vendor"], "amd");
    EXPECT_THAT(lower_case(ending.err + output({"report", file})), Not(testing::ContainsRegex("cuda|nvidia|--trace")));
}

} // namespace
} // namespace gpuscope::test
