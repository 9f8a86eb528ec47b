#include <nlohmann/json.hpp>

#include "present/document/blocks_text.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/comparison_words.hpp"
#include "support/sandbox.hpp"
#include "support/traced.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;
using Trace = TracedRecording;

class TracesCompared : public Composed {
protected:
    Report traced(const std::function<void(Trace&)>& fill) {
        compose(30s, 1, [](Sample&, double) {});
        recording->add_step("train", 0s, 30s);
        Trace trace(*recording);
        trace.during(0s, 30s, {"train"});
        fill(trace);
        return make_report(trace).value();
    }

    /// Two kernels have become one, the copies are pinned, and a third kernel is as it was.
    Comparison fused() {
        return compare(traced([](Trace& trace) {
                           trace.launch("void at::gemm<float>(int)", 100, 10);
                           trace.launch("add", 3000, 6);
                           trace.launch("relu", 3000, 4);
                           trace.add(TraceKind::copy, "in_pageable", {10, 5, 20 * gibibyte});
                       }),
                       traced([](Trace& trace) {
                           trace.launch("void at::gemm<float>(int)", 100, 10);
                           trace.launch("add_relu", 3000, 3);
                           trace.add(TraceKind::copy, "in_pinned", {10, 1, 20 * gibibyte});
                       }));
    }

    static std::vector<std::string> names(const std::vector<TracedChange>& changes) {
        std::vector<std::string> all;
        std::ranges::transform(changes, std::back_inserter(all), traced_change_label);
        return all;
    }
};

TEST_F(TracesCompared, WhatChangedMostComesFirst) {
    const TraceComparison trace = fused().whole.trace.value();
    ASSERT_THAT(names(trace.totals), ElementsAre("Kernels", "Copies"));
    EXPECT_EQ(trace.totals[0].change_percent(&TraceTotals::seconds), -35);
    EXPECT_EQ(trace.totals[1].change_percent(&TraceTotals::amount), 0);
    ASSERT_THAT(names(trace.items),
                ElementsAre("add", "to the GPU, pageable", "relu", "add_relu", "to the GPU, pinned", "gemm<float>"));
    EXPECT_EQ(trace.items[0].change_percent(&TraceTotals::seconds), -100);
    EXPECT_FALSE(trace.items[3].change_percent(&TraceTotals::seconds).known());
}

TEST_F(TracesCompared, IsInTheTextAndInTheJsonOfEachStep) {
    const Locale locale("C.UTF-8");
    const Comparison comparison = fused();
    TextLines document(80);
    write_document(document, doc::comparison_document(comparison, {}));
    EXPECT_THAT(document.to_text(false), AllOf(ContainsRegex("20.0 s +13.0 s +-35% +6,100 → 3,100 +Kernels"),
                                               ContainsRegex("none +3.00 s +0 → 3,000 +add_relu")));
    const auto json = nlohmann::json::parse(comparison_json(comparison, {}));
    EXPECT_EQ(json.at("trace"), json.at("steps").at(0).at("trace"));
    EXPECT_EQ(json.at("trace").at("items").at(1), nlohmann::json::parse(R"({
        "kind": "copy", "name": "in_pageable", "label": "to the GPU, pageable",
        "before": {"count": 10, "seconds": 5, "bytes": 21474836480, "basis": "exact"}, "after": null,
        "change": {"seconds_percent": -100, "count_percent": -100}})"));
}

TEST_F(TracesCompared, AKernelAmongTooManyNamesIsNotSaidToHaveGone) {
    const Report before = traced([](Trace& trace) {
        trace.launch("small", 1, 0.001);
        trace.launch("large", 1, 20);
    });
    const Report after = traced([](Trace& trace) {
        trace.launch("small", 1, 0.001);
        for (int i = 0; i < 1200; ++i) {
            trace.launch(formatted("shape_{}", i), 1, 0.01);
        }
    });
    ASSERT_EQ(after.trace->figures.find(TraceKind::kernel, "small"), nullptr);
    EXPECT_THAT(names(compare(before, after).whole.trace.value().items),
                AllOf(Contains("large"), Not(Contains("small")), Not(Contains("(others)"))));
}

TEST_F(TracesCompared, TimeThatWasNotTracedIsNoGain) {
    const Report whole = traced([](Trace& trace) {
        trace.launch("gemm", 100, 10);
        trace.launch("add", 100, 10);
    });
    const Report partial = traced([](Trace& trace) {
        trace.launch("gemm", 50, 5);
        trace.spend({{"untraced", 25}});
    });
    const TraceComparison trace = compare(whole, partial).whole.trace.value();
    ASSERT_THAT(names(trace.items), ElementsAre("add", "gemm"));
    for (const TracedChange& change : {trace.totals.at(0), trace.items[0], trace.items[1]}) {
        EXPECT_EQ(change.after.value().basis, Precision::lower_bound);
        EXPECT_FALSE(change.change_percent(&TraceTotals::seconds).known());
    }
}

TEST_F(TracesCompared, ATraceThatFailedIsWarnedOf) {
    const Comparison comparison =
        compare(traced([](Trace& trace) { trace.launch("gemm", 100, 10); }), traced([](Trace&) {}));
    EXPECT_FALSE(comparison.comparable());
    EXPECT_THAT(comparison.caveats, ElementsAre(AllOf(Field(&Caveat::kind, Caveat::Kind::trace_failed),
                                                      Field(&Caveat::side, Side::after))));
}

TEST_F(TracesCompared, LongNamesAreWrappedAndNotCut) {
    const Report run = traced([](Trace& trace) {
        trace.launch("vectorized_elementwise_kernel<4, BinaryFunctor<float, float, float, MulFunctor<float>>>", 1e6, 9);
    });
    for (const int width : {50, 80}) {
        TextLines document(width);
        write_document(document, doc::comparison_document(compare(run, run), {}));
        EXPECT_THAT(document.to_text(false), HasSubstr("MulFunctor<float>>>"));
        EXPECT_THAT(document.lines(), Each(ResultOf(line_width, Le(width))));
    }
}

TEST_F(TracesCompared, NeedsTheWorkOfBothRuns) {
    const Report whole = traced([](Trace& trace) { trace.launch("gemm", 100, 10); });
    const Report ranges = traced([](Trace& trace) { trace.add(TraceKind::range, "forward", {100, 10}); });
    EXPECT_FALSE(compare(whole, ranges).whole.trace);
    EXPECT_FALSE(compare(traced([](Trace&) {}), whole).whole.trace);
    EXPECT_TRUE(compare(whole, whole).whole.trace);
}

} // namespace
} // namespace gpuscope::test
