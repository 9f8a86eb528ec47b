#include <filesystem>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/lists.hpp"
#include "stacks/native/namer.hpp"
#include "stacks/native/names.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> without_plumbing(const std::vector<std::string>& symbols, std::string_view kernel = {}) {
    std::vector<Frame> frames = transformed(symbols, [](const std::string& symbol) {
        return Frame{.language = Language::native, .function = stacks::native::function_name(symbol)};
    });
    stacks::native::remove_plumbing(frames, kernel);
    return transformed(frames, [](const Frame& frame) { return frame.function; });
}

TEST(NativeNames, AreThoseOfTheSource) {
    for (const auto& [symbol, name] :
         std::map<std::string, std::string>{{"_ZN2my4gemmIfEEvPT_", "my::gemm"},
                                            {"_ZNK6Solver4stepEi.constprop.0", "Solver::step"},
                                            {"_ZN12_GLOBAL__N_14loadEv", "load"},
                                            {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"},
                                            {"_ZNK3VecltERKS_", "Vec::operator<"},
                                            {"_Z4nameIiEPKcT_", "name"},
                                            {"_Znwm", "operator new"},
                                            {"main._omp_fn.0", "main"},
                                            {"__physics_MOD_advect", "physics::advect"},
                                            {"cuMemcpyHtoD_v2_ptds", "cuMemcpyHtoD"},
                                            {"cudaStreamSynchronize_ptsz", "cudaStreamSynchronize"},
                                            {"cut_v2", "cut_v2"},
                                            {"clock_gettime@@GLIBC_2.17", "clock_gettime"}}) {
        EXPECT_EQ(stacks::native::function_name(symbol), name);
    }
}

TEST(NativeNames, ALaunchIsMadeByItsCallerHoweverItsStubsWereInlined) {
    EXPECT_THAT(without_plumbing({"main", "_Z1kPf", "_Z20__device_stub__Z1kPfPf", "cudaLaunchKernel",
                                  "libcudart_static_4a1f", "", ""}),
                ElementsAre("main", "cudaLaunchKernel", ""));
    EXPECT_THAT(without_plumbing({"main", "_Z3runv", "_Z20__device_stub__Z1kPfPf"}), ElementsAre("main", "run"));
    EXPECT_THAT(without_plumbing({"main", "_Z1kIfEvPT_", "cudaLaunchKernel"}, "void k<float>(float*)"),
                ElementsAre("main", "cudaLaunchKernel"));
}

TEST(NativeNames, OnlyTheUsersFramesAreOwn) {
    const auto is_own = [](const char* function, const char* file = "", const char* library = "") {
        return Frame{.language = Language::native, .function = function, .file = file, .library = library}.is_own();
    };
    EXPECT_TRUE(is_own("MAIN__"));
    EXPECT_TRUE(is_own("cuda_step"));
    EXPECT_TRUE(is_own("cudaCheck", "/home/a/check.hpp"));
    EXPECT_TRUE(is_own("step", "/home/a/step.cpp", "libsolver.so"));
    EXPECT_FALSE(is_own("cudaDeviceSynchronize"));
    EXPECT_FALSE(is_own("cudaMalloc", "/opt/cuda/include/cuda_runtime.h"));
    EXPECT_FALSE(is_own("read", "", "libc.so.6"));
    EXPECT_FALSE(is_own("std::sort"));
}

TEST(NativeNames, AFileThatIsAnotherBuildOrNoProgramNamesNothing) {
    using stacks::native::ObjectId;
    const Sandbox sandbox;
    sandbox.write("/libcut.so", read_file("/proc/self/exe", 5000).value());
    const auto id_of = [](const std::string& path) {
        struct stat file{};
        stat(path.c_str(), &file);
        return ObjectId{path, false, file.st_size, file.st_mtime};
    };
    const auto named_in = [](const ObjectId& id) {
        std::vector<stacks::native::Address> everywhere;
        for (std::uint64_t address = 0; address < 0x4000; address += 4) {
            everywhere.push_back({std::make_shared<ObjectId>(id), address});
        }
        return transformed(stacks::native::Namer().frames_of(everywhere),
                           [](const Frame& frame) { return frame.function; });
    };
    ObjectId spinner = id_of(FAKE_DRIVER_FOLDER "/spinner/libcuda.so");
    EXPECT_THAT(named_in(spinner), testing::Contains("spin"));
    std::filesystem::copy(spinner.path, sandbox.path("/liboverwritten.so"));
    const auto overwritten = std::make_shared<ObjectId>(id_of(sandbox.path("/liboverwritten.so")));
    stacks::native::Namer namer;
    namer.open(*overwritten);
    std::filesystem::resize_file(overwritten->path, 0);
    EXPECT_EQ(namer.frames_of(std::vector<stacks::native::Address>{{overwritten, 0x1100}}).at(0).function, "");
    ++spinner.modified;
    EXPECT_THAT(named_in(spinner), ElementsAre(""));
    EXPECT_THAT(named_in(id_of(sandbox.path("/libcut.so"))), ElementsAre(""));
    EXPECT_THAT(named_in(id_of("/dev/null")), ElementsAre(""));
}

} // namespace
} // namespace gpuscope::test
