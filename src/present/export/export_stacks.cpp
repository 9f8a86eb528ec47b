// Stacks for flame graph tools: folded lines, and speedscope's JSON.

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "diagnosis/report.hpp"
#include "present/export/export.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/line_words.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::exports {
namespace {

/// A thread that changes its stack more often than this is summed by stack, or an hour would take gigabytes.
constexpr std::size_t most_ordered_stacks = 10'000;

/// What both formats are written from.
struct ExportedStacks {
    std::shared_ptr<const StackTable> table;
    std::vector<StackTime> times;
    FileNames names;

    /// "forward (model.py:27)". Null is the wait for a worker.
    [[nodiscard]] std::string label(const Frame* frame) const {
        if (frame == nullptr) {
            return formatted("[{}]", wording::worker_frame);
        }
        const std::string place = frame->file.empty() ? frame->library : names.place(*frame);
        return (frame->function.empty() ? "[unknown]" : frame->function) + (place.empty() ? "" : " (" + place + ")");
    }
};

Result<ExportedStacks> read_exported_stacks(const Excerpt& excerpt) {
    const auto table = excerpt.recording.stack_table();
    RETURN_IF_FAILED(table);
    if (!*table || (*table)->frames.empty()) {
        return fail("This recording has no stacks.",
                    "Record a Python job with `gpuscope run`, without --no-stacks. For other programs, add --trace.");
    }
    return make_report(excerpt.recording, excerpt.start(), excerpt.end()).map([&](const Report& report) {
        const std::shared_ptr<const StackTable> latest = report.profile ? report.profile->table : *table;
        return ExportedStacks{latest, report.profile ? report.profile->stacks : std::vector<StackTime>(),
                              FileNames(report.info.directory, latest.get())};
    });
}

/// On one line and without the separator. flamegraph.pl would take a last word of digits for a second weight.
std::string folded_name(std::string_view name) {
    std::string safe;
    while (!name.empty()) {
        const char32_t code = take_glyph(name).code;
        append_utf8(safe, code == U';' ? U',' : code);
    }
    if (const std::size_t last = safe.find_last_not_of("0123456789."); last != std::string::npos && safe[last] == ' ') {
        safe[last] = '_';
    }
    return safe;
}

/// Writes the profiles as they come, and at the end the frames that they have used.
class SpeedscopeFile {
public:
    SpeedscopeFile(const ExportedStacks& stacks, std::string_view name, Output& output)
        : stacks_(stacks), output_(output) {
        std::string head = JsonObject()
                               .add("$schema", std::string_view("https://www.speedscope.app/file-format-schema.json"))
                               .add("exporter", std::string_view("gpuscope"))
                               .add("name", name.empty() ? "gpuscope" : name)
                               .text();
        head.back() = ',';
        output_.write(head + "\n\"profiles\":[");
    }

    /// `weight` is the member that has the seconds. A profile without any is left out.
    void add(std::string_view name, const std::vector<StackTime>& times, double StackTime::* weight) {
        std::string samples;
        std::string weights;
        double total = 0;
        for (const StackTime& time : times) {
            if (const double seconds = time.*weight; seconds >= 1e-6) {
                const auto number = [&](const Frame* frame) { return std::to_string(number_of(frame)); };
                samples += (total > 0 ? ",\n[" : "[") + join(joined_frames(*stacks_.table, time), ",", number) + "]";
                weights += formatted("{}{:.6f}", total > 0 ? "," : "", seconds);
                total += seconds;
            }
        }
        if (total > 0) {
            output_.write(profiles_++ > 0 ? ",\n" : "\n");
            output_.write(JsonObject()
                              .add("type", std::string_view("sampled"))
                              .add("name", name)
                              .add("unit", std::string_view("seconds"))
                              .add("startValue", 0.0)
                              .add("endValue", from_seconds(total))
                              .add_json("samples", "[" + samples + "]")
                              .add_json("weights", "[" + weights + "]")
                              .text());
        }
    }

    Result<void> finish() {
        output_.write("],\n\"shared\":{\"frames\":[\n" + join(frames_, ",\n") + "]}}\n");
        return output_.flush();
    }

private:
    std::size_t number_of(const Frame* frame) {
        const auto [known, is_unseen] = by_address_.try_emplace(frame, 0);
        if (is_unseen) {
            JsonObject object;
            object.add("name", stacks_.label(frame));
            if (frame != nullptr && !frame->file.empty()) {
                object.add("file", frame->file);
            }
            if (frame != nullptr && frame->line > 0) {
                object.add("line", number(frame->line));
            }
            const auto [entry, is_new] = by_text_.try_emplace(object.text(), frames_.size());
            if (is_new) {
                frames_.push_back(entry->first);
            }
            known->second = entry->second;
        }
        return known->second;
    }

