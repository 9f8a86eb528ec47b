#include "base/text.hpp"
#include "product.hpp"
#include "support/samples.hpp"
#include <filesystem>

namespace gpuscope::test {
namespace {

using Commands = Product;

TEST_F(Commands, ReportPrintsTheSummaryThatRunEndedWith) {
    use_real_proc();
    const std::string file = sandbox.path("/job.gpuscope");
    const Child::Ending recorded = run({"run", "-o", file, "--", "sh", "-c", "kill -SEGV $$"});
    const std::string summary = output({"report", file, "--summary"});
    EXPECT_THAT(summary, HasSubstr("The job crashed"));
    EXPECT_THAT(recorded.err, HasSubstr(summary));
    EXPECT_THAT(run({"report", file, "--summary", "--json"}).err, HasSubstr("cannot be combined with --json"));
}

TEST_F(Commands, BadArgumentsAreUsageErrorsInOneInertLine) {
    const std::vector<Words> cases{{"nonsense"},
                                   {"--interval", "fast"},
                                   {"--interval", "0"},
                                   {"--gpu", "0,,1"},
                                   {"--gpu", "\033[2J\n"},
                                   {"--theme", "pink"},
                                   {"snapshot", "--pid", "-3"},
                                   {"snapshot", "--user", "no-such-user-here"},
                                   {"pick", "--count", "0"},
                                   {"pick", "--memory", "20"},
                                   {"--gpu", "0", "snapshot"}};
    for (const Words& arguments : cases) {
        const Child::Ending ending = run(arguments);
        EXPECT_EQ(ending.status, 2) << join(arguments, " ");
        EXPECT_EQ(ending.out, "");
        EXPECT_THAT(ending.err, testing::MatchesRegex("gpuscope: [^\033\n]*--help`.\n"));
    }
    EXPECT_EQ(run({"snapshot", "--gpu", "5"}).status, 1);
    EXPECT_THAT(output({"--version"}), testing::MatchesRegex("gpuscope [0-9.]+\n"));
}

TEST_F(Commands, AMissingCommandIsSuggested) {
    EXPECT_THAT(run({"python", "train.py"}).err, HasSubstr("put `run --` before it"));
    EXPECT_THAT(run({"export", "demo:spin", "-o", sandbox.path("/a.html")}).err, HasSubstr("report --html"));
    EXPECT_THAT(run({"job.gpuscope"}).err, HasSubstr("`report` or `view`"));
    EXPECT_THAT(run({"report", "http://localhost:9090"}).err, HasSubstr("--prometheus"));
}

TEST_F(Commands, ANewcomersMistakesGetARemedy) {
    const std::vector<std::pair<Words, std::string>> cases{
        {{"reprot"}, "Did you mean `report`? See"},
        {{"snapshots"}, "Did you mean `snapshot`?"},
        {{"make"}, "put `run --` before it"},
        {{"4711"}, "`gpuscope why 4711`"},
        {{"--json"}, "The monitor has no option --json."},
        {{"serve", "--port", "8080"}, "`serve` has no option --port."},
        {{"record", "4711"}, "'4711' was not expected. Follow this example: `gpuscope record --pid"},
        {{"record", "--", "python"}, "'python' was not expected"},
        {{"-g", "0", "run", "--", "true"}, "-g must come after the command's name"},
        {{"run", "--trace", "full", "--", "true"}, "Write --trace alone"},
        {{"report", "demo:spin", "--html"}, "--html needs a value after it."},
        {{"report", "--html", "job.gpuscope"}, "Give both names"},
        {{"report", "starved"}, "write demo:starved"},
        {{"why", "train.py"}, "`gpuscope snapshot` lists the PIDs"},
        {{"pick", "--count", "99"}, "Ask for fewer GPUs.\n"}};
    play(R"({"gpus": [{}]})");
    for (const auto& [arguments, remedy] : cases) {
        EXPECT_THAT(run(arguments).err, HasSubstr(remedy));
    }
}

TEST_F(Commands, PickPrintsOnlyTheValueAndKeepsToTheJobsGpus) {
    play(R"({"gpus": [{"utilization": 90}, {}, {}, {}]})");
    EXPECT_EQ(output({"pick", "--count", "2", "--memory", "20GiB"}),
              "GPU-1a1b2c3d-0000-4000-8000-000000000001,GPU-2a1b2c3d-0000-4000-8000-000000000002\n");
    environment["CUDA_VISIBLE_DEVICES"] = "0,3";
    EXPECT_EQ(output({"pick", "--index"}), "3\n");
    const Child::Ending ending = run({"pick", "--count", "2"});
    EXPECT_EQ(ending.status, 1);
    EXPECT_EQ(ending.out, "");
    EXPECT_THAT(ending.err, HasSubstr("GPU 0 is 90% busy"));
}

TEST_F(Commands, W2_WithoutCudasOrderNumbersAreNotGuessedSilently) {
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    play(R"({"gpus": [{}, {}], "cuda_error": 34})");
    EXPECT_THAT(run({"pick"}).err, HasSubstr("order of the PCI bus is assumed"));
    play(R"({"gpus": [{"name": "NVIDIA T400"}, {}], "cuda_error": 34})");
    EXPECT_EQ(run({"pick"}).status, 1);
    environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    EXPECT_EQ(output({"pick", "--index"}), "0\n");
}

TEST_F(Commands, D3_AGpuThatIsDeniedNeedsNoReboot) {
    for (const char* call : {"readings", "nvmlDeviceGetHandleByIndex"}) {
        sandbox.play({{"gpus", {{{"faults", {{call, "no_permission"}}}}}}});
        const Child::Ending ending = run({"doctor"});
        EXPECT_EQ(ending.status, 1);
        EXPECT_THAT(ending.out,
                    AllOf(HasSubstr("GPU 0 is lost: this user has no permission"), Not(HasSubstr("reboot"))));
    }
}

TEST_F(Commands, W2_InfoMatchesCudasAnswersByUuid) {
    play(R"({"gpus": [{"sm_count": 10, "minor": 1}, {"sm_count": 132, "minor": 0}], "cuda_order": [1, 0]})");
    const Json gpu = json({"info"})["gpus"][0];
    EXPECT_EQ(gpu["cuda_index"], 1);
    EXPECT_EQ(gpu["minor_number"], 1);
    EXPECT_EQ(gpu["sm_count"], 10);
    EXPECT_EQ(gpu["compute_capability"], "9.0");
    EXPECT_EQ(gpu["max_block_size"], Json({1024, 1024, 64}));
    EXPECT_EQ(gpu["overlaps_copies"], true);
    EXPECT_EQ(gpu["kernel_timeout"], false);
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    EXPECT_THAT(output({"info", "--all", "--gpu", "0"}),
                AllOf(HasSubstr("hidden from CUDA"), testing::ContainsRegex("Warp size +32")));
}

TEST_F(Commands, InfoShowsTheTopology) {
    play(R"({"gpus": [{"nvlinks": [1, 1]}, {"nvlinks": [0, 0]}, {}, {"pcie_switch": 1}]})");
    EXPECT_THAT(output({"info"}), testing::ContainsRegex("0 +- +NV2 +PIX +SYS +Gen5 x16"));
    EXPECT_EQ(json({"info"})["gpus"][3]["peers"][0]["pcie_path"], "system");
}

TEST_F(Commands, InfoDoesWithoutACudaDriverThatFailsOrHangs) {
    for (const char* fault : {R"("cuda_error": 802)", R"("faults": {"cuInit": "hang"})"}) {
        play(formatted(R"({{"gpus": [{{}}], {}}})", fault));
        const Json document = json({"info", "--timeout", "3s"});
        EXPECT_EQ(document["gpus"][0]["compute_capability"], "9.0");
        EXPECT_EQ(document["gpus"][0]["sm_count"], nullptr);
        EXPECT_THAT(document["cuda_failure"].get<std::string>(), HasSubstr("CUDA driver"));
    }
}

TEST_F(Commands, DoctorReadsTheMachine) {
    sandbox.add_pci_gpu("0000:10:00.0", "nvidia");
    sandbox.write("/sys/module/nvidia/version", "580.178.04\n");
    sandbox.write("/proc/self/mounts", "proc /proc proc rw,hidepid=invisible 0 0\n");
    sandbox.enter_container();
    const Json document = json({"doctor"});
    std::map<std::string, std::string> status;
    for (const Json& check : document["checks"]) {
        status[check["id"]] = check["status"];
    }
    const std::map<std::string, std::string> expected{
        {"hardware", "ok"},          {"versions", "ok"},        {"container", "note"}, {"cuda", "ok"},
        {"device-nodes", "warning"}, {"process-names", "note"}, {"ecc", "ok"},         {"compute-mode", "ok"},
        {"remapped-rows", "ok"},     {"counters", "ok"}};
    EXPECT_THAT(status, testing::IsSupersetOf(expected));
    EXPECT_EQ(document["ok"], true);
}

TEST_F(Commands, D2_AGpuThatHangsFromTheStartDoesNotHoldUpTheOthersProperties) {
    play(R"({"gpus": [{"faults": {"readings": "hang"}}, {}, {}]})");
    const Json gpu = json({"info"})["gpus"][1];
    EXPECT_EQ(gpu["status"], "ok");
    EXPECT_EQ(gpu["compute_capability"], "9.0");
    EXPECT_EQ(gpu["peers"][1]["pcie_path"], "one_switch");
}

TEST_F(Commands, D2_DoctorAnswersThoughTheDriverDoesNot) {
    play(R"({"gpus": [{}], "faults": {"nvmlInit": "hang"}})");
    const Child::Ending ending = run({"doctor", "--timeout", "300ms"});
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.out, testing::StartsWith("The NVIDIA driver has not answered"));
}

using Folder = Product;

TEST_F(Folder, RunsElsewhereOnItsOwnLibrariesAndTerminalDescriptions) {
    std::filesystem::copy(DIST_FOLDER, sandbox.path("/moved here"), std::filesystem::copy_options::recursive);
    program = sandbox.path("/moved here/bin/gpuscope");
    environment["TERM"] = "no-such-terminal";
    const Child monitor(launch({}, true));
    ASSERT_TRUE(monitor.read_until("H200", 30s));
    const std::string maps = read_value(HostRoot().process(monitor.pid(), "maps"));
    EXPECT_THAT(maps, AllOf(HasSubstr("moved here/lib/gpuscope/libncursesw"), Not(HasSubstr("/build/")),
                            Not(HasSubstr("nvidia"))));
}

TEST_F(Folder, NeedsOnlyAnOldGlibcAndHoldsNoFake) {
    program = OBJDUMP_PROGRAM;
    int versions = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(DIST_FOLDER)) {
        EXPECT_THAT(file.path().filename(), Not(testing::ContainsRegex("^lib.*(nvidia|cuda|cupti)")));
        const std::string headers = run({"-p", file.path()}).out;
        for (const std::string_view line : split(headers, '\n')) {
            EXPECT_TRUE(!contains(line, "PATH") || (contains(line, " $ORIGIN") && !contains(line, ":"))) << line;
            if (const std::size_t at = line.find("GLIBC_2."); at != std::string_view::npos) {
                ++versions;
                EXPECT_LE(std::stoi(std::string(line.substr(at + 8))), 28) << file.path();
            }
        }
    }
    EXPECT_GT(versions, 0);
}

