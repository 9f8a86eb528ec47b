#include <filesystem>
#include <random>

#include "base/text.hpp"
#include "store/copy.hpp"
#include "store/encoder.hpp"
#include "store/reader.hpp"
#include "support/memory_recording.hpp"
#include "support/recordings.hpp"

namespace gpuscope::test {
namespace {

/// Each sample and sum as a line, whatever its numbers are.
std::vector<std::string> stacks_in(Recording& recording, Duration from = 0s, Duration to = 24h) {
    const auto table = recording.stack_table().value();
    const Instant zero = recording.info().start.instant;
    std::vector<std::string> lines;
    const auto where = [&](std::uint32_t thread, StackId stack) {
        const SampledThread& who = table->threads.at(thread);
        return formatted("{} {} {} {} {}: ", who.pid, who.parent_pid, who.tid, who.name, who.rank.value_or(-1)) +
               join(table->frames_of(stack), ";", [](const Frame* frame) {
                   return formatted("{} {} {}:{} {} {} {}", static_cast<int>(frame->language), frame->function,
                                    frame->file, frame->line, frame->library, frame->code, frame->expression);
               });
    };
    const auto sample = [&](const StackSample& each) {
        lines.push_back(formatted("{:08} {} {} {} {}", (each.time - zero) / 1ms, each.span / 1ms,
                                  thread_state_id(each.state), each.holds_gil, where(each.thread, each.stack)));
    };
    const auto calls = [&](const CallSum& sum) {
        lines.push_back(formatted("{} {} {} {} {} {} {} {}", trace_kind_id(sum.kind), sum.name, (sum.from - zero) / 1ms,
                                  (sum.to - zero) / 1ms, join(sum.steps, ","), sum.count, sum.seconds,
                                  where(sum.thread, sum.stack)));
    };
    const auto turns = [&](const LoopTurns& row) {
        lines.push_back(formatted("loop {} {} {} {} {} {} {}", (row.from - zero) / 1ms, (row.to - zero) / 1ms,
                                  row.turns, row.looks, row.restarts, row.uncounted / 1ms,
                                  where(row.thread, row.stack)));
    };
    EXPECT_TRUE(recording.read_stacks(zero + from, zero + to, {sample, calls, turns}));
    std::ranges::sort(lines);
    return lines;
}

class StoredStacks : public testing::Test {
protected:
    StoredStacks() {
        made->add_stack(main, {outer, inner}, 0s, 4s, ThreadState::running, 13ms);
        made->add_stack(main, {outer}, 5s, 9s, ThreadState::pipe, 7ms);
        made->add_stack({11, 10, 12, "worker", 0}, {}, 1s, 10s, ThreadState::blocked, 3s);
        made->stack_samples.front().holds_gil = true;
        made->turns.push_back({start + 1s, start + 3s, made->stacks.thread(main),
                               made->stacks.stack(std::vector{outer}), 70, 20, 1, 90ms});
        made->add_calls(main, {outer, {Language::native, "step", "a.cu", 3, "liba.so"}},
                        {.kind = TraceKind::copy,
                         .name = "in_pinned",
                         .from = start + 2s,
                         .to = start + 3s,
                         .steps = {"a", "b"},
                         .count = 2.5,
                         .seconds = 0.25});
        made->stacks.table.sources["train.py"] = "import torch\n";
    }
    void write() const {
        const auto source = [&](const Recording::Visitor& visit) {
            std::ignore = made->read(start, start, visit);
            return store::Remainder{.info = made->facts, .stacks = made};
        };
        ASSERT_TRUE(store::write_recording(file, IfExists::replace, source).value().publish());
    }
    [[nodiscard]] std::unique_ptr<Recording> opened() const { return store::open_recording(file).value(); }
    [[nodiscard]] store::Database database() const { return {file, store::Database::Access::write, 0s}; }

