#include <array>

#include <unistd.h>

#include "base/text.hpp"
#include "inputs/logs/numbers.hpp"
#include "platform/file.hpp"
#include "support/logs.hpp"

namespace gpuscope::test {
namespace {

using SavedLog = LogTest;
using DamagedLog = LogTest;
using LogTimes = LogTest;

std::string utf16(const std::string& ascii, bool big_endian) {
    std::string wide = big_endian ? "\xFE\xFF" : "\xFF\xFE";
    for (const char c : ascii) {
        wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
    }
    return wide;
}

/// A log of one GPU with these stamps.
std::string stamped(const std::vector<std::string>& stamps) {
    return "index;fan.speed;timestamp\n0;1;" + join(stamps, "\n0;1;") + "\n";
}

TEST_F(SavedLog, GivesWhatTheCleanOneGives) {
    const std::string clean = fixture("query.csv");
    const std::string windows = replaced(clean, "\n", "\r\n");
    const std::string bare = replaced(replaced(replaced(clean, " %", ""), " MiB", ""), " W", "");
    const std::vector<std::string> forms{
        "\xEF\xBB\xBF" + windows,
        utf16(windows, false),
        utf16(windows, true),
        replaced(clean, "\n", "\r"),
        replaced(replaced(clean, ", ", ",\u00A0"), " %", "\u202F%"),
        replaced(clean, "memory.used [MiB]", "Memory Used MiB"),
        replaced(clean, ", ", "\t"),
        replaced(clean, "\n", ",,\n,,,\n"),
        replaced(replaced(bare, ", ", ";"), ".", ","),
        "\"" + replaced(replaced(clean, ", ", "\",\""), "\n", "\"\n\""),
        "\"" + replaced(clean, "\n", "\"\n\""),
        "sep=,\nRun 7, with 2 GPUs\nExported, 2025-06-14\n\n" + clean + "Total,,,,,307,,,\n",
        replaced(bare, " 40123", "\"40,123\""),
        replaced(clean, "2025/06/13", "13/06/2025"),
        clean.substr(0, clean.size() - 1),
        bare.substr(0, bare.size() - 1),
        clean + std::string(5000, '\0'),
    };
    const std::string expected = import_text(clean).digest();
    for (const std::string& form : forms) {
        EXPECT_EQ(import_text(form).digest(), expected) << form;
    }
}

TEST_F(SavedLog, MayBeLongerThanWhatIsReadAtOnce) {
    std::string text = "index, fan.speed\r\n";
    for (int row = 0; row < 12000; ++row) {
        text += "0, 100\r\n";
    }
    for (const std::string& form : {text, utf16(text, false)}) {
        const Imported got = import_text(form, {.interval = 1s});
        EXPECT_EQ(got.readings("fan_percent"), std::vector<Reading>(12000, 100.0));
        EXPECT_EQ(got.notes, "");
    }
}

TEST_F(SavedLog, MayComeThroughAPipe) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Descriptor reading(ends[0]);
    ASSERT_EQ(write_all(Descriptor(ends[1]).get(), fixture("query.csv")), 0);
    EXPECT_EQ(import_files({formatted("/dev/fd/{}", reading.get())}).digest(),
              import_text(fixture("query.csv")).digest());
}

TEST(LogNumbers, AreReadInAnyLocalesSpelling) {
    const logs::Scale watts{Unit::watts};
    const logs::Scale megahertz{Unit::megahertz};
    const std::vector<std::tuple<std::string, logs::Scale, char, Reading>> cases{
        {"71,25", watts, ';', 71.25},          {"71,250", watts, ';', 71.25},
        {"1,200", watts, ',', 1200.0},         {"1.234,5 W", watts, ';', 1234.5},
        {"1,234.5", watts, ',', 1234.5},       {"7.125E+01", watts, ',', 71.25},
        {"1.410", megahertz, ';', 1410.0},     {"1.410", megahertz, ',', 1.41},
        {"1 410", megahertz, ';', 1410.0},     {"1.234.567", {Unit::bytes}, ';', 1234567.0},
        {"45%", {Unit::percent}, ',', 45.0},   {"-5", {Unit::celsius}, ',', -5.0},
        {"1.2.3", watts, ',', Reason::failed}, {"12 3", watts, ',', Reason::failed},
        {"inf", watts, ',', Reason::failed},
    };
    for (const auto& [cell, scale, separator, reading] : cases) {
        EXPECT_EQ(logs::parse_quantity(cell, scale, separator).reading, reading) << cell;
    }
}

TEST_F(DamagedLog, CutAtAnyByteGivesNoWrongValue) {
    const std::string bare = "timestamp, index, memory.used [MiB]\n10:00:00.0, 0, 1000\n10:00:01.0, 0, 10000\n";
    const std::string percent = "timestamp, index, fan.speed\n10:00:00.0, 0, 10\n10:00:01.0, 0, 100\n";
    for (const std::string& text : {fixture("query.csv"), replaced(fixture("query.csv"), " W\n", "\n"),
                                    fixture("dmon.txt"), fixture("run_device_metrics.csv"),
                                    replaced(fixture("run_device_metrics.csv"), "8e", "8.5e"), bare, percent}) {
        const Imported whole = import_text(text);
        for (std::size_t length = text.rfind('\n', text.size() - 2) + 3; length < text.size(); ++length) {
            const Imported cut = import_text(text.substr(0, length));
            ASSERT_EQ(cut.error, "") << text.substr(0, length);
            const int gpu = whole.samples.back().gpus.back().device.index;
            for (const GpuMetric metric : GpuMetric::all()) {
                const std::vector<Reading> readings = cut.readings(metric, gpu);
                EXPECT_TRUE(!readings.back().known() ||
                            readings.back() == whole.readings(metric, gpu)[readings.size() - 1])
                    << text.substr(0, length);
            }
            EXPECT_TRUE(cut.digest() == whole.digest() || cut.notes != whole.notes) << text.substr(0, length);
        }
    }
}

TEST_F(DamagedLog, CountsALastLineThatIsPlainlyWhole) {
    for (const std::string& text :
         {fixture("dmon.txt"), fixture("run_device_metrics.csv"), std::string("temperature.gpu\n27\n"),
          std::string("pstate\nP0\n"), std::string("memory.total, memory.used\n16384, 9000\n")}) {
        EXPECT_EQ(import_text(text.substr(0, text.size() - 1)).digest(), import_text(text).digest()) << text;
    }
}

TEST_F(DamagedLog, SkipsAndNotesTheDriversMessages) {
    const std::string clean = fixture("query.csv");
    const std::string message = "Unable to determine the device handle for GPU 0000:5E:00.0: Unknown Error\n";
    const Imported got = import_text("Failed to initialize NVML: Driver/library version mismatch\n" +
                                     replaced(clean, "90.00 W\n", "90.00 W\n" + message));
    EXPECT_EQ(got.digest(), import_text(clean).digest());
    EXPECT_THAT(got.notes,
                HasSubstr("2 lines that are not data rows were skipped (first at line 1 of gpu.csv: \"Failed to"));
}

TEST_F(DamagedLog, GoesOnWhereALoggerWasStartedAgain) {
    const std::string first =
        "timestamp, fan.speed, memory.used\n2025/06/13 10:00:00.000, 1, 50\n2025/06/13 10:00:01.000, 2, 5";
    for (const std::string second :
         {"2025/06/13 10:00:09.000, 3, 50\n", "timestamp, fan.speed\n2025/06/13 10:00:09.000, 3\n"}) {
        const Imported got = import_text(first + second);
        EXPECT_THAT(got.readings("fan_percent"), ElementsAre(1, 3)) << second;
        EXPECT_THAT(got.notes, HasSubstr("1 line that was cut short"));
    }
}

TEST_F(DamagedLog, ThatIsNoLogIsCalledSo) {
    for (const std::string& text :
         {std::string(), std::string("Dear all,\nthe GPU is hot, 91 degrees.\n"), std::string("\x1F\x8B\x08\x01"),
          std::string("\177ELF\2\1\0\0005\n", 10), std::string("a,b\n1.5,2\n"), std::string(70000, 'x')}) {
        EXPECT_THAT(import_text(text).error, HasSubstr("gpu.csv is neither a gpuscope recording nor a known log"));
    }
    EXPECT_THAT(import_text("timestamp, fan.speed\n").error, HasSubstr("no row"));
    EXPECT_THAT(import_text("index, fan.speed\n0, 1, 2\n").error, HasSubstr("line 2 has 3 cells for 2 columns"));
    EXPECT_THAT(import_files({sandbox.path("/absent")}).error, HasSubstr("Cannot open"));
}

TEST_F(DamagedLog, BeyondALimitIsRefused) {
    const std::string start = "index, fan.speed\n0, 1\n";
    EXPECT_THAT(import_text(start + std::string(70000, '1')).error,
                HasSubstr("line 3 is longer than the limit of 65536"));
    EXPECT_THAT(import_text(start + replaced(std::string(1100, '1'), "1", "1,")).error, HasSubstr("limit of 1024"));
    EXPECT_THAT(import_text(start + "256, 1\n").error, HasSubstr("the limit is 255"));
}

TEST_F(LogTimes, AreReadInAnySpelling) {
    for (const std::string stamp :
         {"2025/06/13 10:00:00.000", "2025-06-13T10:00:00Z", "2025-06-13T12:00:00+02:00", "2025-06-13 06:30:00 -0330",
          "13.06.2025 10:00", "6/13/25 10:00:00 AM", "13-Jun-2025 10:00:00", "June 13, 2025 10:00",
          "Fri Jun 13 10:00:00 UTC 2025", "45821,4166666667", "1749808800", "1749808800000"}) {
        const Imported got = import_text(stamped({stamp}));
        EXPECT_EQ(got.log.info.start.unix_time, 1749808800s) << stamp << got.error;
    }
    EXPECT_THAT(import_text(stamped({"2025/02/30 10:00:00"})).error, HasSubstr("cannot be read"));
}

TEST_F(LogTimes, NeedAFlagWhereDayAndMonthAreInDoubt) {
    const std::string text = stamped({"03/06/2025 00:00:00"});
    EXPECT_FALSE(import_text(text).log.info.has_wall_clock);
    EXPECT_THAT(import_text(text).notes, HasSubstr("--date-order"));
    EXPECT_THAT(import_text(stamped({"3/6/2025 23:59:59", "4/6/2025 0:00:01"})).seconds(), ElementsAre(0, 2));
    EXPECT_THAT(import_text(stamped({"6/12/2025 23:59:59", "6/13/2025 0:00:01"})).seconds(), ElementsAre(0, 2));
    EXPECT_FALSE(import_text(stamped({"3/6/2025 10:00:00", "5/6/2025 10:00:00"})).log.info.has_durations);
    EXPECT_EQ(import_text(text, {.date_order = logs::DateOrder::day_first}).log.info.start.unix_time, 1748908800s);
    EXPECT_EQ(import_text(text, {.date_order = logs::DateOrder::month_first}).log.info.start.unix_time, 1741219200s);
    EXPECT_THAT(import_text(stamped({"6/6/2025 23:59:59", "6/7/2025 0:00:00"})).seconds(), ElementsAre(0, 1));
    EXPECT_THAT(import_text(stamped({"30/6/2025 23:59:59", "1/7/2025 0:00:00"})).seconds(), ElementsAre(0, 1));
}

TEST_F(LogTimes, WithoutADateGoRound) {
    const Imported got = import_text(stamped({"23:59:58", "00:00:01"}));
    EXPECT_THAT(got.seconds(), ElementsAre(0, 3));
    EXPECT_FALSE(got.log.info.has_wall_clock);
    EXPECT_THAT(import_text(stamped({"59:59.5", "00:00.5"})).seconds(), ElementsAre(0, 1));
}

TEST_F(LogTimes, RunOnWhenSummerTimeBeginsAndEnds) {
    const std::string autumn = stamped({"2025/10/26 02:59:55", "2025/10/26 02:00:00", "2025/10/26 02:00:05"});
    EXPECT_THAT(import_text(autumn).seconds(), ElementsAre(0, 5, 10));
    set_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    const Imported got = import_text(autumn);
    EXPECT_THAT(got.seconds(), ElementsAre(0, 5, 10));
    EXPECT_EQ(got.log.info.start.unix_time, 1761440395s);
    EXPECT_THAT(got.notes, Not(HasSubstr("backward jump")));
    EXPECT_THAT(import_text(stamped({"2025/03/30 01:59:59", "2025/03/30 03:00:00"})).seconds(), ElementsAre(0, 1));
}

TEST_F(LogTimes, NeverGoBack) {
    const Imported joined = import_text(stamped({"10:00:10", "10:00:11", "10:00:00", "10:00:02", "10:01:00"}));
    EXPECT_THAT(joined.seconds(), ElementsAre(0, 1, 2, 4, 50));
    EXPECT_THAT(joined.notes, HasSubstr("1 backward jump in time"));
    const Imported twice = import_text(stamped({"10:00:00.000", "10:00:00.000", "10:00:00.001"}));
    EXPECT_THAT(twice.seconds(), ElementsAre(0, 0.001));
    EXPECT_THAT(twice.notes, HasSubstr("less than a millisecond"));
    EXPECT_THAT(import_text(stamped({"10:00:02", "10:00:01", "10:00:00"})).error, HasSubstr("run backwards"));
    EXPECT_THAT(import_text(stamped({"2190/01/01 10:00", "1980/01/01 10:00"})).error, HasSubstr("by years"));
    EXPECT_THAT(import_text("time,index,fan.speed\n10:00:00,0,1\n10:00:05,0,1\n10:00:00,1,1\n").error,
                HasSubstr("Sort"));
}

TEST_F(LogTimes, NeedTheIntervalWhereTheyAreMissingOrCoarse) {
    const std::string none = "index, fan.speed\n0, 1\n0, 2\n";
    EXPECT_THAT(import_text(none).readings("fan_percent"), ElementsAre(1, 2));
    EXPECT_FALSE(import_text(none).log.info.has_durations);
    EXPECT_TRUE(import_text(none, {.interval = 1s}).log.info.has_durations);
    EXPECT_THAT(import_text("1\n2\n", {.columns = {"fan.speed"}}).notes, HasSubstr("--interval"));
    EXPECT_THAT(import_text(none, {.interval = 200ms}).seconds(), ElementsAre(0, 0.2));
    const std::string minutes = stamped({"6/13/2025 10:00", "6/13/2025 10:00", "6/13/2025 10:01", "6/13/2025 10:01"});
    EXPECT_FALSE(import_text(minutes).log.info.has_durations);
    EXPECT_THAT(import_text(minutes, {.interval = 5s}).seconds(), ElementsAre(0, 5, 10, 15));
}

} // namespace
} // namespace gpuscope::test