TEST_F(Folder, DevSaysWhatToInstallWithoutAConda) {
    sandbox.write("/clone/environments/main.yml", "");
    std::filesystem::copy(SOURCE_FOLDER "/dev", sandbox.path("/clone/dev"));
    std::filesystem::copy(SOURCE_FOLDER "/tools", sandbox.path("/clone/tools"));
    program = "sh";
    const std::string script =
        R"(cd "$0" && for tool in bash dirname; do ln -s `command -v $tool` .; done; PATH=$PWD ./dev run)";
    const Child::Ending ending = run({"-c", script, sandbox.path("/clone")});
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err, testing::MatchesRegex("dev: [^\n]*Install micromamba[^\n]*\n"));
}

TEST_F(Folder, TheBenchmarkSkipsAbsentPeers) {
    Words arguments{"--gpuscope", program, "--warm-up", "0s", "--duration", "1s", "--runs", "1"};
    for (const char* peer : {"--nvtop", "--nvitop", "--gpustat", "--nvidia-smi"}) {
        arguments.insert(arguments.end(), {peer, "/absent"});
    }
    program = BENCH_PROGRAM;
    EXPECT_THAT(output(arguments),
                AllOf(HasSubstr("Skipped nvtop"), testing::ContainsRegex("CPU / nvtop's +- +0.33 +skipped"),
                      testing::ContainsRegex("NVML calls alone +[0-9]"),
                      testing::ContainsRegex("driver hangs, ms +[0-9]")));
}

TEST_F(Product, AMachineOnWhichCudaIsNotReadyIsNamedAndNotPicked) {
    play(R"({"cuda_error": 802, "gpus": [{}]})");
    const auto picked = run({"pick"});
    EXPECT_EQ(std::pair(picked.status, picked.out), std::pair(1, std::string()));
    const auto examined = run({"doctor"});
    EXPECT_EQ(examined.status, 1);
    EXPECT_THAT(examined.out, AllOf(HasSubstr("nvidia-fabricmanager"), HasSubstr("conf-compute")));
}

TEST_F(Product, NoGpuIsPickedWhereCudaRefusesToStart) {
    play(R"({"cuda_error": 999, "gpus": [{}]})");
    const auto picked = run({"pick"});
    EXPECT_EQ(std::pair(picked.status, picked.out), std::pair(1, std::string()));
    EXPECT_THAT(picked.err, HasSubstr("nvidia_uvm"));
    EXPECT_EQ(run({"doctor"}).status, 1);
}

} // namespace
} // namespace gpuscope::test
