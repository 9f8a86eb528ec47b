#include <nlohmann/json.hpp>

#include "present/document/run_summary.hpp"
#include "present/export/export.hpp"
#include "present/html/report_html.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/trace_words.hpp"
#include "support/sandbox.hpp"
#include "support/traced.hpp"

namespace gpuscope::test {
namespace {

using enum TraceKind;
using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class TraceSums : public testing::Test {
protected:
    const TraceSummary& summarise(Instant from = Instant(), Instant to = never) {
        report = make_report(traced, from, to).value();
        return *report.trace;
    }
    [[nodiscard]] const TraceFigures& in_step(std::string_view name) const {
        return step_named(report, name).trace->figures;
    }
    static std::string written(const std::function<Result<void>(exports::Output&)>& write) {
        std::string all;
        exports::Output output([&](std::string_view piece) -> Result<void> {
            all += piece;
            return {};
        });
        EXPECT_TRUE(write(output));
        return all;
    }
    /// One second in ten was traced, and half of it went to a kernel.
    void add_windows(const std::string& name, double seconds) {
        traced.next.sampled = true;
        traced.launch(name, 100 * seconds, seconds / 20);
        traced.spend({{"gaps", seconds / 20}});
        traced.next.sampled = false;
        traced.spend({{"untraced", 0.9 * seconds}});
    }
    void add_some_of_all() {
        polled.add_step("train", 0s, 40s);
        polled.add_step("epoch", 0s, 40s, 1);
        traced.during(0s, 40s, {"epoch", "train"});
        traced.launch("void at::native::(anonymous namespace)::add<c10::Half, 4>(float*, (anonymous namespace)::P)",
                      2e6, 3, 25);
        traced.launch("gemm", 1000, 20);
        traced.spend({{"collectives", 4}, {"copies_in", 2}, {"setup", 1}, {"gaps", 10}});
        traced.add(collective, "ncclDevKernel_AllReduce(int)", {50, 4, 800, 0.64});
        traced.add(copy, "in_pinned", {10, 2, 80 * gibibyte});
        traced.add(blocked, "", {1234, 18});
        traced.add(memory, "device", {.amount = 3 * gibibyte});
        traced.add(memory, "pinned", {.amount = gibibyte});
        traced.add(migration, "in", {7, 0.5, gibibyte});
        traced.add(migration, "gpu_faults", {99});
        traced.add(setup, "context", {1, 0.4});
        traced.add(range, "forward", {5e6, 12});
        traced.add(dropped, "buffers were full", {17});
    }

    MemoryRecording polled{40s, 2};
    TracedRecording traced{polled};
    Report report;
};

TEST_F(TraceSums, WithoutSumsThereIsNoTrace) {
    report = make_report(traced).value();
    EXPECT_EQ(report.trace, nullptr);
    EXPECT_TRUE(json::parse(report_json(report)).at("trace").is_null());
    EXPECT_THAT(text_of(report), Not(HasSubstr("Traced")));
}

TEST_F(TraceSums, SumsAddUpByStepProcessAndGpu) {
    polled.add_step("load", 0s, 10s);
    polled.add_step("train", 10s, 40s);
    polled.add_step("quiet", 39s, 40s, 1);
    for (const int rank : {0, 1}) {
        traced.on_rank(rank);
        traced.during(0s, 10s, {"load"});
        traced.launch("cast", 10, 1);
        traced.add(memory, "device", {.amount = 9.0 + rank});
        traced.during(10s, 40s, {"train"});
        traced.launch("gemm", 100, 10 + rank);
        traced.add(blocked, "", {5, 3.0 + rank});
        traced.add(memory, "device", {.amount = 4});
    }
    const TraceSummary& trace = summarise();
    EXPECT_EQ(trace.figures.of(kernel, "gemm").totals.count, 200);
    EXPECT_EQ(trace.figures.of(memory, "device").totals.amount, 10);
    EXPECT_EQ(trace.gpus.front().uuid, "GPU-1abc");
    EXPECT_EQ(trace.gpus.front().figures.seconds("kernels"), 12);
    EXPECT_EQ(trace.gpus.front().figures.sum(blocked).totals.seconds, 4);
    EXPECT_EQ(trace.figures.sum(blocked).totals.seconds, 7);
    EXPECT_EQ(trace.processes.back().pid, 100);
    EXPECT_EQ(in_step("load").find(kernel, "gemm"), nullptr);
    EXPECT_EQ(in_step("train").seconds("kernels"), 21);
    EXPECT_EQ(in_step("train").of(memory, "device").totals.amount, 4);
    EXPECT_EQ(step_named(report, "quiet").trace, nullptr);
    EXPECT_EQ(trace.figures.sum(kernel).basis, Precision::exact);
}

TEST_F(TraceSums, ALateRecordTakesTimeFromAnEarlierSum) {
    traced.spend({{"gaps", 40}, {"gaps", -5}, {"kernels", 5}, {"setup", -0.001}});
    EXPECT_EQ(summarise().figures.seconds("gaps"), 35);
    EXPECT_EQ(report.trace->figures.seconds(), 40);
}

TEST_F(TraceSums, TheUntracedMomentAtAnExitLeavesTheFiguresExact) {
    traced.launch("gemm", 10, 39);
    traced.spend({{"untraced", 20e-6}});
    EXPECT_EQ(summarise().figures.sum(kernel).basis, Precision::exact);
    EXPECT_THAT(text_of(report), Not(HasSubstr("nothing was traced")));
}

TEST_F(TraceSums, WindowsStandForTheTimeBetweenThem) {
    traced.during(0s, 10s);
    traced.launch("add", 500, 10);
    traced.add(range, "forward", {7, 1});
    traced.during(10s, 40s);
    add_windows("add", 30);
    const TraceFigures& figures = summarise().figures;
    EXPECT_NEAR(figures.of(kernel, "add").totals.count, 500 + 30'000, 1e-6);
    EXPECT_NEAR(figures.seconds("kernels"), 25, 1e-9);
    EXPECT_NEAR(figures.seconds(), 40, 1e-9);
    EXPECT_NEAR(figures.seconds(scaled_use), 27, 1e-9);
    EXPECT_EQ(figures.of(kernel, "add").basis, Precision::estimate);
    EXPECT_EQ(figures.of(range, "forward").basis, Precision::exact);
    EXPECT_THAT(text_of(report), AllOf(HasSubstr("68% of its time was not traced"), HasSubstr("~30,500")));
}

TEST_F(TraceSums, TheSamePidOnTwoHostsIsScaledApart) {
    traced.next.lane = {100, "python", "GPU-0abc", 100, "a", 0};
    add_windows("windowed", 40);
    traced.next.lane = {100, "python", "GPU-1abc", 100, "b", 1};
    traced.next.sampled = true;
    traced.launch("denser", 100, 20);
    traced.next.sampled = false;
    traced.spend({{"untraced", 20}});
    traced.next.lane = {100, "python", "GPU-2abc", 100, "c", 2};
    traced.launch("whole", 100, 40);
    const TraceSummary& trace = summarise();
    for (const TracedGpu& gpu : trace.gpus) {
        EXPECT_NEAR(gpu.figures.seconds(), 40, 1e-9) << gpu.uuid;
    }
    EXPECT_NEAR(trace.figures.of(kernel, "denser").totals.count, 200, 1e-9);
    EXPECT_EQ(trace.figures.of(kernel, "whole").basis, Precision::exact);
}

TEST_F(TraceSums, ATasksProcessHasItsHostAndRankInEveryForm) {
    for (const char* const uuid : {"GPU-0abc", "GPU-1abc"}) {
        traced.next.lane = {100, "python", uuid, 100, "a", 0};
        traced.launch("gemm", 10, 20);
        traced.next.lane = {100, "python", uuid, 100, "b", 1};
        traced.launch("gemm", 10, 10);
    }
    summarise();
    const json processes = json::parse(report_json(report))["trace"]["processes"];
    ASSERT_EQ(processes.size(), 2U);
    EXPECT_EQ(processes[1]["name"], "python");
    EXPECT_EQ(processes[1]["host"], "b");
    EXPECT_EQ(processes[1]["rank"], 1);
    EXPECT_EQ(processes[1]["gpus"].size(), 2U);
    EXPECT_THAT(text_of(report), HasSubstr("rank 1)"));
    EXPECT_THAT(written([&](auto& output) { return exports::write_perfetto({traced}, output); }),
                HasSubstr("Traced: python (PID 100 on b, rank 1)"));
    const json rows = json::parse(written([&](auto& output) {
        return write_json({traced}, std::span(exports::find_table("trace"), 1), output);
    }))["trace"];
    EXPECT_EQ(rows.front()["host"], "a");
    EXPECT_EQ(rows.back()["host"], "b");
}

TEST_F(TraceSums, APartOfARunDoesNotStartItsProcessesAnew) {
    traced.during(0s, 10s);
    traced.launch("gemm", 10, 10);
    traced.during(20s, 25s);
    traced.add(setup, "module", {30, 1});
    EXPECT_EQ(summarise(start + 20s).figures.of(setup, "module").later_count, 30);
    EXPECT_EQ(report.trace->figures.find(kernel, "gemm"), nullptr);
}

TEST_F(TraceSums, EachStepIsScaledByItsOwnWindowsAndOneWithoutStaysUntraced) {
    polled.add_step("a", 0s, 10s);
    polled.add_step("b", 10s, 30s);
    polled.add_step("c", 30s, 40s);
    traced.during(0s, 10s, {"a"});
    add_windows("first", 10);
    traced.during(10s, 30s, {"b"});
    add_windows("second", 10);
    traced.spend({{"untraced", 10}});
    traced.during(30s, 40s, {"c"});
    traced.spend({{"untraced", 10}});
    const TraceFigures& run = summarise().figures;
    EXPECT_NEAR(in_step("a").seconds("kernels"), 5, 1e-9);
    EXPECT_NEAR(in_step("b").seconds("kernels"), 10, 1e-9);
    EXPECT_EQ(in_step("c").seconds("untraced"), 10);
    EXPECT_NEAR(run.seconds(), 40, 1e-9);
    EXPECT_NEAR(run.of(kernel, "second").totals.seconds / run.of(kernel, "first").totals.seconds, 2, 1e-9);
}

TEST_F(TraceSums, APeakOrASingleSetUpInAWindowIsOnlyALowerBound) {
    add_windows("add", 40);
    traced.next.sampled = true;
    traced.add(memory, "device", {.amount = gibibyte});
    traced.add(setup, "function", {3, 0.1});
    traced.add(setup, "allocation", {5, 0.1});
    traced.during(20s, 30s);
    traced.add(setup, "allocation", {5, 0.1});
    const TraceFigures& figures = summarise().figures;
    EXPECT_EQ(figures.of(memory, "device").totals.amount, gibibyte);
    EXPECT_EQ(figures.of(memory, "device").basis, Precision::lower_bound);
    EXPECT_EQ(figures.of(setup, "function").totals.count, 3);
    EXPECT_EQ(figures.of(setup, "function").basis, Precision::lower_bound);
    EXPECT_NEAR(figures.of(setup, "allocation").totals.count, 100, 1e-9);
}

TEST_F(TraceSums, APartOfTheRunTakesItsShareAndIsAnEstimate) {
    traced.during(0s, 20s);
    traced.launch("first", 100, 10);
    traced.during(20s, 40s);
    traced.launch("second", 100, 10);
    const TraceFigures& figures = summarise(start + 25s).figures;
    EXPECT_EQ(figures.find(kernel, "first"), nullptr);
    EXPECT_EQ(figures.of(kernel, "second").totals.count, 75);
    EXPECT_EQ(figures.of(kernel, "second").basis, Precision::estimate);
}

TEST_F(TraceSums, EndlessNamesAndProcessesAreSummedAsOneAndTheLargeOnesKept) {
    constexpr int many = 5000;
    for (int i = 0; i < many; ++i) {
        traced.next.lane.pid = 1000 + i;
        traced.launch("brief", 1, 0.001);
    }
    traced.on_rank(0);
    for (int i = 0; i < many; ++i) {
        traced.launch(formatted("fusion_{}", i), 1, i == 3000 ? 10 : 0.001);
    }
    const TraceSummary& trace = summarise();
    EXPECT_LE(trace.processes.size(), 65U);
    EXPECT_EQ(trace.processes.front().pid, 100);
    EXPECT_LE(trace.figures.top(kernel).size(), 1002U);
    EXPECT_EQ(trace.figures.top(kernel, 1).front().name, "fusion_3000");
    EXPECT_EQ(trace.figures.sum(kernel).totals.count, 2 * many);
}

TEST_F(TraceSums, TheTextHasEveryKind) {
    add_some_of_all();
    summarise();
    EXPECT_THAT(text_of(report), AllOf(HasSubstr("dropped: 17 (buffers were full)"), HasSubstr(">1,000")));
    std::erase_if(traced.sums, [](const TraceSum& sum) { return sum.kind == dropped; });
    summarise();
    const Locale locale("C.UTF-8");
    const std::string text = text_of(report);
    for (const char* line :
         {"GPU 0 +Kernels 23.0 s · Collectives 4.00 s · Copies in 2.00 s · Set-up 1.00 s · Gaps 10.0 s",
          "blocked for 18.0 s", "20.0 s +87% +1,000 +20.0 ms +1,000 +100% +gemm",
          "3.00 s +13% +2,000,000 +1.50 .+s +25 +25% +add<Half, 4>\n", "4.00 s +100% +50 +16 +16% +NCCL AllReduce\n",
          "2.00 s +10 +80.0 GiB +40.0 GiB/s +to the GPU, pinned", "99 +page faults on the GPU",
          "400 ms +1 +contexts made", "12.0 s +5,000,000 +forward", R"(\(PID 100\) +3.0 GiB +1.0 GiB)"}) {
        EXPECT_THAT(text, ContainsRegex(line));
    }
    TextLines summary(TextLines::unlimited);
    write_summary(summary, report, 25);
    EXPECT_THAT(summary.to_text(false), ContainsRegex("20.0 s +87% +1,000 +gemm"));
}

TEST_F(TraceSums, KernelsHaveReadableNamesAndAddUpByGroup) {
    const std::string unaligned = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_64x64_";
    traced.launch(unaligned + "nn_align1>(Params)", 10, 8);
    traced.launch(unaligned + "tn_align1>(Params)", 10, 4);
    traced.launch("ampere_sgemm_128x64_nn", 10, 4);
    traced.launch("my_gemm(float*)", 10, 2);
    traced.add(collective, "ncclDevKernel_AllReduce(int)", {50, 2});
    summarise();
    const std::string text = text_of(report);
    EXPECT_THAT(text, ContainsRegex("matrix products +16.0 s +80% +bf16 75%, fp32 25% +75%\n"));
    EXPECT_THAT(text, ContainsRegex("other +2.00 s +10%\n"));
    EXPECT_THAT(text, HasSubstr("matrix product (bf16, tensor cores, unaligned) [tn]"));
    TextLines summary(70);
    write_summary(summary, report, 25);
    EXPECT_THAT(summary.to_text(false), AllOf(HasSubstr(" [nn]\n"), HasSubstr(" [tn]\n")));

    const json trace = json::parse(report_json(report)).at("trace");
    EXPECT_EQ(trace["kernel_groups"][0], json::parse(R"({"group": "matmul", "count": 30, "seconds": 16,
        "share_percent": 80, "precision_percent": {"bf16": 75, "fp32": 25}, "tensor_cores_percent": 75,
        "basis": "exact"})"));
    EXPECT_EQ(trace["kernel_groups"][1]["group"], "collective");
    EXPECT_TRUE(trace["kernel_groups"][2].at("tensor_cores_percent").is_null());
    const auto kind_of = [&](std::size_t i) {
        const json& each = trace["kernels"][i];
        return json{each.at("group"), each.at("precision"), each.at("tensor_cores"), each.at("alignment")}.dump();
    };
    EXPECT_EQ(trace["kernels"][0]["name"], unaligned + "nn_align1>(Params)");
    EXPECT_EQ(trace["kernels"][0]["readable_name"], "matrix product (bf16, tensor cores, unaligned)");
    EXPECT_EQ(kind_of(0), R"(["matmul","bf16",true,1])");
    EXPECT_EQ(kind_of(3), R"(["other",null,null,null])");
}

TEST_F(TraceSums, JsonHasThemForTheRunAndEachStepProcessAndGpu) {
    add_some_of_all();
    summarise();
    const json document = json::parse(report_json(report));
    const json& trace = document.at("trace");
    EXPECT_EQ(trace["budget"]["blocked_seconds"], 18);
    EXPECT_EQ(trace["kernels"][1]["median_seconds"], 1.5e-6);
    EXPECT_EQ(trace["kernels"][1]["fill_percent"], 25);
    EXPECT_THAT(trace["kernels"][1]["name"].get<std::string>(), HasSubstr("at::native"));
    EXPECT_EQ(trace["copies"][0]["bytes_per_second"], 40 * gibibyte);
    EXPECT_TRUE(trace["peak_memory"].at("managed_bytes").is_null());
    EXPECT_TRUE(trace["migration"][1].at("seconds").is_null());
    EXPECT_EQ(trace["dropped"][0]["count"], 17);
    EXPECT_EQ(trace["processes"][0]["gpus"][0]["index"], 0);
    EXPECT_EQ(document["steps"][1]["trace"]["gpus"][0]["budget"]["collectives_seconds"], 4);
    EXPECT_THAT(report_html({{traced}, "job", report}).value(), HasSubstr(R"(add\u003cHalf, 4>)"));
}

TEST_F(TraceSums, T1NamesStayText) {
    traced.next.lane.process_name = "=1+1\x1b[2J";
    traced.launch("</script>\xff\n" + std::string(100'000, 'x'), 1, 1);
    summarise();
    const std::string csv =
        written([&](auto& output) { return write_csv({traced}, *exports::find_table("trace"), output); });
    EXPECT_THAT(text_of(report) + csv, Not(HasSubstr("\x1b")));
    EXPECT_LT(text_of(report).size(), 10'000U);
    EXPECT_THAT(csv, HasSubstr("\"'=1+1"));
    const std::string perfetto = written([&](auto& output) { return exports::write_perfetto({traced}, output); });
    EXPECT_THAT(report_json(report) + perfetto, Not(HasSubstr("<")));
    EXPECT_TRUE(json::accept(perfetto));
}

TEST_F(TraceSums, AnExportHasEachSumWithTheWeightThatGivesTheReportsFigures) {
    add_some_of_all();
    traced.on_rank(1);
    add_windows("gemm", 40);
    const json rows = json::parse(written([&](auto& output) {
        return write_json({traced}, std::span(exports::find_table("trace"), 1), output);
    }))["trace"];
    ASSERT_EQ(rows.size(), traced.sums.size());
    EXPECT_EQ(rows[0]["step"], "epoch");
    EXPECT_EQ(rows[0]["median_microseconds"], 1.5);
    EXPECT_TRUE(rows[0]["bytes"].is_null());
    double seconds = 0;
    for (const json& row : rows) {
        seconds += row["kind"] == "budget" ? row["total_seconds"].get<double>() * row["weight"].get<double>() : 0;
    }
    EXPECT_NEAR(seconds, summarise().figures.seconds(), 1e-6);
    EXPECT_NEAR(seconds, 80, 1e-6);
}

TEST_F(TraceSums, PerfettoHasTheBudgetAsCountersAndTheKernelsAsSlices) {
    traced.during(0s, 20s);
    traced.spend({{"gaps", 20}});
    traced.during(20s, 40s);
    traced.launch("gemm", 100, 15);
    traced.spend({{"gaps", 5}});
    const json events =
        json::parse(written([&](auto& output) { return exports::write_perfetto({traced}, output); }))["traceEvents"];
    std::map<int, double> percents;
    std::vector<int> starts;
    for (const json& event : events) {
        if (event["name"] == "GPU-0abc") {
            percents[event["ts"].get<int>() / 1'000'000] = event["args"]["kernels_percent"];
        } else if (event["ph"] == "X") {
            starts.push_back(event["ts"].get<int>() / 1'000'000);
            EXPECT_THAT(event["name"].get<std::string>(), AllOf(HasSubstr("gemm: ~50"), HasSubstr("7.50 s")));
        }
    }
    EXPECT_EQ(percents.at(19), 0);
    EXPECT_EQ(percents.at(20), 75);
    EXPECT_THAT(starts, testing::ElementsAre(20, 30));
}

} // namespace
} // namespace gpuscope::test
