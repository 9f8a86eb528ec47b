#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

TEST(Units, ParsesDurations) {
    EXPECT_EQ(parse_duration("200ms"), 200ms);
    EXPECT_EQ(parse_duration("1.5s"), 1500ms);
    EXPECT_EQ(parse_duration("2"), 2s);
    EXPECT_EQ(parse_duration(" 5 min"), 5min);
    for (const char* bad : {"", "s", "-1s", "1x", "1e9s", "nan", "1.2.3", "99999999999999999999h"}) {
        ASSERT_FALSE(parse_duration(bad)) << bad;
        EXPECT_THAT(parse_duration(bad).error().remedy, HasSubstr("200ms"));
    }
}

TEST(Units, ParsesSizesAndInsistsOnAUnit) {
    EXPECT_EQ(parse_bytes("20GiB"), 20 * gibibyte);
    EXPECT_EQ(parse_bytes("20g"), 20 * gibibyte);
    EXPECT_EQ(parse_bytes("1.5GB"), 1.5e9);
    EXPECT_FALSE(parse_bytes("20"));
    EXPECT_FALSE(parse_bytes("-1GiB"));
}

TEST(Units, WritesValuesWithTheirUnits) {
    EXPECT_EQ(bytes_text(874 * mebibyte), "874 MiB");
    EXPECT_EQ(bytes_text(1000 * mebibyte), "1.0 GiB");
    EXPECT_EQ(bytes_text(12.34 * gibibyte), "12.3 GiB");
    EXPECT_EQ(elapsed_text(247), "4:07");
    EXPECT_EQ(elapsed_text(11047), "3:04:07");
    EXPECT_EQ(elapsed_text((12 * 86400) + 11047), "12d 03h");
    EXPECT_EQ(reading_text(7200, Unit::joules), "2.0 Wh");
    EXPECT_EQ(reading_text(0x1044, Unit::clock_reasons), "overheating, power cap, 0x1000");
    EXPECT_EQ(explained_text(Reason::no_permission, Unit::percent), "N/A (no permission)");
}

TEST(Metrics, DropRatherThanClamp) {
    const GpuMetric metric = "utilization_percent";
    EXPECT_EQ(metric.checked(100), Reading(100));
    EXPECT_EQ(metric.checked(37100), Reading(Reason::implausible));
    EXPECT_EQ(metric.checked(-1), Reading(Reason::implausible));
    EXPECT_EQ(metric.checked(std::nan("")), Reading(Reason::implausible));
    EXPECT_EQ(metric.checked(Reason::lost), Reading(Reason::lost));
}

} // namespace
} // namespace gpuscope::test
