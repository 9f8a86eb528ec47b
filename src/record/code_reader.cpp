#include "record/code_reader.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope::record {
namespace {

/// A source is one line. One that is cut here is longer than the StackRecorder takes.
constexpr std::size_t longest_code_line = std::size_t{2} << 20U;
/// The R package leaves it at Rprof's default.
constexpr Duration rprof_interval = 20ms;

} // namespace

CodeReader::CodeReader(const std::string& path, SampledThread main_thread, std::shared_ptr<StackRecorder> stacks)
    : tail_(path, longest_code_line), thread_(std::move(main_thread)), stacks_(std::move(stacks)), read_at_(now()) {}

void CodeReader::read(Instant python_until) {
    std::vector<std::vector<Frame>> samples;
    const Tail::Take take = [&](std::string_view line, Anchor /*arrival*/) {
        std::string_view rest = line;
        if (const std::string_view kind = take_until(rest, '\t'); kind == "#Python" || kind == "#R") {
            const std::string file(take_until(rest, '\t'));
            const std::string name(take_until(rest, '\t'));
            std::string text(rest);
            std::ranges::replace(text, '\r', '\n');
            stacks_->add_source(file, text, kind == "#R" ? Language::r : Language::python, name);
        } else if (kind == "#Function") {
            rprof_.add_own_function(rest);
        } else if (kind == "#Event") {
            state_ = rest == "cpu" ? ThreadState::running : ThreadState::unknown;
        } else if (std::vector<Frame> frames = rprof_.take(line); !frames.empty()) {
            samples.push_back(std::move(frames));
        }
    };
    for (const off_t size = tail_.size(); tail_.read_lines(take) && tail_.offset() < size;) {
    }
    if (samples.empty()) {
        return;
    }
    // A sample has no time of its own, but R writes it at once. They come faster than the interval where several
    // threads use the CPU, and must then share the time that has passed.
    const Instant time = now();
    const Duration span =
        std::min<Duration>(rprof_interval, (time - std::exchange(read_at_, time)) / std::ssize(samples));
    for (Instant at = time - (span * std::ssize(samples)); const std::vector<Frame>& frames : samples) {
        at += span;
        if (at > python_until) {
            const bool sleeps = frames.back().function == "Sys.sleep";
            stacks_->add_sample(thread_, frames,
                                {.time = at, .span = span, .state = sleeps ? ThreadState::sleeping : state_});
        }
    }
}

std::span<const std::shared_ptr<const stacks::python::Place>> places_of_job(const stacks::python::Stack& stack) {
    std::span places(stack.places);
    for (std::size_t at = 0; at < stack.places.size(); ++at) {
        const std::string_view file = stack.places[at]->file;
        if (file.ends_with("/gpuscope/_run.py") || file.ends_with("/gpuscope/_recorder.py")) {
            return {};
        }
        if (file.ends_with("/gpuscope/_magic.py")) {
            places = std::span(stack.places).subspan(at + 1);
        }
    }
    return places;
}

} // namespace gpuscope::record
