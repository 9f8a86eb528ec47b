#include "health/doctor.hpp"
#include "health/notices.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class Doctor : public testing::Test {
protected:
    /// "failed: its detail".
    std::string says(std::string_view id) {
        const std::optional<HostFacts> facts = host;
        for (const Check& check : examine({sample, facts, visible})) {
            if (check.id == id) {
                EXPECT_TRUE(check.outcome < Outcome::warning || check.outcome == Outcome::skipped ||
                            !check.remedy.empty())
                    << id;
                return std::string(outcome_id(check.outcome)) + ": " + check.detail;
            }
        }
        return "no such check";
    }

    void break_driver() {
        sample.gpus.clear();
        sample.failure = Failure{"The cause.", "The remedy."};
    }

    Sample sample = make_sample(2);
    HostFacts host{.pci_gpus = {{{"0000:00:00.0", "nvidia"}, {"0000:01:00.0", "nvidia"}}},
                   .kernel_driver_version = "580.1",
                   .device_nodes = {{"/dev/nvidiactl"}, {"/dev/nvidia-uvm"}, {"/dev/nvidia0"}}};
    std::optional<std::string> visible;
};

auto starts(const char* text) {
    return testing::StartsWith(text);
}

TEST_F(Doctor, FindsNothingWrongWithASoundMachine) {
    const std::optional<HostFacts> facts = host;
    for (const Check& check : examine({sample, facts, visible})) {
        EXPECT_THAT(check.outcome, testing::AnyOf(Outcome::ok, Outcome::skipped)) << check.id;
    }
}

TEST_F(Doctor, D3_NamesWhatKeepsTheDriverFromStarting) {
    break_driver();
    host.kernel_driver_version = "570.2";
    host.device_nodes[0].refusal = "Permission denied";
    host.pci_gpus.value()[1].driver = "nouveau";
    EXPECT_EQ(says("versions"), "failed: The kernel driver is 570.2, but the library is 580.1.");
    EXPECT_THAT(says("permissions"), starts("failed: This user may not use /dev/nvidiactl"));
    EXPECT_THAT(says("hardware"), AllOf(starts("failed"), HasSubstr("nouveau")));
    EXPECT_EQ(says("nvml"), "failed: The cause.");
    EXPECT_THAT(says("mig"), starts("skipped"));
    host = {};
    EXPECT_THAT(says("driver"), starts("failed"));
    EXPECT_THAT(says("device-nodes"), starts("failed"));
}

TEST_F(Doctor, ExplainsContainersWslAndHidepid) {
    host.container = "Docker";
    host.own_pid_namespace = true;
    host.hidepid = true;
    EXPECT_THAT(says("container"), starts("note: In a Docker container"));
    EXPECT_THAT(says("process-names"), HasSubstr("hidepid"));
    host = {.wsl = true, .own_pid_namespace = true, .device_nodes = {{"/dev/dxg"}}};
    EXPECT_THAT(says("wsl"), starts("note"));
    EXPECT_THAT(says("device-nodes"), starts("ok"));
    EXPECT_THAT(says("driver"), starts("skipped"));
}

TEST_F(Doctor, SaysWhatWouldNameAContainer) {
    const auto run_in = [&](const ProcessIdentity& identity) {
        sample.gpus[0].processes.push_back({.identity = std::make_shared<const ProcessIdentity>(identity)});
        return examine_host(sample, host).back().remedy;
    };
    run_in({.container = "podman:cccccccccccc", .container_name = "train"});
    EXPECT_THAT(says("container-names"), starts("ok"));
    EXPECT_THAT(run_in({.container = "k8s:aaaaaaaaaaaa"}),
                AllOf(HasSubstr("/var/log/containers"), Not(HasSubstr("docker.sock"))));
    EXPECT_THAT(run_in({.container = "docker:bbbbbbbbbbbb"}), HasSubstr("docker.sock"));
    EXPECT_THAT(says("container-names"),
                AllOf(starts("note"), HasSubstr("k8s:aaaaaaaaaaaa"), Not(HasSubstr("podman"))));
}

TEST_F(Doctor, W2_ReadsCudaVisibleDevices) {
    visible = "1";
    EXPECT_EQ(says("cuda-visible-devices"), "ok: It is '1': cuda:0 is GPU 1.");
    visible = "1,5,0";
    EXPECT_THAT(says("cuda-visible-devices"), AllOf(starts("warning"), HasSubstr("'5' matches no GPU")));
    visible = "";
    EXPECT_THAT(says("cuda-visible-devices"), AllOf(starts("failed"), HasSubstr("hides every GPU")));
}

TEST_F(Doctor, FindsModesAndDamage) {
    properties_of(sample.gpus[1]) = {.compute_mode = ComputeMode::prohibited, .repair_pending = 1};
    add_slices(sample.gpus[0], 0);
    sample.gpus[1].readings["ecc_uncorrected_errors"] = 3;
    sample.gpus[1].xids_unknown = Reason::no_permission;
    EXPECT_THAT(says("compute-mode"), starts("failed: Prohibited on GPU 1"));
    EXPECT_THAT(says("mig"), starts("failed: On for GPU 0"));
    EXPECT_THAT(says("ecc"), starts("failed"));
    EXPECT_THAT(says("remapped-rows"), starts("warning"));
    EXPECT_THAT(says("counters"), HasSubstr("GPU 1: all are available except Xid events (no permission)"));
}

TEST(Notices, G5_ASlowLinkCountsOnlyUnderLoad) {
    Sample sample = make_sample(1);
    GpuSample& gpu = sample.gpus[0];
    gpu.readings["pcie_generation"] = 3;
    gpu.readings["pcie_width_lanes"] = 8;
    EXPECT_THAT(notices(gpu, sample), IsEmpty());
    gpu.readings["utilization_percent"] = 95;
    EXPECT_EQ(notices(gpu, sample).at(0).text,
              "Under load the PCIe link runs at Gen3 x8 of a possible Gen5 x16: 12% of its speed.");
}

TEST(Notices, ThePowerCapIsNoFaultButHeatIs) {
    Sample sample = make_sample(1);
    sample.gpus[0].readings["clock_reasons_mask"] = 0x4;
    EXPECT_EQ(notices(sample.gpus[0], sample).at(0).severity, Severity::info);
    sample.gpus[0].readings["temperature_celsius"] = 88;
    sample.gpus[0].readings["clock_reasons_mask"] = 0x24;
    EXPECT_EQ(notices(sample.gpus[0], sample).at(0).severity, Severity::warning);
}

} // namespace
} // namespace gpuscope::test
