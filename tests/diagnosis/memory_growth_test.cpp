#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "diagnosis/causes/memory_keeper.hpp"
#include "diagnosis/window_diagnosis.hpp"
#include "health/notices.hpp"
#include "present/wording/conclusions.hpp"
#include "support/composed.hpp"
#include "support/corpus.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

/// In GiB. The context takes one more.
void split_memory(Sample& sample, double tensors, double cache, double peak, const char* framework = "pytorch cuda") {
    hold_memory(sample.gpus[0], tensors + cache + 1);
    ProcessReadings& readings = sample.gpus[0].processes[0].readings;
    readings["tensor_bytes"] = tensors * gibibyte;
    readings["cache_bytes"] = cache * gibibyte;
    readings["peak_tensor_bytes"] = peak * gibibyte;
    load_frameworks(sample, framework);
}

Frame train_line(int line) {
    return {.function = "<module>", .file = "/job/train.py", .line = line};
}

using MemoryGrowth = Composed;

TEST_F(MemoryGrowth, TheFrameworksFiguresTellALeakFromInputsAndFromACache) {
    // In each iteration of 3 s, activations come and go.
    const auto form_with = [&](double kept_each_second, double inputs_each_second, double cache_each_second) {
        diagnose(200s, 1, [=](Sample& sample, double seconds) {
            const double floor = 2 + (kept_each_second * seconds);
            const double activations = 4 + (inputs_each_second * seconds);
            const double live = floor + (activations * std::fmod(seconds, 3) / 2);
            split_memory(sample, live, floor + activations - live + (cache_each_second * seconds), floor + activations);
        });
        return found().empty() ? "none" : the("memory-growth").form;
    };
    EXPECT_EQ(form_with(0, 0, 0), "none");
    EXPECT_EQ(form_with(0.1, 0, 0), "leak");
    EXPECT_EQ(form_with(0, 0.1, 0), "inputs");
    EXPECT_EQ(form_with(0, 0.05, 0.2), "inputs");
    EXPECT_EQ(form_with(0, 0, 0.1), "cache");
}

TEST_F(MemoryGrowth, ALeakInsideAPoolIsFound) {
    diagnose(100s, 1, [](Sample& sample, double seconds) {
        split_memory(sample, seconds / 10, 60 - (seconds / 10), seconds / 10, "jax cuda");
    });
    EXPECT_EQ(the("memory-growth").form, "leak");
    EXPECT_NEAR(figure(the("memory-growth"), "headroom_bytes").value() / gibibyte, 68.5, 0.5);
    EXPECT_THAT(wording::advice(the("memory-growth")), AllOf(HasSubstr("jax.device_get"), Not(HasSubstr("detach"))));
}

TEST_F(MemoryGrowth, GrowthOutsideTheFrameworkIsNotBlamedOnTensors) {
    diagnose(100s, 1, [](Sample& sample, double seconds) {
        split_memory(sample, 2, 2, 4);
        hold_memory(sample.gpus[0], 5 + (seconds / 10));
    });
    EXPECT_TRUE(the("memory-growth").facts.has("outside"));
}

TEST_F(MemoryGrowth, RisesThatGetLargerAndRarerAreGrowingInputs) {
    diagnose(1000s, 1, [](Sample& sample, double seconds) {
        hold_memory(sample.gpus[0], 2 + (std::pow(std::floor(std::sqrt(seconds)), 2) / 20));
    });
    EXPECT_EQ(the("memory-growth").form, "inputs");
    const Report real = corpus_report("finetune-oom-longer-sequences-traced");
    EXPECT_EQ(finding(real.diagnosis, "memory-growth").form, "inputs");
}

TEST(RealGrowth, IsToldApartAndNamesTheLineThatKeeps) {
    for (const auto& [name, form] : {std::pair("kept_outputs", "leak"), std::pair("kept_outputs-traced", "leak"),
                                     std::pair("cupy_plume-lines", "host")}) {
        const Report report = corpus_report(name);
        const Finding& growth = finding(report.diagnosis, "memory-growth");
        EXPECT_EQ(growth.form, form) << name;
        EXPECT_THAT(growth.location.value_or(Frame()).code, EndsWith("# CAUSE")) << name;
    }
    const Report report = corpus_report("growing_inputs-traced");
    EXPECT_EQ(finding(report.diagnosis, "memory-growth").form, "inputs");
}

