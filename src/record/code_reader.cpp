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
constexpr Duration longest_r_span = 300ms;

} // namespace

CodeReader::CodeReader(const HostRoot& root, const std::string& path, SampledThread main_thread,
                       std::shared_ptr<StackRecorder> stacks)
    : tail_(path, longest_code_line), thread_(std::move(main_thread)), stacks_(std::move(stacks)),
      times_file_(root.process(thread_.pid, "schedstat")), times_(read_times()) {}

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
            samples_cpu_time_ = rest == "cpu";
        } else if (std::vector<Frame> frames = rprof_.take(line); !frames.empty()) {
            samples.push_back(std::move(frames));
        }
    };
    const off_t offset = tail_.offset();
    for (const off_t size = tail_.size(); tail_.read_lines(take) && tail_.offset() < size;) {
    }
    if (tail_.offset() != offset) {
        add_samples(samples, std::exchange(times_, read_times()), python_until);
    }
}

CodeReader::Times CodeReader::read_times() const {
    std::string_view text = times_file_.read().value_or("");
    const auto next = [&] { return Duration(parse_number<Duration::rep>(take_word(text)).value_or(0) / 1000); };
    return {now(), next(), next()};
}

// A sample has no time of its own, but R writes it at once. So those that came together share the time since the last
// ones, as far as the thread wanted a CPU in it. Time in which it slept is not theirs, whatever it did afterwards.
void CodeReader::add_samples(const std::vector<std::vector<Frame>>& samples, const Times& before,
                             Instant python_until) {
    const auto count = std::max<std::ptrdiff_t>(std::ssize(samples), 1);
    const Duration running = times_.running - before.running;
    const Duration queued = times_.queued - before.queued;
    const Duration span =
        std::min<Duration>((times_.clock - before.clock) / count,
                           std::clamp<Duration>((running + queued) / count, rprof_interval, longest_r_span));
    const ThreadState state = !samples_cpu_time_ ? ThreadState::unknown
                              : queued > running ? ThreadState::queued
                                                 : ThreadState::running;
    for (Instant at = times_.clock - (span * count); const std::vector<Frame>& frames : samples) {
        at += span;
        // Inside reticulate, the next look at Python will cover this moment even if that look is late.
        const bool calls_python = std::ranges::any_of(frames, [](const Frame& frame) {
            return frame.function.starts_with("py_") && frame.function.ends_with("_impl");
        });
        if (at > python_until + (calls_python ? longest_r_span : Duration())) {
            const bool sleeps = !samples_cpu_time_ && frames.back().function == "Sys.sleep";
            stacks_->add_sample(thread_, frames,
                                {.time = at, .span = span, .state = sleeps ? ThreadState::sleeping : state});
        }
    }
}

std::span<const std::shared_ptr<const stacks::python::Place>> places_of_job(const stacks::python::Stack& stack) {
    std::span places(stack.places);
    for (std::size_t at = 0; at < stack.places.size(); ++at) {
        const std::string_view file = stack.places[at]->file;
        if (file.ends_with("/gpuscope/_run.py") || file.ends_with("/gpuscope/_recorder.py") ||
            file.ends_with("/gpuscope/_memory.py")) {
            return {};
        }
        if (file.ends_with("/gpuscope/_magic.py")) {
            places = std::span(stack.places).subspan(at + 1);
        }
    }
    return places;
}

} // namespace gpuscope::record
