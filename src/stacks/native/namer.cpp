#include "stacks/native/namer.hpp"

#include <algorithm>

#include "platform/file.hpp"
#include "stacks/native/names.hpp"
#include "stacks/native/object_file.hpp"

namespace gpuscope::stacks::native {
namespace {

constexpr std::size_t most_open_objects = 48;

} // namespace

ObjectFile& Namer::open(const ObjectId& id) {
    Opened& opened = files_[{std::string(base_name(id.path)), id.bytes, id.modified}];
    opened.last_use = ++uses_;
    if (!opened.file) {
        opened.file = std::make_shared<ObjectFile>(id);
    }
    if (files_.size() > most_open_objects) {
        files_.erase(std::ranges::min_element(files_, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
    return *opened.file;
}

std::vector<Frame> Namer::frames_of(std::span<const Address> stack, std::string_view kernel) {
    std::vector<Frame> frames;
    for (const Address& address : stack) {
        if (address.object) {
            const std::vector<Frame>& named = open(*address.object).frames_at(address.in_object);
            frames.insert(frames.end(), named.begin(), named.end());
        }
    }
    remove_plumbing(frames, kernel);
    return frames;
}

} // namespace gpuscope::stacks::native