TEST_F(MemoryGrowth, AHeapThatGrowsIsALeakAndAMappedFileIsNot) {
    const auto with_heap = [&](double (*gib)(double)) {
        diagnose(200s, 1, [=](Sample& sample, double seconds) {
            sample.job.readings["host_memory_bytes"] = (1 + (seconds / 10)) * gibibyte;
            sample.job.readings["heap_bytes"] = gib(seconds) * gibibyte;
            sample.job.readings["memory_limit_bytes"] = 31 * gibibyte;
        });
        return found();
    };
    EXPECT_THAT(with_heap([](double) { return 1.0; }), IsEmpty());
    EXPECT_THAT(with_heap([](double seconds) { return std::min(seconds / 10, 12.0); }), IsEmpty()); // a queue fills
    ASSERT_THAT(with_heap([](double seconds) { return seconds / 10; }), ElementsAre("memory-growth"));
    EXPECT_EQ(the("memory-growth").form, "host");
    EXPECT_NEAR(figure(the("memory-growth"), "until_full_seconds").value(), 100, 5);
}

TEST_F(MemoryGrowth, ALineIsNamedOnlyIfItRanWhileMemoryRose) {
    const auto line_with = [&](int period) {
        compose(100s, 1, [=](Sample& sample, double seconds) {
            hold_memory(sample.gpus[0], 2 + (std::floor(seconds / period) / 4));
        });
        for (int second = 1; second <= 100; ++second) {
            recording->add_stack({100, 1, 100, "python"}, {train_line(second % 5 == 0 ? 7 : 3)},
                                 (second - 1) * 1s + 1ms, second * 1s, ThreadState::running, 100ms);
        }
        diagnose();
        return the("memory-growth").location.value_or(Frame()).line;
    };
    EXPECT_EQ(line_with(5), 7);
    EXPECT_EQ(line_with(1), 0);
}

/// The line that keeps, in a file whose stacks are in the lines that end with `# HERE`, each called by the one after
/// it.
int keeper_in(const std::string& source, bool on_host = false) {
    StackInterner stacks;
    stacks.table.sources["/job/train.py"] = source;
    std::vector<Frame> frames;
    for (int number = 1; const std::string_view line : split(source, '\n')) {
        if (line.ends_with("# HERE")) {
            frames.insert(frames.begin(), train_line(number));
        }
        ++number;
    }
    const StackId stack = stacks.stack(frames);
    const auto keeper = causes::find_keeper(stacks.table, {stack}, on_host);
    return keeper ? keeper->place.line : 0;
}

TEST(Keepers, AreTheOneLineOfTheLoopThatAddsATensorToSomethingOutsideIt) {
    const std::string loop = "kept = {}\nfor x in data:\n    loss = model(x)  # HERE\n";
    for (const char* keeps : {"total += loss", "total = total + loss", "self.all.append(loss)", "kept[i] = loss",
                              "out = torch.cat([out, loss])", "seen += [loss]"}) {
        EXPECT_EQ(keeper_in(formatted("{}    {}\n    steps += 1\n", loop, keeps)), 4) << keeps;
    }
    for (const char* harmless :
         {"total += loss.item()", "total += loss.detach()", "all.append(float(loss))", "all.append(x.cpu())",
          "grid[i] = loss", "# all.append(loss)", "own = []\n    own.append(loss)", "a.append(x)\n    b.append(loss)",
          "value = loss.item()\n    all.append(value)", "pass\nall.append(loss)",
          "a = time.time()\n    b = a - start\n    all.append(b)", "latencies.append(now() - start)",
          "all.append(x.shape)", "((", ""}) {
        EXPECT_EQ(keeper_in(formatted("{}    {}\n", loop, harmless)), 0) << harmless;
    }
    EXPECT_EQ(keeper_in("last = deque(maxlen=3)\n" + loop + "    last.append(loss)\n"), 0);
}