    Sandbox sandbox;
    std::string file = sandbox.path("/stacks.gpuscope");
    std::shared_ptr<MemoryRecording> made = std::make_shared<MemoryRecording>(10s);
    SampledThread main{10, 1, 10, "python"};
    Frame outer{.function = "<module>", .file = "train.py", .line = 27, .code = "step()"};
    Frame inner{
        .function = "step", .file = "train.py", .line = 9, .code = "x = loss.item()", .expression = "loss.item()"};
};

TEST_F(StoredStacks, ComeBackWholeAndByRange) {
    write();
    const auto recording = opened();
    EXPECT_EQ(stacks_in(*recording), stacks_in(*made));
    EXPECT_EQ(recording->stack_table().value()->sources, made->stacks.table.sources);
    for (const Duration from : {0ms, 13ms, 2999ms, 3001ms, 5007ms}) {
        EXPECT_EQ(stacks_in(*recording, from, from + 1300ms), stacks_in(*made, from, from + 1300ms));
    }
    const std::string copy = sandbox.path("/copy.gpuscope");
    ASSERT_TRUE(store::write_recording(copy, IfExists::replace, store::salvaged(file)).value().publish());
    EXPECT_EQ(stacks_in(*store::open_recording(copy).value()), stacks_in(*made));
}

TEST_F(StoredStacks, AFileWithoutThemHasNoTable) {
    made = std::make_shared<MemoryRecording>(10s);
    write();
    EXPECT_EQ(opened()->stack_table().value(), nullptr);
    EXPECT_THAT(stacks_in(*opened()), IsEmpty());
}

TEST_F(StoredStacks, AGrowingFileGivesOnlyNumbersOfTheTableThatWasAskedFor) {
    RecordingInfo info = made->facts;
    info.complete = false;
    info.end = start;
    store::Encoder encoder(start);
    store::Writer writer = store::Writer::create(file, IfExists::replace, encoder.take(info)).value();
    ASSERT_TRUE(writer.publish());
    const auto recording = opened();
    const auto grow = [&](const StackSample& sample) {
        encoder.stacks().forget_table();
        encoder.stacks().add(made->stacks.table, sample);
        info.end = sample.time;
        const store::Batch batch = encoder.take(info);
        return !writer.commit({&batch, 1}) && recording->refresh().value();
    };
    EXPECT_EQ(recording->stack_table().value(), nullptr);
    ASSERT_TRUE(grow(made->stack_samples.front()));
    const auto first = recording->stack_table().value();
    ASSERT_TRUE(grow(made->stack_samples.back()));
    int count = 0;
    ASSERT_TRUE(recording->read_stacks(Instant::min(), never, {.sample = [&](const StackSample&) { ++count; }}));
    EXPECT_EQ(count, 1);
    EXPECT_EQ(stacks_in(*recording).size(), 2);
    EXPECT_EQ(first->threads.size(), 1);
}

TEST_F(StoredStacks, AHostileFileGivesASoundTable) {
    for (const char* const sql : {
             "UPDATE stacks SET caller = stack",
             "UPDATE stacks SET caller = 3 - caller, frame = 1",
             "UPDATE stacks SET frame = -9e18 WHERE stack = 2",
             "UPDATE packed_frames SET language = 77 - 76 * (frame = 1), line = 9e18, file = 'x'",
             "DELETE FROM stack_threads WHERE thread = 1",
             "UPDATE packed_calls SET from_ms = 9e300, to_ms = NULL, count = -1, seconds = 9e999",
             "UPDATE packed_stack_samples SET codes = x'08ffffffffff7f05fcffffff7f05ffffffffffffffffffffff'",
             "UPDATE packed_stack_samples SET key = 9223372036854775807 - key",
             ("WITH RECURSIVE n(i) AS (SELECT 4 UNION SELECT i + 1 FROM n WHERE i < 3000) "
              "INSERT INTO stacks SELECT i, i - 1, 1 FROM n"),
         }) {
        write();
        database().execute(sql);
        const auto recording = opened();
        const auto table = recording->stack_table().value();
        for (StackId id = 1; id < table->nodes.size(); ++id) {
            ASSERT_TRUE(table->nodes[id].caller < id && table->nodes[id].frame < table->frames.size()) << sql;
        }
        EXPECT_LT(table->nodes.size(), 1100) << sql;
        EXPECT_LE(stacks_in(*recording).size(), stacks_in(*made).size()) << sql;
    }
}

TEST_F(StoredStacks, RandomCodesGiveOnlySamplesThatCanBe) {
    write();
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    std::string codes;
    while (codes.size() < 50000) {
        codes += static_cast<char>(random() % (random() % 50 == 0 ? 256 : 20));
    }
    database().prepare("UPDATE packed_stack_samples SET codes = ?").with({store::Blob{codes}}).step();
    const auto recording = opened();
    const auto table = recording->stack_table().value();
    int count = 0;
    const auto check = [&](const StackSample& sample) {
        count += 1;
        ASSERT_TRUE(sample.thread < table->threads.size() && sample.stack < table->nodes.size() &&
                    sample.state <= ThreadState::blocked && sample.time <= recording->info().end &&
                    sample.time - sample.span >= recording->info().start.instant);
    };
    ASSERT_TRUE(recording->read_stacks(Instant::min(), never, {.sample = check}));
    EXPECT_GT(count, 0);
}

TEST_F(StoredStacks, ATruncatedFileGivesUpWhatItStillHas) {
    made->facts.end = start + 200s;
    made->add_stack(main, {outer}, 10s, 200s);
    write();
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 8192);
    const std::string copy = sandbox.path("/copy.gpuscope");
    ASSERT_TRUE(store::write_recording(copy, IfExists::replace, store::salvaged(file)).value().publish());
    EXPECT_TRUE(std::ranges::includes(stacks_in(*made), stacks_in(*store::open_recording(copy).value(), 0s, 1s)));
}

TEST_F(StoredStacks, TheManualsQueryUnpacksTheSamples) {
    write();
    const std::string manual = read_value(SOURCE_FOLDER "/docs/reference/format.md");
    const std::size_t at = manual.find("CREATE TEMP VIEW stack_samples");
    const store::Database connection = database();
    connection.execute(manual.substr(at, manual.find("```", at) - at));
    EXPECT_EQ(connection.integer("SELECT count(*) FROM stack_samples"), made->stack_samples.size());
    EXPECT_EQ(connection.integer("SELECT round(1000 * sum(span_seconds)) FROM stack_samples JOIN stacks USING (stack) "
                                 "JOIN stack_frames USING (frame) WHERE line = 27 AND state = 8 AND seconds > 5"),
              4000);
}

} // namespace
} // namespace gpuscope::test
