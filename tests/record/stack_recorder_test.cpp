#include "record/stack_recorder.hpp"

#include <filesystem>

#include <sys/stat.h>

#include "base/text.hpp"
#include "store/encoder.hpp"
#include "store/reader.hpp"
#include "store/writer.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using stacks::python::Place;

class GatheredStacks : public testing::Test {
protected:
    /// All that has gathered, by way of a new file.
    void store() {
        const RecordingInfo info{.start = {start, 1s}, .end = start + 1s};
        encoder.restart(start);
        recorder.store(encoder.stacks());
        const std::string file = sandbox.path("/test.gpuscope");
        ASSERT_TRUE(store::Writer::create(file, IfExists::replace, encoder.take(info)).value().publish());
        const auto recording = store::open_recording(file).value();
        table = recording->stack_table().value();
        const auto take = [&](const StackSample& each) { last = table->frames_of(each.stack); };
        ASSERT_TRUE(recording->read_stacks(Instant::min(), never, {.sample = take}));
    }
    /// Gives the innermost frame, as it is stored.
    Frame seen(const std::vector<Place>& places) {
        stacks::python::Stack stack;
        for (const Place& place : places) {
            stack.places.push_back(std::make_shared<const Place>(place));
        }
        recorder.add_sample(thread, stack, origin, sample);
        store();
        return *last.back();
    }
    /// In a file of its own.
    Frame seen_in(const std::string& text, Place place) {
        place.file = formatted("file{}.py", ++files);
        sandbox.write("/" + place.file, text);
        return seen({place});
    }
    void use_command(const std::string& arguments) {
        sandbox.add_process({.command = join(split(arguments, '|'), std::string(1, '\0'))});
        origin = stacks::Origin::of(sandbox.root(), 100);
    }

    Sandbox sandbox;
    record::StackRecorder recorder{sandbox.root()};
    store::Encoder encoder{start};
    stacks::Origin origin{.folder = sandbox.path(""), .started = 24h * 365 * 200};
    SampledThread thread{100, 1, 100, "python"};
    StackSample sample{start + 1s, 10ms};
    std::shared_ptr<const StackTable> table;
    std::vector<const Frame*> last;
    int files = 0;
};

TEST_F(GatheredStacks, OwnAndInnermostFramesGetTheirTextAndOwnFilesAreKept) {
    sandbox.write("/train.py", "API_KEY = 'hush'\nif x:\n    fit(password='hush')  \n");
    sandbox.write("/site-packages/lib.py", "step()\nreturn loss.item() + 1\n");
    const std::string library = sandbox.path("/site-packages/lib.py");
    const Frame innermost =
        seen({{"<module>", "train.py", 3, 3, 4, 24}, {"fit", library, 1}, {"step", library, 2, 2, 7, 18}});
    EXPECT_EQ(*last[0], (Frame{.function = "<module>", .file = "train.py", .line = 3, .code = "fit(password='***')"}));
    EXPECT_EQ(last[1]->code, "");
    EXPECT_EQ(innermost.code, "return loss.item() + 1");
    EXPECT_EQ(innermost.expression, "loss.item()");
    EXPECT_EQ(seen({{"<module>", "train.py", 3, 3, 17, 23}}).expression, "'***'");
    EXPECT_THAT(table->sources,
                ElementsAre(testing::Pair("train.py", "API_KEY = '***'\nif x:\n    fit(password='***')  \n")));
}

