#include "base/text.hpp"
#include "model/trace.hpp"
#include "store/database.hpp"
#include "store/reader.hpp"
#include "system/recording.hpp"

// The library of src/injected, in a job on the fake CUPTI. tests/fake_driver/traced_job.cpp has the commands.

namespace gpuscope::test {
namespace {

using testing::DoubleNear;

class Trace : public Recorded {
protected:
    Trace() {
        environment["VIRTUAL_ENV"] = FAKE_DRIVER_FOLDER "/tracing/venv";
        for (const char* name : {"GPUSCOPE_CUPTI", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"}) {
            environment[name] = std::nullopt;
        }
    }

    [[nodiscard]] Words job(const Words& options, const Words& commands) const {
        Words words{"run", "-q", "--force", "-o", file};
        words.insert(words.end(), options.begin(), options.end());
        words.emplace_back(FAKE_DRIVER_FOLDER "/traced_job");
        words.insert(words.end(), commands.begin(), commands.end());
        return words;
    }
    Child::Ending trace(const Words& commands, const Words& options = {"--trace"}, int status = 0) {
        const Child::Ending ending = run(job(options, commands));
        EXPECT_EQ(ending.status, status) << ending.err;
        load(file);
        return ending;
    }
    void load(const std::string& path) {
        recording = std::move(store::open_recording(path).value());
        sums.clear();
        EXPECT_TRUE(recording->read_trace([&](const TraceSum& sum) { sums.push_back(sum); }));
    }
    /// `gpu` is the last digit of its UUID.
    [[nodiscard]] TraceTotals total(TraceKind kind, std::string_view name, std::string_view step = "",
                                    std::string_view gpu = "") const {
        TraceTotals totals;
        for (const TraceSum& sum : sums) {
            if (sum.kind == kind && (name.empty() || sum.name == name) && sum.lane.gpu_uuid.ends_with(gpu) &&
                (step.empty() || std::ranges::count(sum.steps, step) > 0)) {
                totals.add(kind, sum.totals);
            }
        }
        return totals;
    }
    [[nodiscard]] double budget(std::string_view name, std::string_view step = "", std::string_view gpu = "") const {
        return total(TraceKind::budget, name, step, gpu).seconds;
    }
    [[nodiscard]] Words step_names() const {
        Words names;
        for (const Steps::Occurrence& step : recording->steps().occurrences) {
            names.push_back(std::string(static_cast<std::size_t>(step.depth), ' ') +
                            recording->steps().names[step.name]);
        }
        return names;
    }
    [[nodiscard]] std::string notes() const { return join(recording->info().notes, "\n"); }
    /// A command that waits until the file has that text. The brackets keep it from finding itself there.
    [[nodiscard]] std::string until_recorded(std::string_view text) const {
        return formatted("shell until grep -qs '[{}]{}' {}; do sleep 0.05; done", text.front(), text.substr(1), file);
    }

    static constexpr double exact = 1e-4;
    std::unique_ptr<Recording> recording;
    std::vector<TraceSum> sums;
};

TEST_F(Trace, OverlappingWorkCountsOnceAndEachGpuHasItsOwn) {
    trace({"init", "retain 30", "context", "retain 0", "sleep 5", "base", "wait 200",
           "kernel _ZN2my4gemmIfEEvPT_ 0 33 0 60", "kernel _ZN2my4gemmIfEEvPT_ 0 264 40 100",
           "kernel ncclDevKernel_AllReduce 0 4 90 120", "copy 1 1 3 1000 110 150", "copy 2 3 2 3000 140 160",
           "kernel other 1 1 0 10"});
    EXPECT_EQ(recording->info().injected, "--trace");
    EXPECT_NEAR(budget("kernels", "", "0"), 0.1, exact);
    EXPECT_NEAR(budget("collectives"), 0.02, exact);
    EXPECT_NEAR(budget("copies_in"), 0.03, exact);
    EXPECT_NEAR(budget("copies_out"), 0.01, exact);
    EXPECT_NEAR(budget("setup", "", "0"), 0.03, exact);
    EXPECT_NEAR(budget("kernels", "", "1"), 0.01, exact);
    EXPECT_NEAR(budget("", "", "0"), budget("", "", "1"), exact);
    EXPECT_GT(budget("gaps", "", "1"), 0.19);
    const TraceTotals gemm = total(TraceKind::kernel, "void my::gemm<float>(float*)");
    EXPECT_EQ(gemm.count, 2);
    EXPECT_EQ(gemm.amount, 297);
    EXPECT_NEAR(gemm.seconds, 0.12, exact);
    EXPECT_NEAR(gemm.filled_seconds, 0.075, exact);
    EXPECT_THAT(gemm.durations.median_seconds().value(), DoubleNear(0.06, 0.003));
    EXPECT_EQ(total(TraceKind::copy, "in_pageable").amount, 1000);
    EXPECT_EQ(total(TraceKind::copy, "out_pinned").amount, 3000);
    EXPECT_NEAR(total(TraceKind::blocked, "").seconds, 0.2, exact);
    EXPECT_EQ(total(TraceKind::setup, "context").count, 1);
    EXPECT_EQ(total(TraceKind::dropped, "").count, 0);

    const std::size_t count = sums.size();
    EXPECT_EQ(run({"import", file, "-o", file + ".copy"}).status, 0);
    load(file + ".copy");
    EXPECT_EQ(sums.size(), count);
}

TEST_F(Trace, W1_AGpuThatRanItsKernelIsTheJobsThoughTheDriverListsNoProcess) {
    play(R"({"gpus": [{"uuid": "GPU-00000000-0000-0000-0000-000000000000"}, {}]})");
    trace({"init", "context", "base", "wait 50", "kernel gemm 0 264 0 40"});
    EXPECT_EQ(report()["gpus"][0]["used_by_job"], true);
    EXPECT_EQ(report()["gpus"][1]["used_by_job"], false);
}

TEST_F(Trace, RecordsThatComeRoundsLateGoToTheirOwnSteps) {
    trace({"init", "hold 1", "shell gpuscope mark first", "push inner", "base", "sleep 40", "kernel a 0 1 10 30", "pop",
           "shell gpuscope mark second", "base", "sleep 700", "kernel b 0 1 5 605", "shell gpuscope mark third",
           "hold 0", "sleep 300"});
    EXPECT_NEAR(budget("kernels", "first"), 0.02, exact);
    EXPECT_NEAR(budget("kernels", "inner"), 0.02, exact);
    EXPECT_NEAR(budget("kernels", "second"), 0.6, exact);
    EXPECT_NEAR(budget("kernels", "third"), 0, exact);
    EXPECT_EQ(total(TraceKind::kernel, "b", "second").count, 1);
    EXPECT_NEAR(budget("", "second"), steps_of(report())["second"]["duration_seconds"].get<double>(), 0.002);
}

TEST_F(Trace, W3_PeaksOfEachKindAndMigration) {
    trace({"init", until_recorded("gpuscope_version"), "sleep 300", "allocate 3 1 100", "allocate 3 2 5000",
           "free 3 2 5000", "free 3 9 70", "allocate 2 3 40", "allocate 5 4 8000000", "push later", "sleep 20", "base",
           "sleep 30", "migrate 1 4096 0 1 0 10", "migrate 2 8192 1 0 10 15", "migrate 4 3 1 0 0 5",
           "migrate 3 123456 0 0 1 0", "pop"});
    EXPECT_EQ(total(TraceKind::memory, "device").amount, 5100);
    EXPECT_EQ(total(TraceKind::memory, "device", "later").amount, 100);
    EXPECT_EQ(total(TraceKind::memory, "pinned").amount, 40);
    EXPECT_EQ(total(TraceKind::memory, "managed").amount, 8000000);
    EXPECT_EQ(total(TraceKind::migration, "in", "", "1").amount, 4096);
    EXPECT_EQ(total(TraceKind::migration, "out", "", "1").amount, 8192);
    EXPECT_EQ(total(TraceKind::migration, "gpu_faults").count, 3);
    EXPECT_EQ(total(TraceKind::migration, "cpu_faults").count, 1);
    EXPECT_NEAR(budget("copies_in"), 0.01, exact);
}

/// By CUPTI's version number. The fake aborts the job in each call that the release is known to hang or crash in.
class TraceRelease : public Trace, public testing::WithParamInterface<int> {
protected:
    TraceRelease() { environment["FAKE_CUPTI_VERSION"] = std::to_string(GetParam()); }

