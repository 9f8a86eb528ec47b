// How the tables of causes are applied, in made-up jobs.

#include "base/text.hpp"
#include "diagnosis/rules/patterns.hpp"
#include "diagnosis/rules/source.hpp"
#include "present/wording/conclusions.hpp"
#include "support/composed.hpp"

namespace gpuscope::test::applied {
namespace {

using knowledge::Loop;
using testing::ElementsAre;
using testing::IsEmpty;
using Stack = std::vector<Frame>;

Frame line_of(std::string_view source, int line) {
    const std::string code(trim(split(source, '\n').at(static_cast<std::size_t>(line - 1))));
    return {.function = "<module>", .file = "/job/train.py", .line = line, .code = code};
}

Frame in_package(const std::string& path, const std::string& function) {
    return {.function = function, .file = "/env/lib/python3.12/site-packages/" + path, .line = 1};
}

TEST(RulePatterns, ANameMustFitOnePatternAndNoForbiddenOne) {
    const rules::Patterns patterns("sklearn.metrics.* *.item !*.pairwise.*");
    EXPECT_EQ(patterns.judge("loss.item"), rules::Fit::fits);
    EXPECT_EQ(patterns.judge("loss.items"), rules::Fit::none);
    EXPECT_EQ(patterns.judge("sklearn.metrics.pairwise.cosine"), rules::Fit::forbidden);
}

TEST(RulePatterns, AnUnknownNumberIsNeitherSmallNorLarge) {
    Facts job;
    job.number("sm_percent", 50).number("dram_percent", Reading()).flag("traced");
    const auto holds = [&](std::string_view when) { return rules::conditions_hold(when, {}, job); };
    EXPECT_TRUE(holds("traced sm_percent>4e1 sm_percent<60 !dram_percent"));
    EXPECT_FALSE(holds("dram_percent<5|dram_percent>5"));
    EXPECT_TRUE(holds("dram_percent<5|traced"));
    EXPECT_FALSE(holds("traced !sm_percent"));
}

/// The kind of the loop at line 2, for a stack at the source's last line.
Loop inner_loop(const std::string& code) {
    StackTable table;
    const std::string& source = table.sources["/job/train.py"] = "while True:\n" + code;
    const Frame frame = line_of(source, static_cast<int>(split(source, '\n').size()));
    return rules::Source(&table).around(std::array{&frame}).loops.at(1).kind;
}

TEST(RuleSource, ALoopIsOverItemsOnlyIfItsTurnsAreIndependent) {
    EXPECT_EQ(inner_loop("  for x in batch:\n    h = encode(x)\n    h = relu(h)\n    out.append(h)"), Loop::items);
    EXPECT_EQ(inner_loop("  for i in range(n):\n    total = total + score(x[i])"), Loop::items);
    EXPECT_EQ(inner_loop("\tys = [model(x) for x in xs]  # for each"), Loop::items);
    EXPECT_EQ(inner_loop("  for layer in layers:\n    x = layer(x)"), Loop::inner);
    EXPECT_EQ(inner_loop("  for t in range(n):\n    u[t] = advance(u[t - 1])"), Loop::inner);
    EXPECT_EQ(inner_loop("  for t in range(n):\n    v += force(x, kick[t])\n    x += v"), Loop::inner);
    EXPECT_EQ(inner_loop("  for _ in range(n):\n    solver.advance()"), Loop::inner);
    EXPECT_EQ(inner_loop("  for p in model.parameters():\n    p.mul_(0.9)"), Loop::parameters);
}

TEST(RuleSource, TheLoopOverBatchesIsNoInnerLoop) {
    EXPECT_EQ(inner_loop("  for x, y in loader:\n    model(x)"), Loop::any);
    EXPECT_EQ(inner_loop("  for i in range(0, n, size):\n    model(x[i : i + size])"), Loop::any);
    EXPECT_EQ(inner_loop("  for x in data:\n    model(x).sum().backward()"), Loop::any);
}

TEST(RuleSource, AnArrayIsTheSameOnlyIfNothingNearbyTouchesIt) {
    const auto is_same = [](const std::string& before, const std::string& expression) {
        StackTable table;
        const std::string& source = table.sources["/job/train.py"] =
            "for batch in data:\n  " + before + "\n  y = " + expression;
        Frame frame = line_of(source, 3);
        frame.expression = expression;
        return rules::Source(&table).around(std::array{&frame}).takes_same_array;
    };
    EXPECT_TRUE(is_same("pass", "mask.to(device, non_blocking=True)"));
    EXPECT_TRUE(is_same("pass", "update(y, table)"));
    EXPECT_FALSE(is_same("mask = make()", "mask.to(device)"));
    EXPECT_FALSE(is_same("pass", "batch.to(device)"));
    EXPECT_FALSE(is_same("pass", "next(batches).to(device)"));
    EXPECT_FALSE(is_same("pass", "sampler.draw().cuda()"));
}

TEST(RuleSource, ARoundTripIsOfOneArray) {
    EXPECT_TRUE(rules::is_uploaded_again("u = step(g).get()", "g = cp.asarray(u);u = step(g).get()"));
    EXPECT_FALSE(rules::is_uploaded_again("out = step(g).get()", "g = cp.asarray(u);out = step(g).get()"));
    EXPECT_TRUE(rules::is_uploaded_again("CHECK(cudaMemcpy(host, dev, n, cudaMemcpyDeviceToHost));",
                                         "cudaMemcpy(dev, host, n, cudaMemcpyHostToDevice);"));
}

class Rules : public Composed {
protected:
    static constexpr std::string_view script = "data = pd.read_csv(path)\n"
                                               "for step in range(steps):\n"
                                               "  x = next(batches)\n"
                                               "  model(x).backward()\n"
                                               "  auc = roc_auc_score(y, scores)\n"
                                               "  mystery(x)\n";

