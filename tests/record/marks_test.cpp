#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "platform/tail.hpp"
#include "record/marks/file.hpp"
#include "record/marks/line.hpp"
#include "record/marks/script.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

constexpr Anchor arrival{start, 5000s};

/// The steps of lines that come a second apart, as "name depth start-end".
std::vector<std::string> steps_of(const std::vector<std::string>& lines) {
    StepTracker tracker;
    Anchor time = arrival;
    for (const std::string& line : lines) {
        tracker.add(marks::parse_line(line, time).value());
        time = {time.instant + 1s, time.unix_time + 1s};
    }
    tracker.end_all(time.instant);
    std::vector<Step> steps = tracker.take_changes();
    std::ranges::sort(steps, {}, &Step::id);
    std::vector<std::string> texts;
    std::ranges::transform(steps, std::back_inserter(texts), [](const Step& step) {
        return formatted("{} {} {}-{}", step.name, step.depth, to_seconds(step.start - start),
                         to_seconds(step.end - start));
    });
    return texts;
}

TEST(Marks, PlainStepsFollowEachOtherAndOthersNest) {
    EXPECT_THAT(steps_of({"load", "--begin epoch", "forward", "backward", "--end", "save\r", "--end", "--end"}),
                ElementsAre("load 0 0-5", "epoch 1 1-4", "forward 2 2-3", "backward 2 3-4", "save 0 5-6"));
}

TEST(Marks, ALineMayCarryItsTimeAndWriter) {
    EXPECT_THAT(steps_of({"\t0\tstep\ta", "5000,5\t1\tstep\ta", "9e99\t0\tstep\tb", "1\t1\tend"}),
                ElementsAre("a 0 0-2", "a 0 0.5-0.5", "b 0 2-4"));
    const Mark mark =
        marks::parse_line(trim(marks::line_of(MarkKind::begin, "a\tb\nc", "w", 4999s + 5us)), arrival).value();
    EXPECT_EQ(mark.name, "a b c");
    EXPECT_EQ(mark.time, start - 1s + 5us);
    EXPECT_FALSE(marks::parse_line("--begin ", arrival));
}

TEST(Marks, TimesThatRunBackwardsLeaveStepsWithinTheirParents) {
    const auto at = [](int second, std::string_view rest) { return formatted("{}\t\t{}", 4990 + second, rest); };
    EXPECT_THAT(steps_of({at(0, "begin\touter"), at(1, "begin\tfirst"), at(5, "end"), at(3, "begin\tsecond"),
                          at(7, "end"), at(6, "end")}),
                ElementsAre("outer 0 -10--3", "first 1 -9--5", "second 1 -5--3"));
}

TEST(Marks, ANameNeverEndsInASpaceNorIsOne) {
    const std::string word(marks::longest_name - 1, 'x');
    EXPECT_EQ(marks::parse_line(word + " and more", arrival).value().name, word);
    EXPECT_EQ(marks::parse_line(std::string("\0load\0", 6), arrival).value().name, "load");
    EXPECT_FALSE(marks::parse_line(std::string(3, '\0'), arrival));
}

TEST(Marks, TheSearchForTheScriptEndsEvenIfParentsFormACircle) {
    const Sandbox sandbox;
    sandbox.add_process({.pid = 100, .name = "gpuscope", .parent = 101});
    sandbox.add_process({.pid = 101, .name = "timeout", .parent = 101});
    EXPECT_EQ(marks::calling_script(sandbox.root(), 100), 101);
}

TEST(Marks, OnlyOldFilesThatNobodyHoldsAreSwept) {
    const Sandbox sandbox;
    const marks::File living;
    const std::string name = "/" + std::string(base_name(living.path()));
    const auto long_ago = std::filesystem::file_time_type::clock::now() - 1h;
    for (const std::string& each :
         std::vector<std::string>{name + "-old", name + "-held", "/gpuscope-marks-abcdef", "/other"}) {
        sandbox.write(each, "");
        std::filesystem::last_write_time(sandbox.path(each), long_ago);
    }
    sandbox.write(name + "-new", "");
    sandbox.link(name + "-link", sandbox.path("/other"));
    const Descriptor holder(open(sandbox.path(name + "-held").c_str(), O_RDONLY | O_CLOEXEC));
    ASSERT_EQ(flock(holder.get(), LOCK_SH), 0);
    marks::sweep(sandbox.path(""));
    EXPECT_FALSE(exists(sandbox.path(name + "-old")));
    EXPECT_EQ(list_directory(sandbox.path("")).value().size(), 5);
}

TEST(Marks, NestingBeyondTheLimitStaysBalanced) {
    std::vector<std::string> lines(100, "--begin x");
    lines.insert(lines.end(), 100, "--end");
    const auto steps = steps_of(lines);
    EXPECT_EQ(steps.size(), StepTracker::deepest);
    EXPECT_EQ(steps.front(), "x 0 0-199");
}

TEST(Marks, TheReaderRestsAfterAFloodAndWakesForTheNextMark) {
    const marks::File file;
    Tail reader(file.path(), marks::longest_line);
    int count = 0;
    const auto take = [&](std::string_view, Anchor) { ++count; };
    const auto comes_due = [&](Duration patience) {
        PollSet poll;
        reader.watch(poll);
        poll.wake_by(now() + patience);
        poll.wait();
        return reader.due(poll);
    };
    for (int round = 1; round <= 2; ++round) {
        for (int i = 0; i < 3; ++i) {
            ASSERT_TRUE(marks::append(file.path(), "step\n"));
            ASSERT_TRUE(comes_due(60s));
            reader.read_lines(take);
        }
        ASSERT_TRUE(comes_due(60s));
        reader.read_lines(take);
        EXPECT_EQ(count, 3 * round);
        EXPECT_FALSE(comes_due(50ms));
    }
}

TEST(Marks, TheReaderJoinsPiecesCutsLongLinesAndSurvivesTruncation) {
    const marks::File file;
    Tail reader(file.path(), marks::longest_line);
    std::vector<std::string> names;
    const auto take = [&](std::string_view line, Anchor read_at) {
        names.push_back(marks::parse_line(line, read_at).value().name);
    };
    for (const std::string& piece :
         {std::string("lo"), std::string("ad\n\n"), std::string(3 << 20, 'x') + "\nnext\n"}) {
        ASSERT_TRUE(marks::append(file.path(), piece));
        while (reader.read_lines(take)) {
        }
    }
    for (const char* rewritten : {"a\n", "longer\nlast"}) {
        ASSERT_EQ(truncate(file.path().c_str(), 0), 0);
        marks::append(file.path(), rewritten);
        reader.read_lines(take);
    }
    reader.finish_lines(take);
    EXPECT_THAT(names, ElementsAre("load", std::string(marks::longest_name, 'x'), "next", "a", "longer", "last"));
}

TEST(MarkLines, AreMaskedInTheFormInWhichTheyAreKept) {
    using namespace std::string_view_literals;
    EXPECT_EQ(marks::parse_line("password\0=\0hush"sv, Anchor()).value().name, "password = ***");
}

} // namespace
} // namespace gpuscope::test
