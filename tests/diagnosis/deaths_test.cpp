// Which process failed first, and of what, in made-up recordings that have the ends of their processes.

#include <csignal>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/deaths/errors.hpp"
#include "present/wording/conclusions.hpp"
#include "support/composed.hpp"
#include "support/corpus.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

class Ends : public Composed {
protected:
    static constexpr int launcher = 50;

    void begin(Change change = [](Sample&, double) {}, int gpus = 1) {
        compose(60s, gpus, std::move(change));
        recording->facts.exit_code = 1;
        recording->facts.pid = launcher;
        recording->add_stack(rank(0), at_line(20), 0s, 59s, ThreadState::running, 1s);
    }
    static SampledThread rank(int number) { return {100 + number, launcher, 100 + number, "python", number}; }
    static SampledThread worker(int pid) { return {pid, 100, pid, "loader", 0}; }
    static std::vector<Frame> at_line(int line) { return {{.function = "<module>", .file = "train.py", .line = line}}; }
    static ProcessEnd raising(const std::string& type, const std::string& message = "") {
        return {.exit_code = 1, .error_type = type, .error_message = message};
    }
    static ProcessEnd lost_peer() { return raising("RuntimeError", "[pair.cc:547] Connection closed by peer"); }
    static ProcessEnd pytorch_oom(double asked, double free, double tensors, double cache) {
        return raising(
            "torch.OutOfMemoryError",
            formatted("CUDA out of memory. Tried to allocate {:.2f} GiB. GPU 0 has a total capacity of 80.00 GiB "
                      "of which {:.2f} GiB is free. Including non-PyTorch memory, this process has {:.2f} GiB "
                      "memory in use. Of the allocated memory {:.2f} GiB is allocated by PyTorch, and {:.2f} "
                      "GiB is reserved by PyTorch but unallocated.",
                      asked, free, tensors + cache, tensors, cache));
    }

    /// It fails at that time, and is gone `exit` later.
    void ends(const SampledThread& thread, double seconds, ProcessEnd end, int line = 0, Duration exit = 0s) {
        end.from = start + from_seconds(seconds);
        end.to = end.from + exit;
        end.thread = recording->stacks.thread(thread);
        end.stack = line > 0 ? recording->stacks.stack(at_line(line)) : 0;
        recording->ends.push_back(std::move(end));
    }
    const Finding& death() {
        diagnose();
        return the("job-died");
    }
};

TEST_F(Ends, TheRankThatRaisedIsFirstThoughOthersWereGoneSooner) {
    begin();
    ends(rank(2), 57, raising("KeyError", "'ferret'"), 12, 2s);
    ends(rank(0), 57.5, lost_peer(), 20);
    ends(rank(1), 57.6, {.signal = SIGTERM});
    ends({launcher, 1, launcher, "torchrun"}, 59.5, raising("ChildFailedError"));
    const Finding& found = death();
    EXPECT_EQ(found.form, "error");
    EXPECT_EQ(figure(found, "first_rank"), 2.0);
    EXPECT_EQ(fact_of<std::string>(found, "error"), "KeyError: 'ferret'");
    EXPECT_EQ(fact_of<std::string>(found, "followers"), "ranks 0-1");
    EXPECT_EQ(found.location.value().line, 12);
}

TEST_F(Ends, AKilledRankIsFirstThoughItsPeersNoticedBeforeWeDid) {
    begin();
    ends(rank(1), 58, lost_peer(), 30);
    ends(rank(0), 58.5, {.signal = SIGKILL});
    recording->add_stack(rank(0), {{.function = "clean_up", .file = "train.py", .line = 99}}, 58s, 58500ms);
    const Finding& found = death();
    EXPECT_EQ(found.form, "killed");
    EXPECT_EQ(figure(found, "first_rank"), 0.0);
    EXPECT_EQ(found.location.value().line, 20) << "and not that of an exit handler";
}

TEST_F(Ends, AWorkerIsFirstOnlyIfItsParentDiedOfIt) {
    begin();
    ends(worker(201), 20, raising("ValueError"), 5);
    ends(worker(202), 57.9, {.signal = SIGTERM});
    ends(worker(203), 57.9, {.signal = SIGKILL});
    ends(rank(0), 58, {.signal = SIGKILL});
    EXPECT_EQ(figure(death(), "first_pid"), 100.0);
    recording->ends.clear();
    ends(worker(203), 50, {.signal = SIGKILL});
    ends(rank(0), 58, raising("RuntimeError", "DataLoader worker (pid 203) is killed by signal: Killed."), 20);
    EXPECT_EQ(figure(death(), "first_pid"), 203.0);
}

TEST_F(Ends, AnEarlierCommandOfTheScriptIsNotBlamed) {
    begin();
    const SampledThread later{302, launcher, 302, "python"};
    ends({301, launcher, 301, "python"}, 57, raising("ImportError"), 3);
    recording->add_stack(later, at_line(7), 58s, 59s);
    ends(later, 59, raising("KeyError"), 7);
    ends({launcher, 1, launcher, "bash"}, 59.1, {.exit_code = 1});
    EXPECT_EQ(figure(death(), "first_pid"), 302.0);
}

TEST_F(Ends, ARankThatLeftEarlyIsNamed) {
    begin();
    ends(rank(1), 58, {.exit_code = 0});
    ends(rank(0), 58.1, lost_peer(), 20);
    EXPECT_EQ(death().form, "left");
    EXPECT_EQ(figure(the("job-died"), "first_rank"), 1.0);
}