    const ExportedStacks& stacks_;
    Output& output_;
    int profiles_ = 0;
    std::map<const Frame*, std::size_t> by_address_;
    std::map<std::string, std::size_t> by_text_;
    std::vector<std::string> frames_;
};

/// One thread's stacks, with their wall time as `busy_seconds`.
struct ThreadTimes {
    std::vector<StackTime> times;
    std::map<StackId, std::size_t> places; ///< in `times`, once they are no longer in order

    void add(StackId stack, double seconds) {
        if (places.empty() && times.size() >= most_ordered_stacks) {
            std::ranges::for_each(std::exchange(times, {}),
                                  [&](const StackTime& each) { sum(each.stack, each.busy_seconds); });
        }
        if (!places.empty()) {
            sum(stack, seconds);
        } else if (!times.empty() && times.back().stack == stack) {
            times.back().busy_seconds += seconds;
        } else {
            times.push_back({.stack = stack, .busy_seconds = seconds});
        }
    }

private:
    void sum(StackId stack, double seconds) {
        const auto [place, is_new] = places.try_emplace(stack, times.size());
        if (is_new) {
            times.push_back({.stack = stack});
        }
        times[place->second].busy_seconds += seconds;
    }
};

std::string thread_profile_name(const SampledThread& thread, bool is_summed) {
    return formatted("Wall time of {}{}, {}{}",
                     thread.tid == thread.pid ? "the main thread" : formatted("thread {}", thread.tid),
                     thread.name.empty() ? "" : " (" + thread.name + ")",
                     phrase::process_id(thread.pid, "", thread.rank), is_summed ? ", not in order of time" : "");
}

} // namespace

Result<void> write_folded(const Excerpt& excerpt, Output& output) {
    const auto stacks = read_exported_stacks(excerpt);
    RETURN_IF_FAILED(stacks);
    std::map<const Frame*, std::string> names;
    std::map<std::string, double> lines;
    for (const StackTime& time : stacks->times) {
        std::string path;
        for (const Frame* frame : joined_frames(*stacks->table, time)) {
            std::string& name = names[frame];
            name = name.empty() ? folded_name(stacks->label(frame)) : name;
            path.append(";").append(name);
        }
        for (const GpuTime& each : gpu_times) {
            if (const double microseconds = 1e6 * (time.*each.seconds); microseconds >= 1) {
                lines[std::string(wording::label(each)) + path] += microseconds;
            }
        }
    }
    if (lines.empty()) {
        return fail("No stack has any of a GPU's time in this part of the recording.",
                    "Choose another part with --from and --to, or use --format speedscope for the threads' wall time.");
    }
    for (const auto& [line, microseconds] : lines) {
        output.write(formatted("{} {:.0f}\n", line, microseconds));
    }
    return output.flush();
}

Result<void> write_speedscope(const Excerpt& excerpt, Output& output) {
    const auto stacks = read_exported_stacks(excerpt);
    RETURN_IF_FAILED(stacks);
    std::map<std::uint32_t, ThreadTimes> threads;
    const auto add = [&](const StackSample& sample) {
        if (const Duration span = std::min(sample.span, sample.time - excerpt.start()); span > 0s) {
            threads[sample.thread].add(sample.stack, to_seconds(span));
        }
    };
    RETURN_IF_FAILED(excerpt.recording.read_stacks(excerpt.start(), excerpt.end(), {.sample = add}));
    if (threads.empty() && stacks->times.empty()) {
        return fail("This part of the recording has no stacks.", "Choose another part with --from and --to.");
    }
    SpeedscopeFile file(*stacks, excerpt.info().command, output);
    for (const GpuTime& each : gpu_times) {
        file.add(wording::label(each), stacks->times, each.seconds);
    }
    for (const auto& [number, thread] : threads) {
        file.add(thread_profile_name(stacks->table->threads[number], !thread.places.empty()), thread.times,
                 &StackTime::busy_seconds);
    }
    return file.finish();
}

} // namespace gpuscope::exports
