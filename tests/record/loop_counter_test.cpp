#include "record/loop_counter.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"

namespace gpuscope::test::loops {
namespace {

using record::LoopCounter;
namespace python = stacks::python;

/// The counters of the loops around the second line.
std::string counters_in(std::string_view source) {
    return join(LoopCounter::loops_around({.function = "main", .line = 2}, source), ";",
                [](const LoopCounter::Loop& loop) { return loop.variable + "/" + loop.stride; });
}

TEST(LoopCounters, AVariableCountsOnlyIfItRisesAlikeInEachTurn) {
    EXPECT_EQ(counters_in("while go():\n  f(step=step)\n  step += 1 # next"), "step/1");
    EXPECT_EQ(counters_in("while go():\n  t += dt\n  with lock:\n    self.n = self.n + 1"), "self.n/1");
    EXPECT_EQ(counters_in("while go():\n  f(); seen += args.batch"), "seen/args.batch");
    for (const char* const body :
         {"tokens += len(x)", "n = x.size\n  tokens += n", "if ok:\n    n += 1", "if ok: f(); n += 1",
          "for x in y:\n    n += 1", "n += 1\n  if late:\n    a, n = 1, 0", "def g():\n    n += 1", "pass\nn += 1"}) {
        EXPECT_EQ(counters_in(formatted("while go():\n  f()\n  {}", body)), "/1") << body;
    }
}

TEST(LoopCounters, RowsHoldOnlyTurnsAndLeaveOutTheTimeAroundARestart) {
    const LoopCounter::Loop loop = LoopCounter::loops_around({.line = 2}, "while go():\n  seen += BATCH").at(0);
    LoopCounter counter;
    LoopTurns sum;
    Instant time;
    for (const std::int64_t seen : {777'000, 777'064, 777'320, 32, 96, 101, 165, 229}) {
        const python::Stack stack{.count = [&](const python::Place&, const python::Counter& asked) {
            return python::Count{.value = asked.variable == "BATCH" ? 32 : seen};
        }};
        if (const auto row = counter.look(1, loop, stack, {}, time += 100ms)) {
            sum.turns += row->turns;
            sum.restarts += row->restarts;
            sum.uncounted += row->uncounted;
        }
    }
    EXPECT_EQ(sum.turns, 2 + 8 + 2 + 2 + 2);
    EXPECT_EQ(sum.restarts, 2);
    EXPECT_EQ(sum.uncounted, 200ms);
}

} // namespace
} // namespace gpuscope::test::loops