TEST_F(Ends, AFailedRankCountsWhateverTheLauncherReturnsUnlessItWasRestarted) {
    begin();
    recording->facts.exit_code = 0;
    ends(rank(1), 10, raising("KeyError"), 12);
    EXPECT_EQ(death().form, "error");
    ends({301, launcher, 301, "python", 1}, 59, {.exit_code = 0});
    diagnose();
    EXPECT_THAT(found(), Not(Contains("job-died")));
}

TEST_F(Ends, AThousandFollowersTakeAFewWords) {
    begin();
    for (int number = 0; number < 1024; ++number) {
        ends(rank(number), number == 700 ? 57 : 58, number == 700 ? ProcessEnd{.signal = SIGSEGV} : lost_peer());
    }
    EXPECT_EQ(death().form, "crashed");
    EXPECT_EQ(fact_of<std::string>(the("job-died"), "followers"), "ranks 0-699, 701-1023");
    EXPECT_LT(wording::evidence(the("job-died")).size(), 300U);
}

TEST_F(Ends, AFullGpuGetsTheFixThatFitsItsFigures) {
    const auto fix_for = [&](const ProcessEnd& end) {
        recording->ends.clear();
        ends(rank(0), 59, end, 12);
        EXPECT_EQ(death().form, "failed-allocation");
        const Facts& facts = the("job-died").facts;
        std::vector<std::string> flags{"is_huge", "is_fragmented", "is_crowded", "was_growing"};
        std::erase_if(flags, [&](const std::string& flag) { return !facts.has(flag); });
        return join(flags, " ");
    };
    begin();
    EXPECT_EQ(fix_for(pytorch_oom(192, 70, 8, 2)), "is_huge");
    EXPECT_EQ(figure(the("job-died"), "excess_bytes"), 122 * gibibyte);
    EXPECT_EQ(fix_for(pytorch_oom(8, 1, 49, 30)), "is_fragmented");
    EXPECT_EQ(fix_for(pytorch_oom(2, 1, 78, 1)), "");
    begin([](Sample& sample, double) { add_stranger(sample.gpus[0], 0.0, 69); });
    EXPECT_EQ(fix_for(pytorch_oom(4, 1, 9, 1)), "is_crowded");
    EXPECT_EQ(figure(the("job-died"), "others_bytes"), 69 * gibibyte);
    begin([](Sample& sample, double seconds) { hold_memory(sample.gpus[0], 19 + seconds); });
    EXPECT_EQ(fix_for(pytorch_oom(2, 1, 78, 1)), "was_growing");
    EXPECT_THAT(wording::advice(the("job-died")), Not(HasSubstr("halve")));
}

TEST_F(Ends, ALibrarysCythonFrameIsNotTheLineToBlame) {
    begin();
    ends(rank(0), 59, raising("KeyError"));
    std::vector<Frame> frames = at_line(14);
    frames.push_back({.function = "malloc", .file = "cupy/cuda/memory.pyx", .line = 1560});
    recording->ends.back().stack = recording->stacks.stack(frames);
    EXPECT_EQ(death().location.value().line, 14);
}

TEST_F(Ends, AnotherErrorIsNotBlamedOnAFullGpu) {
    begin([](Sample& sample, double seconds) { hold_memory(sample.gpus[0], seconds > 30 ? 79 : 10); });
    ends(rank(0), 59, raising("KeyError"), 12);
    EXPECT_EQ(death().form, "error");
}

TEST(DeathsWithoutStacks, TellWhatTheReadingsAndTheTraceHold) {
    const auto death_of = [](const std::string& name) { return finding(corpus_report(name).diagnosis, "job-died"); };
    EXPECT_EQ(death_of("face_retrieval-traced").form, "emptied-cache");
    EXPECT_EQ(death_of("worker-killed-traced").form, "failed");
    EXPECT_THAT(pids_of(death_of("finetune-oom-at-once"), "first_to_go"), ElementsAre(1885)) << "and no loader worker";
    const Finding longer = death_of("finetune-oom-longer-sequences-traced");
    EXPECT_THAT(pids_of(longer, "first_to_go"), ElementsAre(2015));
    EXPECT_TRUE(longer.facts.has("of_inputs"));
}

TEST(FailedAllocation, IsReadFromEachFrameworksMessage) {
    const auto sizes = [](const std::string& message) {
        const auto failed = deaths::failed_allocation({.error_message = message});
        const auto text = [](Reading bytes) {
            return bytes.known() ? formatted("{:.0f}", bytes.value() / mebibyte) : "-";
        };
        return failed ? join(std::vector{failed->asked_bytes, failed->free_bytes, failed->total_bytes,
                                         failed->tensor_bytes, failed->cache_bytes, failed->limit_bytes},
                             " ", text)
                      : "none";
    };
    EXPECT_EQ(sizes("CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 8.00 GiB total capacity; 5.00 GiB already "
                    "allocated; 0 bytes free; 6.00 GiB reserved in total by PyTorch)"),
              "2048 0 8192 5120 1024 -");
    EXPECT_EQ(sizes("Out of memory allocating 2,097,152 bytes (allocated so far: 1,048,576 bytes, limit set to: "
                    "3,145,728 bytes)."),
              "2 - - 1 - 3");
    EXPECT_EQ(sizes("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 16.00GiB."), "16384 - - - - -");
    EXPECT_EQ(sizes("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1048576 bytes."), "1 - - - - -");
    EXPECT_EQ(sizes("OOM when allocating tensor with shape[32,1024,64,64] and type float on /device:GPU:0"),
              "512 - - - - -");
    EXPECT_EQ(sizes("OOM when allocating tensor with shape[32] and type float on /device:CPU:0"), "none");
    EXPECT_EQ(sizes(" is free CUDA error: out of memory"), "- - - - - -");
}

} // namespace
} // namespace gpuscope::test
