#include <filesystem>

#include "fuzz/targets.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

class FuzzTarget : public testing::TestWithParam<const char*> {};

TEST_P(FuzzTarget, MakesSomethingOfEachSeedAndNothingOfNoInput) {
    const std::filesystem::path folder = std::filesystem::path(SOURCE_FOLDER "/tests/fuzz/seeds") / GetParam();
    ASSERT_FALSE(std::filesystem::is_empty(folder));
    for (const auto& seed : std::filesystem::directory_iterator(folder)) {
        EXPECT_GT(fuzz::run_target(GetParam(), read_file(seed.path()).value()), 0) << seed.path();
    }
    EXPECT_EQ(fuzz::run_target(GetParam(), ""), 0);
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget,
                         testing::Values("host", "logs", "marks", "profiles", "prometheus", "python", "remote",
                                         "trace"),
                         [](const auto& each) { return each.param; });

} // namespace
} // namespace gpuscope::test
