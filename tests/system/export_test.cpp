#include "base/text.hpp"
#include "product.hpp"

namespace gpuscope::test {
namespace {

using testing::StartsWith;

class ExportCommand : public Product {
protected:
    ExportCommand() {
        use_real_proc();
        play(R"({"gpus": [{"utilization": 73, "gpm": null}, {}]})");
        sandbox.write("/out/.keep", "");
        const std::string script = R"("$0" mark =1+1; sleep 1.5)";
        EXPECT_EQ(run({"run", "-o", file, "--interval", "100ms", "--", "sh", "-c", script, program}).status, 0);
    }

    [[nodiscard]] std::string out(const std::string& name) const { return sandbox.path("/out/" + name); }

    std::string file = sandbox.path("/job.gpuscope");
};

TEST_F(ExportCommand, TheFormatFollowsTheOptionOrTheName) {
    const std::string csv = output({"export", file});
    EXPECT_THAT(csv, AllOf(StartsWith("time,seconds,host,gpu_index,"), HasSubstr(R"("'=1+1",73,,)")));
    EXPECT_THAT(output({"export", file, "--table", "steps"}), HasSubstr("duration_seconds"));
    for (const char* name : {"a.csv", "a.json", "a.perfetto.json"}) {
        EXPECT_EQ(output({"export", file, "-o", out(name)}), "");
    }
    EXPECT_EQ(read_file(out("a.csv")), csv);
    const Json document = Json::parse(read_value(out("a.json")));
    EXPECT_EQ(document["gpus"].size() + 1, std::ranges::count(csv, '\n'));
    EXPECT_EQ(document["steps"][0]["step"], "=1+1");
    EXPECT_THAT(document["job"], Not(IsEmpty()));
    EXPECT_EQ(read_file(out("a.perfetto.json")), output({"export", file, "--format", "perfetto"}));
}

TEST_F(ExportCommand, FromAndToChooseAPart) {
    const auto seconds = [&](const char* from, const char* to) {
        const Json document = Json::parse(output({"export", file, "--format", "json", "--from", from, "--to", to}));
        std::vector<double> all;
        for (const Json& row : document["gpus"]) {
            all.push_back(row["seconds"]);
        }
        return all;
    };
    std::vector<double> expected = seconds("0s", "1h");
    EXPECT_GT(std::erase_if(expected, [](double time) { return time < 0.5 || time > 1.2; }), 0U);
    EXPECT_EQ(seconds("0.5s", "1.2s"), expected);
}

TEST_F(ExportCommand, OverwritesOnlyWhenForcedAndNeverTheInput) {
    sandbox.write("/out/a.csv", "precious");
    EXPECT_THAT(run({"export", file, "-o", out("a.csv")}).err, HasSubstr("--force"));
    EXPECT_EQ(read_value(out("a.csv")), "precious");
    EXPECT_EQ(run({"export", file, "-o", out("a.csv"), "--force"}).status, 0);
    EXPECT_THAT(read_value(out("a.csv")), StartsWith("time,"));
    const auto before = read_file(file);
    sandbox.link("/out/link.csv", file);
    EXPECT_THAT(run({"export", out("link.csv"), "-o", file, "--force"}).err, HasSubstr("is an input"));
    EXPECT_EQ(read_file(file), before);
}

TEST_F(ExportCommand, AFailedExportLeavesNoFile) {
    bench::Launch limited = launch({"export", file, "-o", out("a.json")});
    limited.command.insert(limited.command.begin(), {"/bin/sh", "-c", R"(ulimit -f 1; exec "$@")", "sh"});
    const auto ending = Child(limited).finish(60s);
    ASSERT_TRUE(ending);
    EXPECT_EQ(ending->status, 1);
    EXPECT_THAT(ending->err, HasSubstr("a.json cannot be written"));
    EXPECT_THAT(list_directory(out("")).value(), ElementsAre(".keep"));
}

TEST_F(ExportCommand, StacksOfARecordingWithoutThemAreAnErrorAndLeaveNoFile) {
    for (const char* name : {"a.folded", "a.speedscope.json"}) {
        EXPECT_THAT(run({"export", SOURCE_FOLDER "/tests/data/recordings/v1.gpuscope", "-o", out(name)}).err,
                    HasSubstr("has no stacks"));
        EXPECT_FALSE(read_file(out(name)));
    }
    EXPECT_EQ(run({"export", file, "--format", "folded", "--table", "job"}).status, 2);
}

TEST_F(ExportCommand, WrongNamesAreErrorsOfUsage) {
    EXPECT_EQ(run({"export", file, "--format", "xml"}).status, 2);
    EXPECT_THAT(run({"export", file, "--table", "gpu"}).err, HasSubstr("gpus, gpu-processes"));
    EXPECT_EQ(run({"export", file, "--format", "perfetto", "--table", "job"}).status, 2);
    EXPECT_EQ(run({"export", file, "--format", "figure", "--table", "job"}).status, 2);
    EXPECT_EQ(run({"export", file, "--format", "figure", "--gpu", "0,"}).status, 2);
    EXPECT_EQ(run({"export", file, "--panels", "power"}).status, 2);
}

} // namespace
} // namespace gpuscope::test
