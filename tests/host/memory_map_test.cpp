#include <sys/stat.h>

#include "base/text.hpp"
#include "host/job_tree.hpp"
#include "host/process_table.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

std::string code(const std::string& path) {
    return "7f0000001000-7f0000002000 r-xp 00001000 08:01 77                         " + path + "\n";
}

std::string managed(int gib) {
    return formatted("7e0000000000-{:x} rw-s 7e0000000000 00:05 12     /dev/nvidia-uvm\n",
                     0x7e0000000000 + (std::int64_t{gib} << 30));
}

class Maps : public testing::Test {
protected:
    MemoryMap parsed(const std::string& text) const {
        sandbox.write("/maps", text);
        return read_memory_map(sandbox.path("/maps"));
    }
    void set_process(int pid, const std::string& maps, int virtual_bytes = 1000, int stack = 7) const {
        sandbox.write(formatted("/proc/{}/maps", pid), maps);
        sandbox.write(formatted("/proc/{}/stat", pid),
                      formatted("{0} (python) S {1} 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 500 {2} {0} 0 0 0 {3}\n", pid,
                                pid == 100 ? 1 : 100, virtual_bytes, stack));
    }
    Process describe(Duration later = 1s) {
        gpus[0].processes = {{.pid = 100}};
        table.describe(gpus, time += later, 30s);
        return gpus[0].processes[0];
    }

    Sandbox sandbox;
    MapReaders readers;
    ProcessTable table{sandbox.root(), {}, readers};
    std::vector<GpuSample> gpus{1};
    Instant time = start;
};

TEST_F(Maps, NameTheFrameworks) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"/v/site-packages/torch/lib/libtorch_cpu.so", "pytorch"},
        {"/v/site-packages/torch/lib/libtorch_cuda.so (deleted)", "pytorch-cuda"},
        {"/v/site-packages/jaxlib/_jax.so", "jax"},
        {"/v/jax_plugins/xla_cuda12/xla_cuda_plugin.so", "jax"},
        {"/v/tensorflow/libtensorflow_framework.so.2", "tensorflow"},
        {"/v/cupy/_core/core.cpython-312-x86_64-linux-gnu.so", "cupy"},
        {"/v/lib64/librmm.so", "rapids"},
        {"/opt/My MATLAB/bin/glnxa64/libmwm_interpreter.so", "matlab"},
        {"/usr/lib/R/lib/libR.so", "r"},
        {"/usr/lib/R/bin/exec/R", "r"},
        {"/v/libnccl.so.2", "nccl"},
        {"/usr/lib/libcuda.so.580.178.04", "cuda"},
        {"/v/torch/lib/libtorch_hip.so", "pytorch-rocm"},
        {"/v/torch/lib/libtorch_xpu.so", "pytorch-xpu"},
        {"/v/jax_plugins/xla_rocm7/xla_rocm_plugin.so", "jax"},
        {"/opt/rocm/lib/librccl.so.1", "rccl"},
        {"/opt/rocm/lib/libamdhip64.so.6", "rocm"},
        {"/usr/lib/libze_loader.so.1", "level-zero"},
        {"/usr/lib/libcudart.so.13", ""},
        {"/conda/envs/cupy/lib/libz.so.1", ""},
        {"/conda/envs/tensorflow/bin/python", ""},
        {"", ""}};
    for (const auto& [path, ids] : cases) {
        EXPECT_EQ(parsed(code(path)).frameworks.text(), ids) << path;
    }
    EXPECT_TRUE(parsed("1000-2000 r--p 0 08:01 77 /a/libtorch_cpu.so\n").frameworks.empty());
}

TEST_F(Maps, GiveManagedMemoryAndTheDriversCodeHoweverLongTheyAre) {
    std::string text = "nonsense\n\n1000-2000 rw-s 0 00:05 1 /dev/nvidia-uvm-tools\n5000-6000 r-xp 0 00:00 0 [vdso]\n";
    for (int i = 0; i < 1000; ++i) {
        text += managed(1) + code("/lib/libcuda.so.1");
    }
    const MemoryMap map = parsed(text);
    EXPECT_EQ(map.managed_bytes, 1000 * gibibyte);
    EXPECT_TRUE(map.has_context() && map.in_driver(0x5000) && map.in_driver(0x7f0000001fff));
    EXPECT_FALSE(map.in_driver(0x6000) || map.in_driver(0));
    EXPECT_EQ(parsed(code("/bin/sh")).managed_bytes, 0.0);
    EXPECT_FALSE(parsed("").managed_bytes.known());
    EXPECT_FALSE(read_memory_map(sandbox.path("/none")).managed_bytes.known());
}

