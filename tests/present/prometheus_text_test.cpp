#include "present/prometheus/prometheus_text.hpp"

#include "base/text.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// One GPU that is 90% busy, and has 10 GiB in use.
class OwnerLabels : public testing::Test {
protected:
    OwnerLabels() {
        gpu().readings["utilization_percent"] = 90;
        gpu().readings["memory_used_bytes"] = 10 * 0x1p30;
        gpu().readings["power_watts"] = 300;
    }

    GpuSample& gpu() { return sample.gpus.front(); }

    /// Its utilisation is ten times its memory in GiB.
    Process& add(ProcessIdentity identity, double memory_gib) {
        Process process = make_process(100 + static_cast<int>(gpu().processes.size()), "python", memory_gib);
        process.readings["utilization_percent"] = 10 * memory_gib;
        process.identity = std::make_shared<const ProcessIdentity>(std::move(identity));
        return gpu().processes.emplace_back(std::move(process));
    }

    static ProcessIdentity in_pod(const std::string& name) {
        return {.container = "k8s:" + name, .container_name = "main", .pod = name, .pod_namespace = "ml"};
    }

    /// Each series as its value and its labels, without those that name the GPU.
    [[nodiscard]] std::vector<std::string> series(const std::string& name) const {
        const std::string text =
            prometheus::readings_text(sample, {{0, {}}}, {}, {}, {.host = "n", .dcgm_names = {.older = true}});
        std::vector<std::string> found;
        for (const std::string_view line : split(text, '\n')) {
            if (line.starts_with(name + "{")) {
                const std::size_t end = line.rfind('}');
                const std::size_t last = line.find(name.starts_with("DCGM") ? "DRIVER_VERSION=" : "uuid=");
                const std::size_t first = std::min(line.find(',', last), end - 1) + 1;
                found.push_back(formatted("{} {}", line.substr(end + 2), line.substr(first, end - first)));
            }
        }
        return found;
    }

    Sample sample = make_sample(1);
};

TEST_F(OwnerLabels, TellPodsAndContainersApart) {
    add(in_pod("a"), 1);
    add(in_pod("a"), 1);
    add({.container = "k8s:b", .container_name = "main", .pod = "no-namespace"}, 1);
    add({.user = "root", .container = "docker:c", .container_name = "x\"\n", .jupyterhub_user = "ann"}, 1);
    add({.container = "apptainer:image.sif", .slurm_job = "7"}, 1);
    add({.slurm_job = "7"}, 1);
    EXPECT_THAT(
        series("gpuscope_usage_gpus"),
        testing::UnorderedElementsAre(R"(0.25 container="main",namespace="ml",pod="a",runs_in="pod")",
                                      R"(0.25 container="k8s:b",runs_in="container")",
                                      R"(0.25 user="root",jupyterhub_user="ann",container="x\"\n",runs_in="container")",
                                      R"(0.25 slurm_job="7")"));
    EXPECT_THAT(series("gpuscope_gpu_power_watts"), ElementsAre("300 "));
}

TEST_F(OwnerLabels, DcgmNamesGiveAPodThatIsAloneAllOfTheGpusReadings) {
    add({.container = "docker:c", .container_name = "web"}, 1);
    EXPECT_THAT(series("DCGM_FI_DEV_GPU_UTIL"), ElementsAre("90 "));
    add(in_pod("a"), 2);
    EXPECT_THAT(series("DCGM_FI_DEV_GPU_UTIL"), ElementsAre(R"(90 container="main",namespace="ml",pod="a")"));
    EXPECT_THAT(series("DCGM_FI_DEV_POWER_USAGE"), ElementsAre(R"(300 container="main",namespace="ml",pod="a")"));
}

TEST_F(OwnerLabels, DcgmNamesGivePodsThatShareAGpuTheirOwnPart) {
    add(in_pod("a"), 2);
    add({.container = "k8s:b"}, 7);
    const std::string a = R"( container="main",namespace="ml",pod="a")";
    const std::string b = R"( container="k8s:b")";
    EXPECT_THAT(series("DCGM_FI_DEV_GPU_UTIL"), ElementsAre("90 ", "70" + b, "20" + a));
    EXPECT_THAT(series("DCGM_FI_DEV_FB_USED"), ElementsAre("10240 ", "7168" + b, "2048" + a));
    EXPECT_THAT(series("DCGM_FI_DEV_POWER_USAGE"), ElementsAre("300" + b, "300" + a));
    EXPECT_THAT(series("DCGM_FI_PROF_GR_ENGINE_ACTIVE"), ElementsAre("0.9" + b, "0.9" + a));
}

TEST_F(OwnerLabels, DcgmNamesPutAPodOnItsOwnSliceOnly) {
    for (const int index : {0, 1}) {
        Slice& slice = gpu().slices.emplace_back();
        slice.index = index;
        slice.gpu_instance = 7 + index;
        slice.memory_used_bytes = index * 0x1p30;
        slice.memory_total_bytes = 8 * 0x1p30;
    }
    add(in_pod("a"), 1).slice = 1;
    EXPECT_THAT(series("DCGM_FI_DEV_FB_USED"),
                ElementsAre(R"(0 GPU_I_ID="7")", R"(1024 GPU_I_ID="8",container="main",namespace="ml",pod="a")"));
    EXPECT_THAT(series("DCGM_FI_DEV_POWER_USAGE"), ElementsAre("300 "));
}

} // namespace
} // namespace gpuscope::test
