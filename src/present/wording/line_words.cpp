#include "present/wording/line_words.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t longest_whole_path = 40;
constexpr int widest_function_name = 80;

std::string reversed_text(std::string_view text) {
    return {text.rbegin(), text.rend()};
}

std::string what_gpu_did(Category category, const std::string& time) {
    switch (category) {
    case Category::launches:
        return formatted("The GPU was idle for {} between launches", time);
    case Category::other_gpu:
        return formatted("The GPU waited {} for another GPU", time);
    case Category::collective:
        return formatted("The GPU exchanged data with other GPUs for {}", time);
    case Category::hang:
        return formatted("The job hung for {}", time);
    default:
        const Use use = info_of(category).use;
        return use == Use::working   ? formatted("The GPU worked for {} on kernels launched", time)
               : use == Use::copying ? formatted("The GPU copied data for {}", time)
                                     : formatted("The GPU was idle for {}", time);
    }
}

constexpr auto telling_states = std::to_array<std::pair<ThreadState, std::string_view>>({
    {ThreadState::queued, "waiting for a free CPU"},
    {ThreadState::sleeping, "asleep"},
    {ThreadState::storage, "waiting for storage"},
    {ThreadState::lock, "waiting for another thread or a lock"},
    {ThreadState::gil, "waiting for Python's global interpreter lock (GIL)"},
    {ThreadState::network, "waiting for the network"},
    {ThreadState::pipe, "waiting for another process"},
    {ThreadState::blocked, "waiting, not computing"},
});

} // namespace

FileNames::FileNames(std::string directory, const StackTable* table) : directory_(std::move(directory)) {
    for (const Frame& frame : table != nullptr ? std::span(table->frames) : std::span<const Frame>()) {
        reversed_paths_.insert(reversed_text(frame.file));
    }
}

std::string FileNames::file(const Frame& frame) const {
    const std::string_view path = frame.file;
    std::string_view name = path;
    if (const std::string module = frame.module(); !module.empty() && !path.starts_with('<')) {
        const std::size_t ending = path.ends_with("/__init__.py") ? 12 : path.ends_with(".py") ? 3 : 0;
        return std::string(path.substr(path.size() - std::min(path.size(), module.size() + ending)));
    }
    if (!directory_.empty() && path.starts_with(directory_ + "/")) {
        name.remove_prefix(directory_.size() + 1);
    }
    // The shortest end that has a folder in it, and that no other path has.
    std::size_t slash = name.size() > longest_whole_path ? name.rfind('/') : std::string_view::npos;
    while (slash != std::string_view::npos && slash > 0) {
        slash = name.rfind('/', slash - 1);
        if (slash == std::string_view::npos || slash == 0) {
            break;
        }
        const std::string end = reversed_text(name.substr(slash));
        auto other = reversed_paths_.lower_bound(end);
        if (other != reversed_paths_.end() && *other == reversed_text(path)) {
            ++other;
        }
        if (other == reversed_paths_.end() || !other->starts_with(end)) {
            return "…" + std::string(name.substr(slash));
        }
    }
    return std::string(name);
}

std::string FileNames::place(const Frame& frame) const {
    if (frame.file.empty()) {
        return frame.function.empty() ? frame.library : shortened(frame.function, widest_function_name);
    }
    const char* const before_number = frame.file.starts_with("Cell ") ? ", line " : ":";
    return file(frame) + (frame.line > 0 ? before_number + std::to_string(frame.line) : "");
}

namespace wording {

std::string_view label(const GpuTime& time) {
    constexpr std::array<std::string_view, gpu_times.size()> labels{"GPU idle", "GPU busy", "Start-up and shut-down"};
    return labels.at(static_cast<std::size_t>(&time - gpu_times.data()));
}

std::string headline(const Hotspot& hotspot, const FileNames& names, bool without_gpu) {
    const Frame& place = hotspot.place;
    const std::string time = phrase::seconds(hotspot.seconds);
    std::string text =
        formatted("{} {} {}", without_gpu ? "The job spent " + time : what_gpu_did(hotspot.category, time),
                  place.file.empty() ? "in" : "at", names.place(place));
    if (!hotspot.library_function.empty()) {
        text += ", inside " + shortened(hotspot.library_function, widest_function_name);
    } else if (place.code.empty() && !place.file.empty() && !place.function.empty() && place.function[0] != '<') {
        text += ", in " + shortened(place.function, widest_function_name);
    }
    return text + (hotspot.rank ? formatted(" (most in rank {}).", *hotspot.rank) : ".");
}

std::string circumstances(const Hotspot& hotspot, const FileNames& names) {
    // While the GPU works, it does not matter what the thread does.
    const bool matters = !gpu_time_of(hotspot.category).is_busy();
    const auto state = matters ? look_up(telling_states, hotspot.state) : std::nullopt;
    if (!hotspot.awaited_at) {
        return state ? formatted("The thread was {}.", *state) : "";
    }
    return formatted("This ran in a worker{}. The main thread waited for it at {}.",
                     state ? formatted(", which was {}", *state) : "", names.place(*hotspot.awaited_at));
}

} // namespace wording
} // namespace gpuscope
