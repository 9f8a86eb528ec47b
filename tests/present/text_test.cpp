#include "base/text.hpp"
#include "present/json/json.hpp"
#include "present/terminal/snapshot_text.hpp"
#include "present/wording/glyphs.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

std::string snapshot_of(const Sample& sample, int width) {
    TextLines document(width);
    write_snapshot(document, sample, true);
    return document.to_text(false);
}

TEST(Glyphs, T1_MakeAnyBytesInert) {
    const Locale locale("C.UTF-8");
    EXPECT_EQ(printable("a\x1b[2J\nb\x7f"), "a�[2J b�");
    EXPECT_EQ(printable("\xff\xc3(\xc0\xaf\xed\xa0\x80\xc2\x9b"), "��(������");
    EXPECT_EQ(printable("訓練 😀"), "訓練 😀");
    EXPECT_EQ(printable("a\xe2\x80\x8f"
                        "b"),
              "ab");
    EXPECT_EQ(text_width("訓練a"), 5);
    EXPECT_EQ(shortened("訓練訓練", 6), "訓練…");
    EXPECT_EQ(shortened("abc", 3), "abc");
    EXPECT_EQ(shortened("abc", 0), "");
}

TEST(Glyphs, T2_AreAsciiInTheCLocale) {
    EXPECT_EQ(printable("╭─ 60°C ⣿⣀ 訓…"), "+- 60 C #. ?~");
}

TEST(TextLines, WrapsAtSpacesAndInsideLongWords) {
    TextLines document(16);
    document.paragraph({"one two three abcdefghijklmnopq"}, {{"- "}});
    EXPECT_EQ(document.to_text(false), "- one two three\n  abcdefghijklmn\n  opq\n");
}

TEST(TextTable, GoesOnBelowWhereItIsTooWideAndLosesNoFigure) {
    TextTable table({{"Step"}, {"Time", Align::right}, {"Empty"}, {"Energy", Align::right}, {"Peak", Align::right}});
    table.add({{"epoch"}, {"57.6 s"}, {}, {"9.1 kJ"}, {"13.5 GiB"}});
    const auto text = [&](int width) {
        TextLines document(width);
        table.write_to(document);
        return document.to_text(false);
    };
    EXPECT_EQ(text(31), "Step     Time  Energy      Peak\nepoch  57.6 s  9.1 kJ  13.5 GiB\n");
    EXPECT_EQ(text(30), "Step     Time  Energy\nepoch  57.6 s  9.1 kJ\n\nStep       Peak\nepoch  13.5 GiB\n");
}

TEST(TextTable, AContinuedTableHasTheKeysOfOnlyTheRowsThatGoOn) {
    TextTable table({{"GPU"}, {.title = "PID", .is_key = true}, {"USER"}, {"COMMAND"}});
    table.add({{"0"}, {"100"}, {"someone"}, {}});
    table.add({{"0"}, {"101"}, {"someone"}, {"python train.py"}});
    TextLines document(20);
    table.write_to(document);
    EXPECT_EQ(document.to_text(false),
              "GPU  PID  USER\n0    100  someone\n0    101  someone\n\nPID  COMMAND\n101  python train.py\n");
}

TEST(Snapshot, T1_AHostileNameIsOneRowWithinTheWidth) {
    const Locale locale("C.UTF-8");
    Sample sample = make_sample(1);
    sample.gpus[0].processes = {make_process(7, "plain", 1)};
    const auto lines = std::ranges::count(snapshot_of(sample, 100), '\n');
    for (const std::string& name : hostile_names()) {
        sample.gpus[0].processes = {make_process(7, name, 1)};
        sample.gpus[0].device.name = name;
        const std::string text = snapshot_of(sample, 100);
        EXPECT_EQ(std::ranges::count(text, '\n'), lines);
        for (const std::string_view line : split(text, '\n')) {
            EXPECT_EQ(line, printable(line));
            EXPECT_LE(text_width(line), 100);
        }
    }
}

TEST(Snapshot, T1_JsonIsAsciiWithoutTagsAndKeepsValidText) {
    for (const std::string& name : hostile_names()) {
        Sample sample = make_sample(1);
        sample.gpus[0].processes = {make_process(7, name, 1)};
        const std::string text = snapshot_json(sample, std::nullopt);
        EXPECT_TRUE(std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~' && c != '<'); }));
        const std::string expected = name.starts_with("bad") ? "bad���" : name;
        EXPECT_EQ(Json::parse(text)["gpus"][0]["processes"][0]["name"], expected);
    }
}

TEST(Snapshot, BriefSumsMemoryByUser) {
    Sample sample = make_sample(2);
    sample.gpus[1].processes = {make_process(7, "a", 1), make_process(8, "b", 2)};
    TextLines document(TextLines::unlimited);
    write_brief_snapshot(document, {&sample, 1});
    EXPECT_THAT(split(document.to_text(false), '\n').size(), 3);
    EXPECT_THAT(document.to_text(false), testing::EndsWith("MiB  user(3.0 GiB)\n"));
}

} // namespace
} // namespace gpuscope::test