TEST(Keepers, OfHostMemoryAreFoundInAFunctionThatALoopCalls) {
    const std::string source = "def save(history, field):\n"
                               "    sizes.append(len(field))\n"
                               "    history.append(cp.asnumpy(field))  # HERE\n"
                               "while going():\n"
                               "    save(history, field)  # HERE\n";
    EXPECT_EQ(keeper_in(source, true), 3);
    EXPECT_EQ(keeper_in(source, false), 0);
}

using MemoryCached = Composed;

TEST_F(MemoryCached, IsToldOnlyWhereItMattersToSomebody) {
    const auto with = [&](double peak, bool is_shared, Subject subject) {
        compose(30s, 1, [=](Sample& sample, double) {
            split_memory(sample, 0.03, 22, peak);
            if (is_shared) {
                add_stranger(sample.gpus[0], 0.0);
            }
        });
        recording->facts.subject = subject;
        diagnose();
        return found().empty() ? "none" : the("memory-cached").form;
    };
    EXPECT_EQ(with(2, false, Subject::command), "none");
    EXPECT_EQ(with(20, true, Subject::command), "none");
    EXPECT_EQ(with(2, true, Subject::command), "unneeded");
    EXPECT_EQ(with(20, false, Subject::process), "left");
    EXPECT_EQ(report.diagnosis.gpus[0].last->holders.at(0).rest_bytes().value(), gibibyte);
}

using MemoryIdle = Composed;

TEST_F(MemoryIdle, AProcessIsFlaggedAfterTenMinutesEvenBesideAJobThatWorks) {
    const auto with = [&](Duration length, double gib, double gpu_percent, double cpu_percent) {
        diagnose(length, 1, [=](Sample& sample, double) {
            add_stranger(sample.gpus[0], gpu_percent, gib).readings["cpu_percent"] = cpu_percent;
        });
        return std::ranges::count(found(), "memory-idle") > 0;
    };
    EXPECT_FALSE(with(9min, 40, 0, 1));
    EXPECT_FALSE(with(11min, 4, 0, 1));
    EXPECT_FALSE(with(11min, 40, 3, 1));
    EXPECT_FALSE(with(11min, 40, 0, 100));
    ASSERT_TRUE(with(11min, 40, 0, 1));
    EXPECT_THAT(pids_of(the("memory-idle"), "holder"), ElementsAre(900));
    EXPECT_NEAR(figure(the("memory-idle"), "idle_seconds").value(), 660, 2);
}

TEST_F(MemoryIdle, TheMonitorFlagsItOnlyWhileItLasts) {
    compose(15min, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], seconds > 800 ? 100 : 0);
        sample.gpus[0].processes[0].owner = Owner::unknown;
        sample.gpus[0].processes[0].readings["cpu_percent"] = 0;
    });
    WindowDiagnosis monitor(1s);
    const auto found_at = [&](Duration from, Duration to) {
        EXPECT_TRUE(recording->read(start + from, start + to, [&](const Sample& sample) { monitor.add(sample); }));
        return ids_of(monitor.diagnose(start + to, 1min).findings);
    };
    EXPECT_THAT(found_at(0s, 500s), IsEmpty());
    EXPECT_THAT(found_at(501s, 700s), ElementsAre("memory-idle"));
    EXPECT_THAT(found_at(701s, 810s), Not(Contains("memory-idle")));
}

TEST_F(MemoryIdle, OneLookKnowsOnlyByItsCpuTime) {
    const auto with_cpu_time = [&](double cpu_seconds) {
        compose(5s, 1, [=](Sample& sample, double) {
            run_kernels(sample.gpus[0], 0);
            ProcessReadings& readings = sample.gpus[0].processes[0].readings;
            readings["cpu_percent"] = 0;
            readings["cpu_seconds"] = cpu_seconds;
            readings["elapsed_seconds"] = 7200;
        });
        std::vector<Notice> shown;
        EXPECT_TRUE(
            recording->read(start, never, [&](const Sample& sample) { shown = notices(sample.gpus[0], sample); }));
        return std::ranges::count(shown, "memory-idle", &Notice::id);
    };
    EXPECT_EQ(with_cpu_time(40), 1);
    EXPECT_EQ(with_cpu_time(3000), 0);
}

} // namespace
} // namespace gpuscope::test
