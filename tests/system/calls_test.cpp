#include <set>

#include "base/text.hpp"
#include "model/stacks.hpp"
#include "platform/instruction_sampler.hpp"
#include "store/reader.hpp"
#include "system/recording.hpp"

// The stacks of traced calls, and those of native threads. tests/fake_driver/calling_job.cpp has the lines.

namespace gpuscope::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

class Calls : public Recorded {
protected:
    Calls() {
        environment["VIRTUAL_ENV"] = FAKE_DRIVER_FOLDER "/tracing/venv";
        for (const char* name :
             {"GPUSCOPE_CUPTI", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "GPUSCOPE_NO_PERF"}) {
            environment[name] = std::nullopt;
        }
    }

    void load() {
        calls.clear();
        samples.clear();
        const auto opened = store::open_recording(file);
        table = opened ? (*opened)->stack_table().value_or(nullptr) : nullptr;
        if (table) {
            EXPECT_TRUE((*opened)->read_stacks(Instant(), never,
                                               {[&](const StackSample& sample) { samples.push_back(sample); },
                                                [&](const CallSum& sum) { calls.push_back(sum); }}));
        }
    }
    void trace(const std::string& script, const Words& options = {"--trace"}) {
        const Child::Ending ending = run(running(script, options));
        EXPECT_EQ(ending.status, 0) << ending.err;
        load();
    }
    /// The outermost first.
    [[nodiscard]] std::vector<Frame> own_frames(StackId stack) const {
        std::vector<Frame> own;
        for (const Frame* const frame : table->frames_of(stack)) {
            if (frame->is_own()) {
                own.push_back(*frame);
            }
        }
        return own;
    }
    /// The functions, each with the comment on its line if that is known.
    [[nodiscard]] std::string path_of(StackId stack) const {
        return join(own_frames(stack), " > ", [](const Frame& frame) {
            const std::size_t at = std::min(frame.code.find("// "), frame.code.find("# "));
            return at == std::string::npos ? frame.function
                                           : frame.function + frame.code.substr(frame.code.find(' ', at));
        });
    }
    [[nodiscard]] std::map<std::string, CallSum> by_path(std::string_view name) const {
        std::map<std::string, CallSum> sums;
        for (const CallSum& sum : calls) {
            if (sum.name == name) {
                sums[path_of(sum.stack)].count += sum.count;
                sums[path_of(sum.stack)].seconds += sum.seconds;
            }
        }
        return sums;
    }
    [[nodiscard]] std::string paths(std::string_view name) const {
        return join(by_path(name), ", ", [](const auto& entry) { return entry.first; });
    }

    const std::string with_lines = FAKE_DRIVER_FOLDER "/calling_job_g2";
    const std::string without_lines = FAKE_DRIVER_FOLDER "/calling_job_g0";
    std::shared_ptr<const StackTable> table;
    std::vector<CallSum> calls;
    std::vector<StackSample> samples;
};

TEST_F(Calls, EachKindHasItsLineAndItsInlinedFunctions) {
    for (const char* version : {"130001", "22"}) {
        environment["FAKE_CUPTI_VERSION"] = version;
        trace("gpuscope mark solve; " + with_lines, {"--trace", "--force"});
        EXPECT_EQ(paths("scale(float*)"), "main > solver::each_kind call of the inlined function > "
                                          "solver::inlined_step launch in an inlined function");
        EXPECT_EQ(paths("allocation"), "main > solver::each_kind allocation");
        EXPECT_NEAR(by_path("blocked")["main > solver::each_kind wait"].seconds, 0.03, 1e-5);
        const CallSum graph = by_path("node")["main > solver::each_kind graph"];
        EXPECT_EQ(graph.count, 5);
        EXPECT_NEAR(graph.seconds, 500e-6, 1e-6);
        ASSERT_FALSE(calls.empty());
        EXPECT_THAT(calls.front().steps, ElementsAre("solve"));
        EXPECT_THAT(own_frames(calls.front().stack).at(0).file, EndsWith("tests/fake_driver/calling_job.cpp"));
    }
}

TEST_F(Calls, WithoutDebugInformationTheyHaveFunctions) {
    trace(without_lines);
    EXPECT_EQ(paths("scale(float*)"), "main > solver::each_kind");
    EXPECT_EQ(paths("fill"), "main > solver::each_kind");
}

