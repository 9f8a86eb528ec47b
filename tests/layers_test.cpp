#include <filesystem>

#include "model/text.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

TEST(Layers, AFolderIncludesOnlyThoseBeforeIt) {
    const std::vector<std::string_view> order{"model", "health",   "platform", "sources", "sampler", "store",
                                              "job",   "analysis", "views",    "tui",     "server",  "cli"};
    const std::string source = SOURCE_FOLDER "/src/";
    const auto rank = [&](std::string_view path) {
        return std::ranges::find(order, take_until(path, '/')) - order.begin();
    };
    int includes = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(source)) {
        const std::string path = file.path().string().substr(source.size());
        const bool injected = path.starts_with("injected"); // It stands apart, and shares only its wire format.
        ASSERT_TRUE(injected || rank(path) < std::ssize(order)) << path;
        const std::string text = read_value(file.path());
        for (const std::string_view line : split(text, '\n')) {
            if (const auto included = value_of(line, "#include \"")) {
                ++includes;
                EXPECT_TRUE(injected
                                ? included->starts_with("injected/") || included->starts_with("sources/trace/wire.hpp")
                                : rank(*included) <= rank(path))
                    << path << ": " << line;
            }
        }
    }
    EXPECT_GT(includes, 100);
}

} // namespace
} // namespace gpuscope::test
