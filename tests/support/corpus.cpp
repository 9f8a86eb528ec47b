#include "support/corpus.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <zlib.h>

#include "inputs/tasks/team.hpp"
#include "store/reader.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

std::string unpacked_recording(const std::string& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    std::string bytes;
    std::array<char, 1U << 14U> block{};
    for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;) {
        bytes.append(block.data(), static_cast<std::size_t>(size));
    }
    return bytes;
}

} // namespace

std::vector<std::string> corpus_names() {
    std::vector<std::string> names;
    for (const auto& file : std::filesystem::directory_iterator(SOURCE_FOLDER "/tests/data/corpus")) {
        if (file.path().extension() == ".gz") {
            names.push_back(file.path().stem().stem());
        }
    }
    std::ranges::sort(names);
    return names;
}

Report corpus_report(const std::string& name) {
    const Sandbox sandbox;
    const std::string path = SOURCE_FOLDER "/tests/data/corpus/" + name;
    if (std::filesystem::is_directory(path)) {
        for (const auto& file : std::filesystem::directory_iterator(path)) {
            sandbox.write("/tasks/" + file.path().stem().string(), unpacked_recording(file.path()));
        }
        tasks::Collection collection;
        const auto merged = collection.add_folder(sandbox.path("/tasks")).and_then([&] {
            return tasks::combine(std::move(collection));
        });
        return make_report(*merged.value()).value();
    }
    sandbox.write("/run.gpuscope", unpacked_recording(path + ".gpuscope.gz"));
    return make_report(*store::open_recording(sandbox.path("/run.gpuscope")).value()).value();
}

} // namespace gpuscope::test
