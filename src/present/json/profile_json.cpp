#include "present/json/profile_json.hpp"

#include <numeric>
#include <ranges>

#include "present/wording/glyphs.hpp"
#include "present/wording/line_words.hpp"

namespace gpuscope::json {
namespace {

constexpr std::size_t most_flame_boxes = 2000; ///< in one graph
constexpr std::size_t most_flame_levels = 200;
constexpr int widest_flame_text = 120;
constexpr std::size_t most_costed_lines = 2000;
constexpr std::size_t most_source_bytes = 600'000; ///< of all files together

/// To the microsecond, since a box may be a small part of a short range.
double flame_seconds(double seconds) {
    return std::round(seconds * 1e6) / 1e6;
}

/// What the graphs draw as one: a line of the user's code, or a whole function of a library. Null is the wait for a
/// worker.
class FlameFrames {
public:
    struct Entry {
        const Frame* frame = nullptr;
        bool is_own = false;
    };

    std::size_t number(const Frame* frame) {
        const auto [known, is_unseen] = by_address_.try_emplace(frame, 0);
        if (is_unseen && frame != nullptr) {
            const bool is_own = frame->is_own();
            const auto [entry, is_new] = by_content_.try_emplace(
                {frame->function, frame->file, frame->library, is_own ? frame->line : 0}, entries.size());
            if (is_new) {
                entries.push_back({frame, is_own});
            }
            known->second = entry->second;
        }
        return known->second;
    }

    std::vector<Entry> entries{Entry()};

private:
    std::map<const Frame*, std::size_t> by_address_;
    std::map<std::tuple<std::string_view, std::string_view, std::string_view, int>, std::size_t> by_content_;
};

using GpuSeconds = std::array<double, gpu_times.size()>;

void add_seconds(GpuSeconds& sum, const StackTime& time) {
    for (std::size_t i = 0; i < sum.size(); ++i) {
        sum[i] += time.*gpu_times[i].seconds;
    }
}

double all_seconds(const GpuSeconds& seconds) {
    return std::accumulate(seconds.begin(), seconds.end(), 0.0);
}

/// The stacks of a profile as one tree, and by the lines of the user's files.
class FlameTree {
public:
    explicit FlameTree(const Report& report)
        : profile_(*report.profile), names_(report.info.directory, report.profile) {
        std::ranges::for_each(profile_.stacks, [&](const StackTime& time) { add(time); });
    }

    Json to_json() {
        Json graphs = Json::array();
        for (std::size_t time = 0; time < gpu_times.size(); ++time) {
            graphs.push_back({{"id", gpu_times[time].id},
                              {"label", wording::label(gpu_times[time])},
                              {"seconds", flame_seconds(boxes_.front().seconds[time])},
                              {"boxes", boxes_json(time)}});
        }
        return {{"graphs", std::move(graphs)}, {"frames", std::move(drawn_frames_)}, {"files", files_json()}};
    }

private:
    struct Box {
        std::size_t below = 0;
        std::size_t frame = 0;
        GpuSeconds seconds{};
    };

    struct LineCost {
        const Frame* frame = nullptr;
        GpuSeconds own{};   ///< as the innermost of the user's lines
        GpuSeconds total{}; ///< with the user's lines that it calls or waits for
    };

    void add(const StackTime& time) {
        std::size_t box = 0;
        std::size_t level = 0;
        std::set<LineCost*> lines; // A recursive call counts once.
        LineCost* innermost = nullptr;
        add_seconds(boxes_[box].seconds, time);
        for (const Frame* frame : joined_frames(*profile_.table, time)) {
            const std::size_t number = frames_.number(frame);
            if (frames_.entries[number].is_own && frame->line > 0) {
                innermost = &lines_.try_emplace({frame->file, frame->line}, LineCost{frame}).first->second;
                lines.insert(innermost);
            }
            // Python's import machinery puts five frames between each module and the next.
            if ((frame == nullptr || !frame->file.starts_with("<frozen importlib")) && level++ < most_flame_levels) {
                const auto [above, is_new] = above_.try_emplace({box, number}, boxes_.size());
                if (is_new) {
                    boxes_.push_back({box, number});
                }
                box = above->second;
                add_seconds(boxes_[box].seconds, time);
            }
        }
        std::ranges::for_each(lines, [&](LineCost* line) { add_seconds(line->total, time); });
        if (innermost != nullptr) {
            add_seconds(innermost->own, time);
        }
    }

