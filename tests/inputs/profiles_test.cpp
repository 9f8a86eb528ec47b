#include <random>

#include <zlib.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/profiles/event_sorter.hpp"
#include "stats/trace_summary.hpp"
#include "support/diagnoses.hpp"
#include "support/profile_files.hpp"

namespace gpuscope::test {
namespace {

using testing::DoubleNear;

class Profiles : public testing::Test {
protected:
    std::string file(const std::string& text, const std::string& name = "/trace.json") {
        sandbox.write(name, text);
        return sandbox.path(name);
    }
    Report read(const std::vector<std::string>& paths) {
        auto report = report_of_profile(sandbox, paths);
        EXPECT_TRUE(report) << report.error().message();
        return std::move(report).value();
    }
    Report read(const TorchTrace& trace) { return read(std::vector{file(trace.text())}); }
    std::string refusal(const std::vector<std::string>& paths) {
        const auto report = report_of_profile(sandbox, paths);
        return report ? "it was read" : report.error().message();
    }
    static const Ledger& ledger(const Report& report) { return report.diagnosis.assessment.ledger; }
    static TraceTotals totals(const Report& report, TraceKind kind) { return report.trace->figures.sum(kind).totals; }

    /// Five iterations, in which `step` computes a metric for 60 ms, and then launches a kernel.
    static TorchTrace with_stacks() {
        TorchTrace trace;
        trace.add("python_function", "train.py(10): <module>", 900, 500'100);
        trace.add("python_function", "torch/profiler/profiler.py(872): start", 901, 50);
        for (int i = 0; i < 5; ++i) {
            const double from = 1000 + (i * 100'000);
            trace.add("python_function", "train.py(4): step", from, 100'000);
            trace.add("python_function", "sklearn/metrics/_ranking.py(400): roc_auc_score", from + 1, 60'000);
            trace.add("python_function", formatted("<built-in method mm of Tensor object at {:#x}>", i), from + 60'900,
                      200);
            trace.kernel("kernel", from + 61'000, 39'000);
        }
        return trace;
    }
    static constexpr std::string_view script = "import torch\nTOKEN = 'hf_abcdefghijklmnopqrstuvwxyzABCDEFGH'\n\n"
                                               "def step(x, y):\n    y = y.numpy()\n    auc = roc_auc_score(y, y)\n"
                                               "    return x.mm(x)\n\nx = y = None\n"
                                               "with torch.profiler.profile(with_stack=True):\n"
                                               "    for i in range(5):\n        step(x, y)\n";

    Sandbox sandbox;
};

TEST_F(Profiles, GiveTheBudgetTheIterationAndTheCause) {
    const Report report = read(starved_trace());
    EXPECT_EQ(report.info.subject, Subject::profile);
    EXPECT_EQ(report.info.start.unix_time, 1'700'000'000s + 1ms);
    EXPECT_EQ(report.to - report.from, 500ms);
    EXPECT_THAT(ledger(report)[Use::working], DoubleNear(0.195, 1e-6));
    EXPECT_THAT(ledger(report)[Use::cpu_wait], DoubleNear(0.305, 1e-6));
    EXPECT_EQ(report.diagnosis.assessment.verdict, Verdict::host_cpu);
    EXPECT_THAT(report.diagnosis.assessment.iteration.value().seconds, DoubleNear(0.1, 1e-6));
    EXPECT_THAT(ids_of(report.diagnosis.findings), ElementsAre("no-loader-workers"));
    EXPECT_THAT(report.diagnosis.findings.front().cost_seconds.value(), DoubleNear(0.3, 0.002));
    EXPECT_EQ(report.gpus.at(0).device.name, "NVIDIA A100");
    EXPECT_THAT(report.usage.gpus.at(0).metrics["utilization_percent"].mean.value(), DoubleNear(39, 0.01));
}

TEST_F(Profiles, OfOtherVendorsAreKnownByTheirLaunches) {
    for (const auto& [vendor, category, launch] : {std::tuple(Vendor::amd, "cuda_runtime", "hipLaunchKernel"),
                                                   {Vendor::intel, "xpu_runtime", "urEnqueueKernelLaunch"}}) {
        TorchTrace trace = starved_trace();
        trace.document["deviceProperties"][0]["name"] = "";
        for (Json& event : trace.document["traceEvents"]) {
            if (event["cat"] == "cuda_runtime") {
                event.update({{"cat", category}, {"name", launch}});
            }
        }
        const Report report = read(trace);
        EXPECT_EQ(report.gpus.at(0).device.vendor, vendor);
        EXPECT_THAT(ids_of(report.diagnosis.findings), ElementsAre("no-loader-workers"));
        EXPECT_THAT(text_of(report), testing::Not(testing::ContainsRegex("cuda|CUDA|SMs")));
    }
}

TEST_F(Profiles, OfSomeMillisecondsGetACauseToo) {
    TorchTrace trace = starved_trace();
    for (Json& event : trace.document["traceEvents"]) {
        event["ts"] = event["ts"].get<double>() / 10;
        event["dur"] = event["dur"].get<double>() / 10;
    }
    EXPECT_THAT(ids_of(read(trace).diagnosis.findings), ElementsAre("no-loader-workers"));
}

TEST_F(Profiles, AreReadAlikeHoweverTheyWereSaved) {
    const TorchTrace plain = starved_trace();
    const std::string wanted = text_of(read(plain));
    TorchTrace shuffled = plain;
    std::shuffle(shuffled.document["traceEvents"].begin(), shuffled.document["traceEvents"].end(),
                 std::mt19937(std::random_device()()));
    TorchTrace early = plain;
    for (Json& event : early.document["traceEvents"]) {
        event["cat"] = event["cat"] == "kernel" ? "Kernel" : event["cat"] == "cuda_runtime" ? "Runtime" : "Operator";
        event["tid"] = event["cat"] == "Kernel" ? "stream 7" : "4242";
    }
    for (const std::string& text : {shuffled.text(), early.text(), "\uFEFF" + plain.document.dump(2) + "\r\n"}) {
        EXPECT_EQ(text_of(read({file(text)})), wanted);
    }
    gzFile packed = gzopen(sandbox.path("/trace.json").c_str(), "w");
    gzputs(packed, plain.text().c_str());
    gzclose(packed);
    EXPECT_EQ(text_of(read({sandbox.path("/trace.json")})), wanted);
    EXPECT_EQ(totals(read({file(plain.document["traceEvents"].dump())}), TraceKind::kernel).count, 5);
}

TEST_F(Profiles, CountOverlappingWorkOnceInTheBudgetAndInFullByName) {
    TorchTrace trace;
    trace.kernel("a", 1005, 20'000);
    trace.kernel("b", 11'005, 20'000);
    trace.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 21'005, 20'000);
    trace.copy("Memcpy HtoD (Pageable -> Device)", 36'005, 10'000, 4096);
    trace.copy("Memcpy DtoH (Device -> Pinned)", 50'005, 1000, 8);
    const TraceFigures figures = read(trace).trace->figures;
    EXPECT_THAT(figures.seconds("kernels"), DoubleNear(0.030, 1e-9));
    EXPECT_THAT(figures.seconds("collectives"), DoubleNear(0.010, 1e-9));
    EXPECT_THAT(figures.seconds("copies_in"), DoubleNear(0.005, 1e-9));
    EXPECT_THAT(figures.seconds("copies_out"), DoubleNear(0.001, 1e-9));
    EXPECT_THAT(figures.seconds("gaps"), DoubleNear(0.004005, 1e-9));
    EXPECT_THAT(figures.sum(TraceKind::kernel).totals.seconds, DoubleNear(0.040, 1e-9));
    EXPECT_EQ(figures.of(TraceKind::copy, "in_pageable").totals.amount, 4096);
    EXPECT_EQ(figures.of(TraceKind::copy, "out_pinned").totals.amount, 8);
}

TEST_F(Profiles, DoNotBlameASlowFirstIterationOnTheLoader) {
    TorchTrace trace;
    for (int i = 0; i < 6; ++i) {
        const double loader = i == 0 ? 240'000 : 200;
        const double from = i == 0 ? 1000 : 241'000 + (i * 50'000);
        trace.add("user_annotation", "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", from, loader);
        trace.kernel("kernel", from + loader + 10, 49'700);
    }
    const Report report = read(trace);
    EXPECT_THAT(report.diagnosis.findings, IsEmpty());
    EXPECT_EQ(report.diagnosis.assessment.confidence, Confidence::possible);
    EXPECT_THAT(ledger(report)[Category::workers], DoubleNear(0.241, 0.002));
}

TEST_F(Profiles, DoNotBlameWorkThatRunsBesideTheKernels) {
    TorchTrace trace;
    for (int i = 0; i < 5; ++i) {
        trace.kernel("kernel", 1000 + (i * 100'000), 99'900);
        trace.add("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
                  2000 + (i * 100'000), 90'000);
    }
    const Report report = read(trace);
    EXPECT_EQ(report.diagnosis.assessment.verdict, Verdict::gpu_busy);
    EXPECT_THAT(report.diagnosis.findings, IsEmpty());
}

TEST_F(Profiles, AreUnsureOfLaunchesThatTheProfilerItselfMayHaveSlowed) {
    const auto assessment = [&](int calls_each) {
        TorchTrace trace;
        for (int i = 0; i < 1500; ++i) {
            for (int call = 0; call < calls_each; ++call) {
                trace.add("cpu_op", "aten::view", 1003 + (i * 30) + call, 0.5);
            }
            trace.kernel("kernel", 1030 + (i * 30), 2);
        }
        return read(trace).diagnosis.assessment;
    };
    EXPECT_EQ(assessment(0).verdict, Verdict::launch);
    EXPECT_EQ(assessment(0).confidence, Confidence::likely);
    EXPECT_EQ(assessment(12).confidence, Confidence::possible);
}

TEST_F(Profiles, TimeAnIterationByTheGpuWhereTheCpuRunsAhead) {
    TorchTrace trace;
    for (int i = 0; i < 5; ++i) {
        trace.add("user_annotation", "ProfilerStep#" + std::to_string(i), 1000 + (i * 2000), 2000);
        trace.kernel("kernel", 1010 + (i * 50'000), 50'000);
        trace.document["traceEvents"][(3 * static_cast<std::size_t>(i)) + 1]["ts"] = 1005 + (i * 2000); // its launch
    }
    trace.add("user_annotation", "ProfilerStep#5", 11'000, 40); // The profiler stopped just after `step()`.
    const Iteration iteration = read(trace).diagnosis.assessment.iteration.value();
    EXPECT_EQ(iteration.count, 5);
    EXPECT_THAT(iteration.seconds, DoubleNear(0.05, 1e-5));
}

TEST_F(Profiles, DoNotBlameTheStartOfCudaOnTheOperationThatStartedIt) {
    TorchTrace trace;
    trace.add("cpu_op", "aten::rand", 1000, 900'000);
    trace.add("cuda_runtime", "cudaDeviceGetStreamPriorityRange", 2000, 890'000);
    trace.kernel("kernel", 900'000, 20'000);
    const Report report = read(trace);
    EXPECT_THAT(ledger(report)[Category::setup], DoubleNear(0.89, 1e-3));
    EXPECT_THAT(report.diagnosis.findings, IsEmpty());
}

TEST_F(Profiles, ShowLaunchesThatWaitForTheirKernels) {
    const auto cause = [&](double launch_length) {
        TorchTrace trace;
        for (int i = 0; i < 1000; ++i) {
            trace.kernel("kernel", 1000 + (i * 60), 10);
            trace.document["traceEvents"][2 * static_cast<std::size_t>(i)]["dur"] = launch_length;
        }
        return std::string(read(trace).diagnosis.findings.at(0).id);
    };
    EXPECT_EQ(cause(18), "launch-blocking");
    EXPECT_EQ(cause(7), "small-launches");
}

TEST_F(Profiles, DoNotTakeAWaitForAnotherGpuForLaunches) {
    TorchTrace trace;
    for (int i = 0; i < 10; ++i) {
        trace.device = i % 2;
        trace.kernel("kernel", 1000 + (i * 50'020), 50'000);
    }
    const Report report = read(trace);
    EXPECT_EQ(report.diagnosis.assessment.verdict, Verdict::peer_wait);
    EXPECT_THAT(ids_of(report.diagnosis.findings), ElementsAre("imbalance"));
}

TEST_F(Profiles, AreUnsureOfCollectivesWhileARankIsMissing) {
    TorchTrace trace;
    trace.document["distributedInfo"] = {{"rank", 0}, {"world_size", 2}};
    trace.kernel("kernel", 1000, 100'000);
    trace.kernel("ncclKernel_AllReduce_RING_LL_Sum_float", 101'000, 400'000);
    const Assessment assessment = read(trace).diagnosis.assessment;
    EXPECT_EQ(assessment.verdict, Verdict::communication);
    EXPECT_EQ(assessment.confidence, Confidence::possible);
}

TEST_F(Profiles, NameTheFunctionAndWithItsSourceTheLine) {
    const auto place = [&] { return finding(read(with_stacks()).diagnosis, "metric-on-cpu").location.value(); };
    EXPECT_EQ(place(), (Frame{.function = "step", .file = "train.py", .line = 4}));
    file(std::string(script), "/train.py");
    EXPECT_EQ(place().line, 6);
    EXPECT_EQ(place().code, "auc = roc_auc_score(y, y)");
    EXPECT_THAT(read(with_stacks()).profile->table->sources.at("train.py"), Not(HasSubstr("hf_abc")));
    file("\n" + std::string(script), "/train.py"); // It was edited since.
    EXPECT_EQ(place().code, "");
}

TEST_F(Profiles, PutAnOperatorInALoopOnlyIfItRanThatOften) {
    file("def step(x, w):\n    y = x * 2\n    for row in y:\n        z = row @ w\n", "/train.py");
    const auto line = [&](int operations) {
        TorchTrace trace;
        trace.add("python_function", "train.py(1): step", 1000, 100'000);
        for (int i = 0; i < operations; ++i) {
            trace.add("cpu_op", "aten::matmul", 1010 + (i * 1000), 900);
            trace.kernel("kernel", 1100 + (i * 1000), 990);
        }
        return read(trace).profile->call_sites.at(0).place.line;
    };
    EXPECT_EQ(line(90), 4);
    EXPECT_EQ(line(2), 1);
}

TEST_F(Profiles, CannotNameASourceFileOutsideTheirFolders) {
    file(std::string(script), "/train.py");
    for (const std::string& name : {std::string("../train.py"), sandbox.path("/train.py")}) {
        TorchTrace trace = with_stacks();
        for (Json& event : trace.document["traceEvents"]) {
            const std::string text = event["name"];
            event["name"] = text.starts_with("train.py") ? name + text.substr(8) : text;
        }
        EXPECT_THAT(read({file(trace.text(), "/a/trace.json")}).profile->table->sources, IsEmpty());
    }
}

TEST_F(Profiles, OfRanksShowTheStraggler) {
    for (int rank = 0; rank < 3; ++rank) {
        TorchTrace trace; // All have the same PID, and call their GPU 0, as in containers.
        trace.document["distributedInfo"] = {{"rank", rank}, {"world_size", 3}};
        for (int i = 0; i < 5; ++i) {
            const double from = 1000 + (i * 100'000) + (rank * rank * 300'000); // Their clocks differ.
            const double work = rank == 1 ? 90'000 : 40'000;
            trace.kernel("kernel", from, work);
            trace.kernel("ncclKernel_AllReduce_RING_LL_Sum_float", from + work, 100'000 - work);
        }
        file(trace.text(), formatted("/ranks/{}.pt.trace.json", rank));
    }
    file("notes", "/ranks/README");
    ASSERT_TRUE(profiles::is_profile(sandbox.path("/ranks")));
    const Report report = read({sandbox.path("/ranks")});
    EXPECT_THAT(to_seconds(report.to - report.from), DoubleNear(0.5, 1e-4));
    EXPECT_THAT(transformed(report.gpus, [](const ReportedGpu& gpu) { return gpu.device.ranks; }),
                ElementsAre(ElementsAre(0), ElementsAre(1), ElementsAre(2)));
    EXPECT_THAT(gpus_of(finding(report.diagnosis, "imbalance"), "straggler"), ElementsAre(1));
}

TEST_F(Profiles, OfOneProcessFollowEachOther) {
    TorchTrace later = starved_trace();
    later.document["baseTimeNanoseconds"] = 1'700'000'600'000'000'000;
    const std::string first = file(starved_trace().text(), "/1.json");
    const Report report = read({file(later.text(), "/0.json"), first});
    EXPECT_EQ(report.to - report.from, 1s);
    EXPECT_EQ(report.gpus.size(), 1);
    EXPECT_EQ(report.diagnosis.assessment.iteration.value().count, 10);
    EXPECT_THAT(refusal({first, file(starved_trace().text())}), HasSubstr("same process at the same time"));
}

TEST_F(Profiles, LeaveOutIterationsAfterTheGpuWasNoLongerRecorded) {
    TorchTrace trace = starved_trace();
    trace.add("user_annotation", "ProfilerStep#5", 501'001, 100'000);
    trace.add("user_annotation", "ProfilerStep#6", 601'001, 100'000);
    trace.add("kernel", "untimed", 0, 0);
    const Report report = read(trace);
    EXPECT_EQ(report.to - report.from, 500ms);
    EXPECT_THAT(report.info.notes, ElementsAre(HasSubstr("buffers"), HasSubstr("1 kernel or copy")));
}

TEST_F(Profiles, ThatCannotBeReadRightAreRefused) {
    const std::string whole = starved_trace().text();
    EXPECT_THAT(refusal({file(whole.substr(0, whole.size() / 2))}), HasSubstr("stops before its end"));
    EXPECT_THAT(refusal({file(whole + whole)}), HasSubstr("not valid JSON"));
    EXPECT_THAT(refusal({file(R"({"traceEvents": )" + std::string(100, '['))}), HasSubstr("not valid JSON"));
    EXPECT_THAT(refusal({file(TorchTrace().text())}), HasSubstr("ProfilerActivity.CUDA"));
    EXPECT_THAT(refusal({file("x", "/my run.nsys-rep")}),
                HasSubstr("nsys export --type sqlite --output '" + sandbox.path("/my run.sqlite'")));
    TorchTrace merged = starved_trace();
    merged.pid = 4243;
    merged.kernel("kernel", 2000, 10);
    EXPECT_THAT(refusal({file(merged.text())}), HasSubstr("several processes"));
    TorchTrace endless = starved_trace();
    endless.kernel("kernel", 1e15, 10);
    EXPECT_THAT(refusal({file(endless.text())}), HasSubstr("seven days"));
    TorchTrace crowded;
    for (crowded.device = 0; crowded.device <= 256; ++crowded.device) {
        crowded.kernel("kernel", 2000, 10);
    }
    EXPECT_THAT(refusal({file(crowded.text())}), HasSubstr("more than 256 GPUs"));
    EXPECT_FALSE(profiles::is_profile(file(R"({"gpus": [{"pid": 1}]})")));
}

TEST_F(Profiles, OfNsightSystemsHaveEachProcessOnItsOwnGpu) {
    const store::Database database = nsight_export(sandbox, "/run.sqlite");
    database.execute(R"(
        INSERT INTO StringIds VALUES (1, 'solve(float *)'), (2, 'cudaLaunchKernel_v7000'), (3, 'cudaMalloc_v3020');
        INSERT INTO TARGET_INFO_GPU VALUES (2, 'H100', 132, 9, 0, 8e10), (3, 'H100', 132, 9, 0, 8e10);
        INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (2, 0, 10), (3, 0, 11);
        INSERT INTO MPI_RANKS VALUES (10 << 24, 0), (11 << 24, 1);
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1e8, 9e8, (10 << 24) + 10, 9, 3), (0.999e9, 0.9991e9, (10 << 24) + 10, 1, 2);
        INSERT INTO NVTX_EVENTS VALUES (0.95e9, 1.1e9, 59, 'solver 1', (10 << 24) + 10, NULL, 0),
            (0, NULL, 75, 'NCCL', 10 << 24, NULL, 1), (1e9, 1.1e9, 59, 'ncclAllReduce', (10 << 24) + 10, NULL, 1);
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1e9, 1.04e9, 0, 1, 10 << 24, 1, 33, 2, 1);
        INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (1e9, 1.1e9, 0, 1, 11 << 24);
        INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (1.05e9, 1.1e9, 0, 2, 10 << 24, 1000, 2, 2, 0);)");
    ASSERT_TRUE(profiles::is_profile(sandbox.path("/run.sqlite")));
    const Report report = read({sandbox.path("/run.sqlite")});
    EXPECT_EQ(report.to - report.from, 100ms);
    EXPECT_THAT(transformed(report.gpus,
                            [](const ReportedGpu& gpu) { return std::pair(gpu.device.index, gpu.device.ranks.at(0)); }),
                ElementsAre(std::pair(2, 0), std::pair(3, 1)));
    const TraceFigures& figures = report.trace->figures;
    EXPECT_THAT(figures.of(TraceKind::kernel, "solve(float *)").fill().value(), DoubleNear(0.5, 1e-6));
    EXPECT_THAT(figures.of(TraceKind::kernel, "CUDA graph").totals.seconds, DoubleNear(0.1, 1e-9));
    EXPECT_THAT(figures.of(TraceKind::copy, "out_pageable").totals.seconds, DoubleNear(0.05, 1e-9));
    EXPECT_EQ(totals(report, TraceKind::setup).count, 0);
    EXPECT_THAT(transformed(report.steps, &StepReport::name), ElementsAre("solver"));

    const std::string bytes = read_file(sandbox.path("/run.sqlite")).value();
    EXPECT_THAT(refusal({file(bytes.substr(0, bytes.size() / 2), "/cut.sqlite")}), HasSubstr("export it again"));
}

TEST(EventSorter, MergesItsRunsWithEachCallerFirst) {
    auto sorter = profiles::EventSorter::create(5000).value();
    constexpr int count = 12'007; // a prime, so each start comes once
    for (const int length : {1, 2}) {
        for (profiles::Nanos i = 0; i < count; ++i) {
            sorter.add({.start = i * 31 % count, .end = (i * 31 % count) + length});
        }
    }
    const auto runs = sorter.take_runs().value();
    EXPECT_EQ(runs.size(), 5);
    int seen = 0;
    int in_order = 0;
    ASSERT_TRUE(sorter.read(runs, [&](const profiles::Event& event) {
        in_order += event.start == seen / 2 && event.end - event.start == 2 - (seen % 2) ? 1 : 0;
        ++seen;
    }));
    EXPECT_EQ(seen, 2 * count);
    EXPECT_EQ(in_order, seen);
}

} // namespace
} // namespace gpuscope::test
