#include <filesystem>

#include "base/text.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

struct Layer {
    std::string_view folder;
    std::string_view may_include; ///< besides itself and base/
};

/// A folder may only name folders above it in this list, so the list cannot hold a circle.
constexpr auto layers = std::to_array<Layer>({
    {"base", ""},
    {"model", ""},
    {"platform", ""},
    {"host", "model platform"},
    {"stacks", "model platform host"},
    {"gpu", "model platform host"},
    {"health", "model"},
    {"sampler", "model platform host gpu health"},
    {"store", "model platform"},
    {"inputs", "model platform store"},
    {"remote", "model platform inputs"},
    {"record", "model platform host stacks sampler store"},
    {"stats", "model"},
    {"knowledge", ""},
    {"diagnosis", "model health stats knowledge"},
    {"compare", "model stats knowledge diagnosis"},
    {"fleet", "model platform health diagnosis"},
    {"present", "model platform health stats knowledge diagnosis compare fleet"},
    {"glance", "model platform host sampler diagnosis"},
    {"tui", "model platform host health sampler remote record diagnosis present glance"},
    {"server", "model platform host health sampler remote stats diagnosis fleet present glance"},
    {"cli", "model platform gpu host health sampler store inputs record stats diagnosis compare fleet present glance "
            "remote tui server"},
});

bool may_include(std::string_view folder, std::string_view header) {
    const std::string_view target = header.substr(0, header.find('/'));
    if (folder == "injected") { // It is loaded into the job, and shares little with the rest.
        return target == folder || header.starts_with("record/trace/wire.hpp") ||
               header.starts_with("stacks/python/interpreter.hpp");
    }
    const auto* layer = std::ranges::find(layers, folder, &Layer::folder);
    return layer != layers.end() &&
           (target == folder || target == "base" || std::ranges::count(split(layer->may_include, ' '), target) > 0);
}

TEST(Layers, AFolderIncludesOnlyWhatIsListedForIt) {
    const std::string source = SOURCE_FOLDER "/src/";
    int includes = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(source)) {
        const std::string path = file.path().string().substr(source.size());
        const std::string text = read_value(file.path());
        for (const std::string_view line : split(text, '\n')) {
            if (const auto header = value_of(line, "#include \"")) {
                ++includes;
                EXPECT_TRUE(may_include(path.substr(0, path.find('/')), *header)) << path << ": " << line;
            }
        }
    }
    EXPECT_GT(includes, 100);
}

TEST(Layers, TheListHasNoCircle) {
    for (const Layer& layer : layers) {
        for (const std::string_view target : split(layer.may_include, ' ')) {
            EXPECT_TRUE(target.empty() || std::ranges::find(layers, target, &Layer::folder) < &layer)
                << layer.folder << " lists " << target;
        }
    }
}

} // namespace
} // namespace gpuscope::test