    /// Twenty seconds of PyTorch, with matrix products in FP32 for that share of the time.
    void job(double busy_percent) {
        compose(20s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], busy_percent);
            use_cpu(sample, 0, 100);
            load_frameworks(sample, "pytorch cuda");
        });
        recording->stacks.table.sources["/job/train.py"] = script;
    }

    void loop(const std::vector<std::pair<Stack, Duration>>& parts, Duration from = 0s, Duration to = 20s) {
        while (from < to) {
            for (const auto& [frames, length] : parts) {
                recording->add_stack({.pid = 100, .tid = 100}, frames, from, from + length);
                from += length;
            }
        }
    }

    /// The costliest first.
    std::vector<std::string> causes() {
        std::vector<std::string> all;
        for (const Finding& each : diagnose().findings) {
            if (each.rule != nullptr && each.rule->speedup == 0) {
                all.push_back(formatted("{}:{}", each.id, each.location.value_or(Frame()).line));
            }
        }
        return all;
    }

    const Stack loading{line_of(script, 3), in_package("torch/utils/data/_utils/fetch.py", "_MapDatasetFetcher.fetch")};
    const Stack training{line_of(script, 4), in_package("torch/autograd/graph.py", "_engine_run_backward")};
    const Stack scoring{line_of(script, 5), in_package("sklearn/metrics/_ranking.py", "roc_auc_score")};
};

TEST_F(Rules, StackedCausesAreRankedByCostAndShareNoTime) {
    job(40);
    loop({{loading, 120ms}, {training, 200ms}, {scoring, 180ms}});
    EXPECT_THAT(causes(), ElementsAre("metric-on-cpu:5", "no-loader-workers:3"));
    EXPECT_NEAR(the("metric-on-cpu").cost_seconds.value(), 7.2, 0.5);
    EXPECT_NEAR(the("no-loader-workers").cost_seconds.value(), 4.8, 0.5);
}

TEST_F(Rules, ALineThatNoRuleKnowsIsNamedWithoutAdvice) {
    job(40);
    loop({{training, 200ms}, {{line_of(script, 6), in_package("pandas/mystery.py", "mystery")}, 300ms}});
    EXPECT_THAT(causes(), IsEmpty());
    EXPECT_EQ(assessment().hotspots.at(0).place.line, 6);
    EXPECT_EQ(assessment().hotspots.at(0).cause, "");
}

TEST_F(Rules, WhatRunsOutsideAnyLoopIsNotSaidToRepeat) {
    job(40);
    loop({{training, 200ms}, {{line_of(script, 1), in_package("pandas/io/readers.py", "read_csv")}, 300ms}});
    EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Rules, OneLongCallInALoopIsNotSaidToRepeat) {
    job(40);
    loop({{training, 100ms}}, 0s, 4s);
    loop({{scoring, 12s}}, 4s, 16s);
    loop({{training, 100ms}}, 16s, 20s);
    EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Rules, CodeBehindABusyGpuIsNoCause) {
    job(99);
    loop({{training, 200ms}, {scoring, 300ms}});
    EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Rules, ASwitchCountsOnlyIfTheProcessHasIt) {
    for (const std::string value : {"0", "1"}) {
        job(40);
        recording->facts.environment["CUDA_LAUNCH_BLOCKING"] = value;
        recording->stacks.table.sources["/job/train.py"] += "if debug: os.environ['CUDA_LAUNCH_BLOCKING'] = '1'\n";
        loop({{training, 100ms}, {{line_of(script, 4)}, 100ms}});
        EXPECT_EQ(std::ranges::count(causes(), "launch-blocking:7"), value == "1" ? 1 : 0);
    }
}

} // namespace
} // namespace gpuscope::test::applied
