// Copies of /sys from ten real machines, which the LACT project collected. They are not part of this repository. The
// expected values were read from their files with the kernel's documentation, apart from the code under test.

#include "base/text.hpp"
#include "product.hpp"

namespace gpuscope::test {
namespace {

struct RealTree {
    std::string_view folder;
    bool integrated = false;
    std::string_view values; ///< in the order of `real_tree_metrics`
};

constexpr std::string_view real_tree_metrics =
    "utilization_percent memory_used_bytes memory_total_bytes temperature_celsius memory_temperature_celsius "
    "fan_percent power_watts power_limit_watts energy_counter_joules sm_clock_mhz memory_clock_mhz clock_reasons_mask "
    "pcie_generation pcie_width_lanes";

// An APU's memory is its VRAM and its GTT. A copy's counters stand still, so an Intel card's rates are not checked
// ("*").
constexpr auto real_trees = std::to_array<RealTree>({
    {"amd/phoenix", true, "0 1484292096 35728945152 25 - - 3.103 - - 800 400 - - -"},
    {"amd/strixpoint", true, "3 4461391872 16977874944 38 - - 9.087 - - 848 836 * - -"},
    {"amd/rx6900xt", false, "3 668274688 17163091968 56 54 0 36 289 - 500 1000 0 4 16"},
    {"amd/rx7800xt", false, "2 - - 24 48 34.9 32 236 - 2011 456 0 4 16"},
    {"amd/rx9070", false, "25 - - 48 72 45.9 49 200 - 900 1124 0 4 16"},
    {"amd/vega56", false, "0 16613376 8573157376 38 39 0 8 260 - 26 167 - 3 16"},
    {"intel/a380-i915", false, "* - - 55 - - - 55 25637.16 600 - 0 - -"},
    {"intel/a380-xe", false, "* - - 56 54 - - 55 59540.97 0 - 0 - -"},
    {"intel/b580-6.16", false, "* - - 46 48 - - - 29523.75 400 - 0 - -"},
    {"intel/tigerlake", true, "* 0 - - - - - - - 0 - 0 - -"},
});

using RealTrees = Product;

TEST_F(RealTrees, GiveTheValuesThatAreInTheirFiles) {
    const std::string archive =
        environment_variable("GPUSCOPE_SYSFS_TREES").value_or(SOURCE_FOLDER "/../shared/sysfs/lact-snapshots.tar.xz");
    if (!exists(archive)) {
        GTEST_SKIP() << "Set GPUSCOPE_SYSFS_TREES to an archive of LACT's tests/snapshots.";
    }
    ASSERT_EQ(Child({.command = {"tar", "-xf", archive, "-C", sandbox.path("")}}).finish(60s).value().status, 0);
    play(R"({"gpus": []})");
    for (const RealTree& tree : real_trees) {
        SCOPED_TRACE(tree.folder);
        sandbox.link("/sys/class/drm", sandbox.path(formatted("/{}", tree.folder)));
        const Json gpus = json({"snapshot", "--counters"})["gpus"];
        ASSERT_EQ(gpus.size(), 1U);
        EXPECT_EQ(gpus[0]["vendor"].get<std::string>(), tree.folder.substr(0, tree.folder.find('/')));
        EXPECT_EQ(gpus[0]["integrated"], tree.integrated);
        std::string_view values = tree.values;
        for (const std::string_view metric : split(real_tree_metrics, ' ')) {
            const Json& value = gpus[0]["metrics"].at(metric);
            if (const std::string_view expected = take_word(values); expected == "-") {
                EXPECT_EQ(value, nullptr) << metric;
            } else if (expected != "*") {
                EXPECT_NEAR(value.is_null() ? -1 : value.get<double>(), parse_number<double>(expected).value(), 0.05)
                    << metric;
            }
        }
        for (const Json& notice : gpus[0]["notices"]) {
            EXPECT_EQ(notice["id"], "shared-memory");
        }
    }
}

} // namespace
} // namespace gpuscope::test