TEST_F(GatheredStacks, AnExpressionIsOneShortLineThatKeepsItsCalls) {
    EXPECT_EQ(seen_in("y = f(\n    a,  # first\n    b\n).cpu()\n", {"f", "", 1, 4, 4, 7}).expression, "f(a, b).cpu()");
    EXPECT_EQ(seen_in("for x in loader:\n    x.item()\n", {"f", "", 1, 2, 0, 12}).expression, "for x in loader:");
    const std::string many(120, 'a');
    EXPECT_EQ(seen_in(formatted("f({0}).to({0})", many), {"f", "", 1, 1, 0, 248}).expression, "f(...).to(...)");
    EXPECT_THAT(seen_in(many + ".item()", {"f", "", 1, 1, 0, 127}).expression,
                AllOf(testing::EndsWith("a.item()"), HasSubstr("..."), testing::SizeIs(testing::Le(100))));
    EXPECT_EQ(seen_in("f()\n", {"f", "", 1, 1, 0, 9}).expression, "");
    EXPECT_EQ(seen_in("f()\n", {"f", "", 1, 2'000'000'000, 0, 1}).expression, "");
    EXPECT_EQ(seen_in("f()\n", {"f", "", 2}).code, "");
}

TEST_F(GatheredStacks, FilesAreDecodedAsPythonDoes) {
    EXPECT_EQ(seen_in("\xEF\xBB\xBFgo()\r\n", {"f", "", 1, 1, 0, 4}).expression, "go()");
    EXPECT_EQ(seen_in("a\r\nb\rc\nd", {"f", "", 3}).code, "c");
    EXPECT_EQ(seen_in("#!/bin/python\n# -*- coding: latin-1 -*-\n\xE9 = go()\n", {"f", "", 3, 3, 5, 9}).expression,
              "go()");
    EXPECT_EQ(last[0]->code, "é = go()");
    EXPECT_EQ(seen_in("# coding=unheard-of\ngo()\n", {"f", "", 2}).code, "");
    EXPECT_EQ(seen_in(std::string("go()\n\0", 6), {"f", "", 1}).code, "");
}

TEST_F(GatheredStacks, OnlyRegularFilesOfBoundedSizeAreRead) {
    ASSERT_EQ(mkfifo(sandbox.path("/pipe.py").c_str(), S_IRWXU), 0);
    EXPECT_EQ(seen({{"f", "pipe.py", 1}}).code, "");
    EXPECT_EQ(seen({{"f", "/dev/zero", 1}}).code, "");
    EXPECT_EQ(seen_in("go()\n" + std::string(2'000'000, '\n'), {"f", "", 1}).code, "");
    EXPECT_EQ(seen_in("go()\n" + std::string(600'000, '\n'), {"f", "", 1}).code, "go()");
    EXPECT_THAT(table->sources, IsEmpty());
}

TEST_F(GatheredStacks, AFileThatWasEditedSinceTheStartShowsOnlyItsOldText) {
    namespace fs = std::filesystem;
    const auto write_at = [&](const std::string& name, const std::string& text, Duration unix_time) {
        sandbox.write(name, text);
        fs::last_write_time(sandbox.path(name), fs::file_time_type::clock::from_sys(std::chrono::sys_time(unix_time)));
    };
    const auto unix_now = [] {
        return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch());
    };
    origin.started = unix_now() - 100s;
    write_at("/copied.py", "new1\n", origin.started - 100s); // as by `cp -p`
    EXPECT_EQ(seen({{"f", "copied.py", 1}}).code, "");
    write_at("/a.py", "old1\nold2\n", origin.started);
    origin.started = unix_now() - 10ms;
    EXPECT_EQ(seen({{"f", "a.py", 1}}).code, "old1");
    write_at("/a.py", "new1\nnew2\n", origin.started + 100s);
    write_at("/b.py", "new1\n", origin.started + 100s);
    EXPECT_EQ(seen({{"f", "a.py", 2}}).code, "old2");
    EXPECT_EQ(seen({{"f", "b.py", 1}}).code, "");
    origin.started = 24h * 365 * 200;
    EXPECT_EQ(seen({{"f", "a.py", 2}}).code, "new2");
    EXPECT_THAT(table->sources, IsEmpty());
}

TEST_F(GatheredStacks, OnlyTheCommandsOwnCodeGetsItsText) {
    use_command("python|-W|ignore|-uc|def go():\n  work()\ngo()|-c|other");
    const Place top{"<module>", "<string>", 3};
    EXPECT_EQ(seen({top, {"go", "<string>", 2}}).code, "work()");
    EXPECT_EQ(last[0]->code, "go()");
    for (const char* const function : {"<module>", "__create_fn__.<locals>.__init__"}) {
        EXPECT_EQ(seen({top, {function, "<string>", 2}}),
                  (Frame{.function = function, .file = "<generated>", .line = 2}));
    }
    for (const char* const other : {"python|-c|from multiprocessing.spawn import spawn_main", "python|a.py|-c|x"}) {
        use_command(other);
        EXPECT_FALSE(seen({{"<module>", "<string>", 1}}).is_own());
    }
}

TEST_F(GatheredStacks, ACellGetsItsNameAndText) {
    recorder.add_source("/tmp/ipykernel_1/2.py", "x = 1\ntrain(x)\n", Language::python, "Cell 3");
    const Frame frame = seen({{"<module>", "/tmp/ipykernel_1/2.py", 2}});
    EXPECT_TRUE(frame.file == "Cell 3" && frame.code == "train(x)" && table->sources.contains("Cell 3"));
}

TEST_F(GatheredStacks, ADeepStackKeepsBothEnds) {
    std::vector<Frame> frames;
    for (int line = 1; line <= 5000; ++line) {
        frames.push_back({.language = Language::r, .function = "f", .line = line, .code = "f(password = 'hush')"});
    }
    recorder.add_sample(thread, frames, sample);
    store();
    EXPECT_EQ(last.size(), 400);
    EXPECT_TRUE(last.front()->line == 1 && last.back()->line == 5000);
    EXPECT_EQ(last.back()->code, "f(password = '***')");
}

TEST_F(GatheredStacks, StacksStayRightWhenTheTableIsBegunAnew) {
    for (int i = 0; i < 21'000; ++i) {
        recorder.add_sample(thread, std::array{Frame{.function = std::to_string(i)}}, sample);
    }
    recorder.store(encoder.stacks());
    recorder.add_sample(thread, std::array{Frame{.function = "7"}}, sample);
    recorder.store(encoder.stacks());
    EXPECT_THAT(encoder.take({}).rows, testing::SizeIs(testing::Gt(3 * 21'000)));
    EXPECT_EQ(seen({{"again", "", 0}}).function, "again");
    EXPECT_EQ(table->frames.size(), 1);
}

} // namespace
} // namespace gpuscope::test
