#include "record/rprof.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "record/code_reader.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

/// A star marks the user's own frames.
std::string r_stack_text(const std::vector<Frame>& frames) {
    return join(frames, " > ", [](const Frame& frame) {
        return (frame.is_own() ? "*" : "") + frame.function +
               (frame.line > 0 ? formatted("@{}:{}", frame.file, frame.line) : "");
    });
}

class Rprof : public testing::Test {
protected:
    std::string take(std::string_view line) { return r_stack_text(parser.take(line)); }

    record::RprofParser parser;
};

TEST_F(Rprof, APlaceBelongsToTheFunctionAfterIt) {
    EXPECT_EQ(take("line profiling: sample.interval=20000"), "");
    EXPECT_EQ(take("#File 1: my job: 2.R"), "");
    EXPECT_EQ(take(R"("La.svd" "svd" 1#3 "fit" 1#9 "eval" "eval" "withVisible" "source" )"),
              "*<top level>@my job: 2.R:9 > *fit@my job: 2.R:3 > svd > La.svd");
    EXPECT_EQ(take(R"("x[["a b"]]" 1#5 "gpuscope::gs_step" "gs_record" 1#2 )"),
              R"(*<top level>@my job: 2.R:2 > *<top level>@my job: 2.R:5 > x[["a b"]])");
}

TEST_F(Rprof, ALazyArgumentsLineStaysWithTheFunctionThatWroteIt) {
    take("#File 1: a.R");
    EXPECT_EQ(take(R"("runif" 1#6 "sort" 1#6 "spin" )"), "*spin@a.R:6 > sort > runif");
    EXPECT_EQ(take(R"(1#7 "system.time" 1#6 "spin" )"), "*spin@a.R:6 > *spin@a.R:7");
}

TEST_F(Rprof, WithoutSourceOnlyTheNamedFunctionsAreTheUsers) {
    parser.add_own_function("prepare");
    EXPECT_EQ(take(R"("order" "sort" "prepare" "lapply" "gs_record" )"), "lapply > *prepare > sort > order");
}

TEST_F(Rprof, ALineIsLeftOutWhereItsFileIsUnknownOrShared) {
    take("#File 1: ");
    take("#File 2: <text>");
    take("#File 3: /tmp/Rtmp1/R.INSTALL2/fast/R/fit.R");
    EXPECT_EQ(take(R"(3#8 "fit" 2#2 "g" 1#4 "f" )"), "*f > *g > fit@/tmp/Rtmp1/R.INSTALL2/fast/R/fit.R:8");
    take("line profiling: sample.interval=20000");
    EXPECT_EQ(take(R"(3#8 "h" )"), "*h");
}

TEST_F(Rprof, ThePackagesOwnWorkAndDamagedLinesAreNoSamples) {
    for (const char* const line : {R"("poll" "gs_stop" "gs_record" )", R"("cut off)", "\"", "some words", " "}) {
        EXPECT_EQ(take(line), "") << line;
    }
}

TEST(PlacesOfJob, LeaveOutThePythonPackagesStartAndStopAndAllAboveItsMagic) {
    const auto kept = [](const std::vector<std::string>& files) {
        const stacks::python::Stack stack{transformed(files, [](const std::string& file) {
            return std::make_shared<const stacks::python::Place>(stacks::python::Place{.file = file});
        })};
        return join(record::places_of_job(stack), " ", [](const auto& place) { return place->file; });
    };
    EXPECT_EQ(kept({"a.py", "/p/gpuscope/_marks.py", "b.py"}), "a.py /p/gpuscope/_marks.py b.py");
    EXPECT_EQ(kept({"a.py", "/p/gpuscope/_run.py", "threading.py"}), "");
    EXPECT_EQ(kept({"outer", "/p/gpuscope/_magic.py", "/p/gpuscope/_magic.py", "cell", "b.py"}), "cell b.py");
    EXPECT_FALSE(Frame{.file = "/p/gpuscope/_marks.py"}.is_own());
    EXPECT_TRUE(Frame{.file = "/p/gpuscope/_runs/train.py"}.is_own());
}

} // namespace
} // namespace gpuscope::test