    static constexpr int cuda_12_9 = 27;
    static constexpr int cuda_13_0 = 130000;
};

INSTANTIATE_TEST_SUITE_P(Cupti, TraceRelease, testing::Values(22, 27, 130000, 130001),
                         testing::PrintToStringParamName());

TEST_P(TraceRelease, EveryKernelOfAFloodFromSeveralThreadsIsCounted) {
    trace({"init", "flood 3 1200"});
    EXPECT_EQ(total(TraceKind::kernel, "tiny").count, 3 * 1200 * 20);
    EXPECT_EQ(total(TraceKind::dropped, "").count, 0);
    EXPECT_NEAR(budget("untraced"), 0, exact);
    EXPECT_EQ(report()["trace"]["kernels"][0]["basis"], "exact");
}

TEST_P(TraceRelease, TheRuntimesWaitsAndAllocationsAreTimed) {
    trace({"init", "first-call", "runtime-calls", "sleep 600", "runtime-calls"}, {"--trace=full"});
    EXPECT_EQ(total(TraceKind::setup, "context").count, 1);
    EXPECT_NEAR(total(TraceKind::setup, "context").seconds, 0.03, exact);
    EXPECT_EQ(total(TraceKind::blocked, "").count, 2);
    EXPECT_NEAR(total(TraceKind::blocked, "").seconds, 0.04, exact);
    EXPECT_EQ(total(TraceKind::setup, "allocation").count, 2);
    EXPECT_NEAR(total(TraceKind::setup, "allocation").seconds, 0.02, exact);
    EXPECT_NEAR(total(TraceKind::setup, "free").seconds, 0.01, exact);
}

TEST_P(TraceRelease, LaunchesThatCuptiLosesSilentlyAreCounted) {
    trace({"init", "flood 1 1", "capture 9", "fail 4", "push early", "lose 5", "sleep 1", "pop", "sleep 1600", "lose 6",
           "capture 3"});
    EXPECT_EQ(total(TraceKind::kernel, "").count, 20);
    EXPECT_EQ(total(TraceKind::dropped, "").count, 11);
    EXPECT_EQ(total(TraceKind::dropped, "launched, but never reported by CUPTI", "early").count, 5);
    EXPECT_EQ(report()["trace"]["kernels"][0]["basis"], "lower_bound");
}

TEST_P(TraceRelease, ALongKernelDelaysRecordsButLosesNone) {
    trace({"init", "hold 1", "flood 2 20", "sleep 1600", "hold 0"});
    EXPECT_EQ(total(TraceKind::kernel, "tiny").count, 800);
    EXPECT_EQ(total(TraceKind::dropped, "").count, 0);
    EXPECT_NEAR(budget("untraced"), 0, exact);
}

TEST_P(TraceRelease, WhatARunningKernelHoldsAtTheEndIsRecordedOrReportedAsLost) {
    trace({"init", "flood 1 1", until_recorded("kernels"), "hold 1", "flood 1 1"});
    if (GetParam() > cuda_13_0) {
        EXPECT_EQ(total(TraceKind::kernel, "tiny").count, 40);
    } else {
        EXPECT_GT(total(TraceKind::dropped, "").count, 0);
        EXPECT_GT(budget("untraced"), 0.4);
    }
}

TEST_P(TraceRelease, AnEndlessKernelCannotUseUpTheMemory) {
    const bool can_only_deny = GetParam() >= cuda_12_9 && GetParam() <= cuda_13_0;
    EXPECT_EQ(trace({"init", "hold 1", "overflow", "hold 0"}).out, can_only_deny ? "denied a buffer\n" : "flushed\n");
    EXPECT_EQ(total(TraceKind::dropped, "CUPTI's buffers were full").count > 0, can_only_deny);
}

TEST_P(TraceRelease, UnderMpsOnlyAReleaseThatCannotHangThereTraces) {
    environment["CUDA_MPS_PIPE_DIRECTORY"] = std::filesystem::path(file).parent_path().string();
    trace({"shell touch $CUDA_MPS_PIPE_DIRECTORY/control", "init", "flood 1 1"});
    EXPECT_EQ(total(TraceKind::kernel, "").count, GetParam() >= cuda_13_0 ? 20 : 0);
    EXPECT_EQ(contains(notes(), "under MPS"), GetParam() < cuda_13_0);
}

TEST_P(TraceRelease, AJobGoesOnWhenNobodyListens) {
    EXPECT_EQ(trace({"init", "shell rm $GPUSCOPE_TRACE_SUMS", "flood 1 1200", "shell echo on"}).out, "on\n");
}

TEST_P(TraceRelease, AProfilerThatStartsLaterIsNoticed) {
    trace({"init", "profiler", until_recorded("Another profiler"), "flood 1 1"});
    EXPECT_EQ(total(TraceKind::kernel, "").count, 0);
}

TEST_F(Trace, LostRecordsAreCounted) {
    trace({"init", "kernel untimed 0 1 0 0", "drop 7", "base", "kernel backwards 0 1 2 1",
           "kernel future 0 1 0 99999999", "kernel far 900 1 0 0", "spoil"});
    EXPECT_EQ(total(TraceKind::dropped, "not timed").count, 1);
    EXPECT_EQ(total(TraceKind::dropped, "unreadable, with the rest of its buffer").count, 1);
    EXPECT_EQ(total(TraceKind::dropped, "CUPTI's buffers were full").count, 7);
    EXPECT_EQ(total(TraceKind::dropped, "implausible").count, 3);
    EXPECT_EQ(total(TraceKind::kernel, "").count, 0);
}

TEST_F(Trace, SurvivesForkExecClosedDescriptorsAndAnAbruptExit) {
    trace({"push parent", "fork", "init", "close-all", "push child", "base", "sleep 20", "kernel a 0 1 0 10",
           until_recorded("kernels"), "exec", "init", "base", "sleep 20", "kernel b 1 1 0 10", "copy 2 3 2 8 10 15",
           until_recorded("copies_out"), "_exit 0"});
    EXPECT_THAT(step_names(), ElementsAre("parent", "child"));
    EXPECT_EQ(total(TraceKind::kernel, "a", "child").count, 1);
    EXPECT_EQ(total(TraceKind::kernel, "b").count, 1);
    EXPECT_EQ(total(TraceKind::dropped, "").count, 2);
}

TEST_F(Trace, ManyProcessesKeepApart) {
    const auto ending =
        run(running("for i in 1 2 3 4 5 6 7 8; do " FAKE_DRIVER_FOLDER "/traced_job init base 'sleep 20' "
                    "\"kernel k$i 0 1 0 $i\" & done; wait",
                    {"--trace"}));
    ASSERT_EQ(ending.status, 0);
    load(file);
    std::set<int> pids;
    for (const TraceSum& sum : sums) {
        pids.insert(sum.lane.pid);
    }
    EXPECT_EQ(pids.size(), 8);
    EXPECT_NEAR(total(TraceKind::kernel, "k7").seconds, 0.007, exact);
    EXPECT_NEAR(budget("kernels"), 0.036, exact);
}

TEST_F(Trace, AJobOutlivesItsRecorderAndIsThenLeftAlone) {
    const std::string kill_recorder =
        "shell for p in $(cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/task/*/children); do grep "
        "-q record /proc/$p/comm && kill -9 $p; done";
    const Child::Ending ending =
        run(job({"--trace"}, {"init", until_recorded("gpuscope_version"), kill_recorder, "sleep 400",
                              "shell rm $GPUSCOPE_TRACE_SUMS", "until-untraced", "shell echo on"}));
    EXPECT_EQ(ending.status, 0);
    EXPECT_EQ(ending.out, "on\n");
    EXPECT_THAT(ending.err, HasSubstr("The recorder crashed or was killed"));
}

TEST_F(Trace, YieldsToAnotherProfiler) {
    for (const Words& start : {Words{"profiler", "init"}, Words{"init", "profiler"}}) {
        Words commands = start;
        commands.insert(commands.end(), {until_recorded("Another profiler"), "base", "kernel a 0 1 0 0", "profiled"});
        sandbox.remove("/job.gpuscope");
        EXPECT_EQ(trace(commands).out, "it has records\n");
        EXPECT_EQ(total(TraceKind::kernel, "").count, 0);
    }
}

TEST_F(Trace, SaysWhyItOnlyPolls) {
    environment["GPUSCOPE_CUPTI"] = "/nowhere/libcupti.so";
    EXPECT_THAT(trace({"init", "push a", "pop"}).err, HasSubstr("/nowhere/libcupti.so cannot be loaded"));
    EXPECT_THAT(step_names(), ElementsAre("a"));
    environment["GPUSCOPE_CUPTI"] = std::nullopt;
    environment["FAKE_CUPTI_REFUSES"] = "1";
    trace({"init"});
    EXPECT_THAT(notes(), HasSubstr("CUPTI refused: CUPTI_ERROR_NOT_SUPPORTED"));
    trace({});
    EXPECT_THAT(notes(), HasSubstr("no process of the job started CUDA"));
    EXPECT_THAT(run(job({"--trace=some"}, {})).err, HasSubstr("Give --trace or --trace=full"));
}

TEST_F(Trace, LoadsNothingUnaskedAndDisplacesNoTool) {
    const std::string show = "shell env | grep INJECTION64 | sort";
    EXPECT_EQ(trace({show}, {}).out, "");
    EXPECT_THAT(trace({show}, {"--nvtx"}).out, AllOf(HasSubstr("NVTX_"), Not(HasSubstr("CUDA_"))));
    environment["CUDA_INJECTION64_PATH"] = "/theirs.so";
    environment["NVTX_INJECTION64_PATH"] = "/too.so";
    EXPECT_EQ(trace({show}).out, "CUDA_INJECTION64_PATH=/theirs.so\nNVTX_INJECTION64_PATH=/too.so\n");
    EXPECT_THAT(notes(), AllOf(HasSubstr("another tool, /theirs.so"), HasSubstr("another tool, /too.so")));
}

TEST_F(Trace, RangesBecomeStepsAndFloodsOfThemAreSummed) {
    trace({"pop", "push outer", "push in\tner", "pop", "pop", "wide", "domain NCCL ncclAllReduce",
           "domain mine registered", "ranges 300000", "push never ended"},
          {"--nvtx"});
    Words names = step_names();
    const auto as_steps = static_cast<double>(std::erase(names, "aten::add"));
    EXPECT_THAT(names, ElementsAre("outer", " in\tner", "größe 😀", "registered", "never ended"));
    EXPECT_LT(as_steps, 1200);
    EXPECT_EQ(as_steps + total(TraceKind::range, "aten::add").count, 300000);
    EXPECT_EQ(json({"report", file})["steps"][4]["iteration"]["count"], 300000);
    EXPECT_LT(std::filesystem::file_size(file), 500'000);
}

TEST_F(Trace, SecretsInRangesAreMaskedAlsoInEarlyRecordings) {
    const std::string shown = "fetch https://***@db/x";
    trace({"init", "push fetch https://bob:hush-hush@db/x", "base", "sleep 400", "kernel a 0 1 0 1", "pop"});
    EXPECT_THAT(step_names(), ElementsAre(shown));
    EXPECT_EQ(total(TraceKind::kernel, "a", shown).count, 1);
    EXPECT_THAT(read_file(file, SIZE_MAX).value(), Not(HasSubstr("hush-hush")));

    store::Database(file, store::Database::Access::write, 0s)
        .execute("UPDATE trace_texts SET value = replace(value, '***', 'bob:hush-hush')");
    load(file);
    EXPECT_EQ(total(TraceKind::kernel, "a", shown).count, 1);
}

TEST_F(Trace, BlockingSyncSetsTheFlagsAndKeepsTheOthers) {
    EXPECT_EQ(trace({"init", "flags"}).out, "8 2\n");
    EXPECT_EQ(trace({"init", "flags"}, {"--blocking-sync"}).out, "12 3\n");
    EXPECT_THAT(sums, IsEmpty());
    EXPECT_EQ(trace({"init", "set-flags 9"}, {"--blocking-sync"}).out, "12\n");
    EXPECT_EQ(trace({"init", "flags", "base", "sleep 400", "kernel a 0 1 0 1"}, {"--blocking-sync", "--trace"}).out,
              "12 3\n");
    EXPECT_EQ(total(TraceKind::kernel, "a").count, 1);
    EXPECT_EQ(trace({"profiler", "init", "flags"}, {"--blocking-sync"}).out, "8 2\n");
    EXPECT_THAT(notes(), HasSubstr("only one tool can use it"));
}

TEST_F(Trace, TheLibraryShowsOnlyItsEntryPoints) {
    const std::string listing =
        Child({.command = {OBJDUMP_PROGRAM, "-pT", DIST_FOLDER "/lib/gpuscope/libgpuscope-injected.so"}})
            .finish(60s)
            .value()
            .out;
    Words exported;
    for (const std::string_view line : split(listing, '\n')) {
        if (contains(line, " .text\t") || contains(line, " .bss\t") || contains(line, " .data")) {
            exported.emplace_back(line.substr(line.rfind(' ') + 1));
        }
    }
    EXPECT_THAT(exported,
                testing::UnorderedElementsAre("InitializeInjection", "InitializeInjectionNvtx2", "gpuscope_end_trace"));
    EXPECT_THAT(listing, AllOf(Not(HasSubstr("libstdc++")), Not(HasSubstr("RPATH")), Not(HasSubstr("RUNPATH"))));
}

} // namespace
} // namespace gpuscope::test