TEST_F(Calls, AFloodIsSampledAndScaledUpAndItsRareLongCallsAreKept) {
    trace(with_lines + " flood");
    auto launches = by_path("same");
    const double often = launches["main > solver::flood often"].count;
    const double less_often = launches["main > solver::flood less often"].count;
    EXPECT_NEAR(often + less_often + launches[""].count, 80'000, 1);
    EXPECT_GT(often, less_often);
    EXPECT_GT(less_often, 0);
    EXPECT_NEAR(by_path("blocked")["main > solver::flood many waits"].seconds, 0.05, 1e-5);
    EXPECT_NEAR(by_path("long")["main > solver::flood once"].seconds, 0.05, 1e-5);
}

TEST_F(Calls, PythonsHaveItsStackAndAFrameworksThreadThatOfItsWaiter) {
    sandbox.write("/site-packages/torch/autograd/graph.py",
                  "def _engine_run_backward(cuda, name):\n    cuda.fake_launch_on_thread(name)\n");
    sandbox.write("/train.py", R"(import ctypes, sys, threading
from torch.autograd.graph import _engine_run_backward
cuda = ctypes.CDLL(sys.argv[1])
names = [b"forward", b"backward", b"unawaited", b"side"]
def step():
    cuda.fake_launch(names[0], 1, 10)  # forward
    _engine_run_backward(cuda, names[1])  # backward
    cuda.fake_launch_on_thread(names[2])
    cuda.fake_synchronize(20)  # wait
def side():
    cuda.fake_launch(names[3], 1, 10)  # side
cuda.cuInit(0)
step()
thread = threading.Thread(target=side)
thread.start()
thread.join()
cuda.cuptiActivityFlushAll(0)
)");
    trace("PYTHONPATH=$S/site-packages " SOURCE_FOLDER "/build/pythons/3.13/bin/python $S/train.py " FAKE_DRIVER_FOLDER
          "/tracing/libcuda.so.1");
    EXPECT_EQ(paths("forward"), "<module> > step forward");
    EXPECT_EQ(paths("backward"), "<module> > step backward");
    EXPECT_EQ(paths("blocked"), "<module> > step wait");
    EXPECT_EQ(paths("side"), "side side");
    EXPECT_EQ(by_path("unawaited")[""].count, 1);
}

TEST_F(Calls, WithoutATraceANativeThreadIsSampledWhileItRunsAndWhileItSleeps) {
    if (const auto sampler = InstructionSampler::open(0, 1s); !sampler) {
        GTEST_SKIP() << "THIS KERNEL FORBIDS perf_event_open: " << error_text(sampler.error());
    }
    Child job(launch(running(with_lines + " alternate $S/done")));
    std::set<std::string> seen;
    const auto has = [&](std::string_view end) {
        return std::ranges::any_of(seen, [&](const std::string& each) { return each.ends_with(end); });
    };
    EXPECT_TRUE(eventually([&] {
        std::this_thread::sleep_for(100ms);
        load();
        for (const StackSample& sample : samples) {
            const std::vector<const Frame*> frames = table->frames_of(sample.stack);
            seen.insert(formatted("{} ({}): {}", path_of(sample.stack), frames.empty() ? "" : frames.back()->library,
                                  thread_state_id(sample.state)));
        }
        // Whether a sleep has its callers depends on how the C library was compiled.
        return has("main > solver::alternate call of compute > solver::compute computing (): running") &&
               has(": sleeping") && has("main > solver::alternate clock ([vdso]): running");
    })) << join(seen, "\n");
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
    for (const std::string& each : seen) {
        EXPECT_FALSE(contains(each, "compute") && each.ends_with("sleeping")) << each;
    }
}

TEST_F(Calls, NoNativeThreadIsSampledWithoutLeave) {
    const std::string script = with_lines + " alternate $S/done & sleep 2.5; touch $S/done; wait";
    trace(script, {"--no-stacks"});
    EXPECT_TRUE(samples.empty());
    environment["GPUSCOPE_NO_PERF"] = "1";
    trace("rm $S/done; " + script, {"--force"});
    EXPECT_TRUE(samples.empty());
}

TEST_F(Calls, NoStacksTakesNone) {
    trace(with_lines, {"--trace", "--no-stacks"});
    EXPECT_TRUE(calls.empty() && samples.empty());
}

} // namespace
} // namespace gpuscope::test