    /// The widest. A box is no wider than the one below it, and was made after it, so it also comes after it here.
    Json boxes_json(std::size_t time) {
        std::vector<std::size_t> order(boxes_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](std::size_t box) { return boxes_[box].seconds[time]; });
        std::map<std::size_t, std::size_t> places{{0, 0}};
        Json drawn = Json::array();
        for (const std::size_t number : order | std::views::drop(1) | std::views::take(most_flame_boxes)) {
            const Box& box = boxes_[number];
            if (const double seconds = flame_seconds(box.seconds[time]); seconds > 0 && places.contains(box.below)) {
                drawn.push_back({places[box.below], drawn_number(box.frame), seconds});
                places[number] = drawn.size();
            }
        }
        return drawn;
    }

    std::size_t drawn_number(std::size_t frame) {
        const auto [drawn, is_new] = drawn_numbers_.try_emplace(frame, drawn_frames_.size());
        if (is_new) {
            drawn_frames_.push_back(frame_json(frames_.entries[frame]));
        }
        return drawn->second;
    }

    [[nodiscard]] Json frame_json(const FlameFrames::Entry& entry) const {
        if (entry.frame == nullptr) {
            return {{"kind", "wait"}, {"name", wording::worker_frame}};
        }
        const Frame& frame = *entry.frame;
        const std::string place = frame.file.empty() ? frame.library
                                  : entry.is_own     ? names_.place(frame)
                                                     : names_.file(frame);
        Json object{{"kind", entry.is_own ? "own" : "library"},
                    {"name", shortened(frame.function, widest_flame_text)},
                    {"place", shortened(place, widest_flame_text)}};
        if (entry.is_own && frame.line > 0) {
            object["source"] = {{"file", frame.file}, {"line", frame.line}};
            object["code"] = shortened(frame.code, widest_flame_text);
        }
        return object;
    }

    /// The costliest come first, and get their text while there is room.
    [[nodiscard]] Json files_json() const {
        std::vector<LineCost> lines;
        std::ranges::copy(lines_ | std::views::values, std::back_inserter(lines));
        std::ranges::stable_sort(lines, std::greater(), [](const LineCost& line) { return all_seconds(line.total); });
        Json files = Json::array();
        std::map<std::string_view, std::size_t> places;
        std::size_t room = most_source_bytes;
        for (const LineCost& line : lines | std::views::take(most_costed_lines)) {
            const Frame& frame = *line.frame;
            const auto [place, is_new] = places.try_emplace(frame.file, files.size());
            if (is_new) {
                const auto source = profile_.table->sources.find(frame.file);
                const bool fits = source != profile_.table->sources.end() && source->second.size() <= room;
                room -= fits ? source->second.size() : 0;
                files.push_back({{"path", frame.file},
                                 {"name", names_.file(frame)},
                                 {"text", fits ? text(source->second) : Json()},
                                 {"lines", Json::array()}});
            }
            files[place->second]["lines"].push_back({{"line", frame.line},
                                                     {"code", shortened(frame.code, widest_flame_text)},
                                                     {"own", array_of(line.own, flame_seconds)},
                                                     {"total", array_of(line.total, flame_seconds)}});
        }
        return files;
    }

    const Profile& profile_;
    FileNames names_;
    FlameFrames frames_;
    std::vector<Box> boxes_{Box()};                                    ///< The first is the ground.
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> above_; ///< by the box below, and the frame
    std::map<std::pair<std::string_view, int>, LineCost> lines_;
    std::map<std::size_t, std::size_t> drawn_numbers_;
    Json drawn_frames_ = Json::array();
};

} // namespace

Json profile_json(const Report& report) {
    return report.profile ? FlameTree(report).to_json() : Json();
}

} // namespace gpuscope::json