TEST_F(Maps, ShowAContextWhereARuntimeHasMappedItsDevice) {
    for (const auto& [library, device] : {std::pair("/lib/libhsa-runtime64.so.1", "/dev/kfd"),
                                          {"/lib/libze_intel_gpu.so.1", "/dev/dri/renderD128"},
                                          {"/lib/libze_intel_gpu.so.1", "anon_inode:i915.gem"},
                                          {"/lib/libcuda.so.1.1", "/dev/nvgpu/igpu0/ctrl"}}) {
        const std::string mapped = std::string("1000-2000 rw-s 0 00:05 1   ") + device + "\n";
        EXPECT_TRUE(parsed(code(library) + mapped).has_context()) << device;
        EXPECT_FALSE(parsed(code(library)).has_context()) << library;
        EXPECT_FALSE(parsed(code("/lib/libgallium.so") + mapped).has_context()) << device;
        EXPECT_TRUE(parsed(code(library)).in_driver(0x7f0000001fff)) << library;
    }
}

TEST_F(Maps, ManagedMemoryIsFollowedOnlyWhileTheGpuHasUnattributedMemory) {
    set_process(100, managed(1));
    EXPECT_EQ(describe().readings["managed_mapped_bytes"], gibibyte);
    set_process(100, managed(2));
    EXPECT_EQ(describe(10s).readings["managed_mapped_bytes"], gibibyte);
    gpus[0].readings["memory_unattributed_bytes"] = gibibyte;
    EXPECT_EQ(describe().readings["managed_mapped_bytes"], 2 * gibibyte);
    set_process(100, managed(3));
    EXPECT_EQ(describe().readings["managed_mapped_bytes"], 2 * gibibyte);
    EXPECT_EQ(describe(3s).readings["managed_mapped_bytes"], 3 * gibibyte);
}

TEST_F(Maps, AreReadEverMoreRarely) {
    std::vector<int> reads;
    for (int second = 0; second < 400; ++second) {
        set_process(100, managed(second), 1000 + second);
        if (describe().readings["managed_mapped_bytes"] == second * gibibyte) {
            reads.push_back(second);
        }
    }
    EXPECT_THAT(reads, ElementsAre(0, 1, 2, 4, 8, 16, 32, 64, 128, 248, 368));
}

TEST_F(Maps, ANewProgramIsReadAtOnceAndWhatWasSeenStays) {
    set_process(100, code("/libR.so"));
    describe();
    set_process(100, code("/libcuda.so"), 1000, 8);
    EXPECT_EQ(describe().identity->frameworks.text(), "r cuda");
}

TEST_F(Maps, OneThatHangsStallsNothing) {
    set_process(100, "");
    sandbox.remove("/proc/100/maps");
    ASSERT_EQ(mkfifo(sandbox.path("/proc/100/maps").c_str(), 0600), 0);
    gpus[0].processes = {{.pid = 100}};
    table.describe(gpus, time, 1ms);
    EXPECT_EQ(describe().readings["managed_mapped_bytes"], Reason::not_read);
    sandbox.write("/proc/100/maps", managed(1));
    EXPECT_TRUE(eventually([&] { return describe().readings["managed_mapped_bytes"] == gibibyte; }));
}

TEST_F(Maps, AJobSharesTheReadOfAProcessOnAGpu) {
    set_process(100, code("/libtorch_cpu.so"));
    describe();
    set_process(100, code("/libR.so"));
    JobTree tree(sandbox.root(), {.pid = 100}, readers);
    tree.read(time);
    EXPECT_EQ(tree.sample().processes.at(0).identity->frameworks.text(), "pytorch");
}

TEST_F(Maps, OfAJobOfManyProcessesTheLargestAreRead) {
    for (int pid = 100; pid < 200; ++pid) {
        set_process(pid, code("/libtorch_cpu.so"));
    }
    JobTree tree(sandbox.root(), {.pid = 100});
    const auto is_known = [](const JobProcess& process) { return !process.identity->frameworks.empty(); };
    int seconds = 0;
    ASSERT_TRUE(eventually([&] {
        tree.read(start + (++seconds * 1s), true);
        return seconds >= 20 && is_known(tree.sample().processes.back());
    }));
    EXPECT_LE(std::ranges::count_if(tree.sample().processes, is_known), 33 + (seconds / 5));
}

} // namespace
} // namespace gpuscope::test
