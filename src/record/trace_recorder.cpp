#include "record/trace_recorder.hpp"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "record/marks/line.hpp"

namespace gpuscope::record {
namespace {

// An hour adds 20 MB at most, however many processes and kernels there are: 4.3 MB of budgets, 8.6 MB of the other
// sums with their callers, 3.6 MB of steps, and their credit.
constexpr double fine_bytes_a_second = 1200;
constexpr double coarse_bytes_a_second = 2400;
constexpr Duration step_cost = 60ms;
constexpr Duration step_credit = 15'000 * step_cost;

constexpr std::size_t most_gpus = 256;
constexpr std::size_t most_sets = 65536;
constexpr std::size_t most_names_in_a_set = 64;

std::int64_t nanoseconds(Instant time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

} // namespace

TraceRecorder::TraceRecorder(const Plan& plan, store::Encoder& encoder, std::shared_ptr<StackRecorder> stacks,
                             Note note)
    : start_(plan.start.instant), main_writer_(marks::process_writer(plan.root.pid)), options_(plan.injection.options),
      encoder_(encoder), note_(std::move(note)), tail_(plan.injection.sums_path, 2 * trace::longest_text),
      decoder_({.sum = [this](TraceSum sum, std::uint64_t marks,
                              const trace::CallerShares& callers) { take_sum(std::move(sum), marks, callers); },
                .step = [this](Step step, bool is_new) { take_step(std::move(step), is_new); },
                .note = note_,
                .ask = [this] { asked_ = true; },
                .object =
                    [this](const auto& object) {
                        if (calls_) {
                            calls_->expect(object);
                        }
                    }}),
      fine_(start_, 1s, fine_bytes_a_second), coarse_(start_, 8s, coarse_bytes_a_second), steps_paid_until_(start_),
      edges_file_(open(plan.injection.edges_path.c_str(), O_WRONLY | O_CLOEXEC)) {
    if (!plan.no_stacks) {
        calls_.emplace(std::move(stacks));
    }
}

bool TraceRecorder::read() {
    const bool has_more =
        tail_.read_lines([&](std::string_view line, Anchor) { garbled_ += decoder_.take(line) ? 0 : 1; });
    if (calls_) {
        calls_->advance();
    }
    return has_more;
}

void TraceRecorder::take_sum(TraceSum sum, std::uint64_t marks, const trace::CallerShares& callers) {
    if (const auto marked = names_.find(marks); marked != names_.end()) {
        sum.steps.insert(sum.steps.end(), marked->second.begin(), marked->second.end());
    }
    if (sum.kind == TraceKind::kernel && gpus_used_.size() < most_gpus) {
        gpus_used_.insert(sum.lane.gpu_uuid);
    }
    std::ranges::sort(sum.steps);
    sum.steps.erase(std::ranges::unique(sum.steps).begin(), sum.steps.end());
    trace::SumMerger& pool = sum.kind == TraceKind::budget || sum.kind == TraceKind::memory ? fine_ : coarse_;
    pool.add(std::move(sum), callers);
}

void TraceRecorder::take_step(Step step, bool is_new) {
    if (is_new && step.end != never && steps_paid_until_ > step.end + step_credit) { // Many processes together.
        const Duration length = step.end - step.start;
        const std::string its_class = formatted("{}:1", duration_class(std::chrono::nanoseconds(length).count()));
        coarse_.add(
            {.kind = TraceKind::range,
             .from = step.start,
             .to = step.end,
             .lane = {.pid = marks::pid_of_writer(step.writer).value_or(0), .process_name = decoder_.process_name()},
             .name = step.name,
             .totals = {.count = 1, .seconds = to_seconds(length), .durations = DurationCounts::parse(its_class)}});
        return;
    }
    steps_paid_until_ = std::max(steps_paid_until_, step.start) + (is_new ? step_cost : Duration());
    step.start = std::max(step.start, start_);
    step.end = std::max(step.end, step.start);
    if (step.writer == main_writer_) {
        step.writer.clear();
    }
    encoder_.add(step);
}

std::uint64_t TraceRecorder::number_of_open_steps() {
    Names open;
    for (auto each = open_names_.begin(); each != open_names_.end() && open.size() < most_names_in_a_set; ++each) {
        open.push_back(each->first);
    }
    if (names_.size() >= most_sets) {
        numbers_.erase(names_.begin()->second);
        names_.erase(names_.begin());
    }
    const auto [known, is_new] = numbers_.try_emplace(open, last_number_ + 1);
    if (is_new) {
        names_.emplace(++last_number_, std::move(open));
    }
    return known->second;
}

void TraceRecorder::follow_marks(const std::vector<Step>& changes) {
    std::vector<std::tuple<Instant, int, const std::string*>> events;
    for (const Step& step : changes) {
        if (step.end == never ? open_ids_.insert(step.id).second : open_ids_.erase(step.id) == 0) {
            events.emplace_back(step.start, 1, &step.name);
        }
        if (step.end != never) {
            events.emplace_back(step.end, -1, &step.name);
        }
    }
    std::ranges::stable_sort(events, {}, [](const auto& event) { return std::get<0>(event); });
    for (const auto& [time, change, name] : events) {
        open_names_[*name] += change;
        if (open_names_[*name] <= 0) {
            open_names_.erase(*name);
        }
        edges_.push_back({nanoseconds(time), number_of_open_steps()});
    }
    if (edges_.size() > trace::ring_size) {
        edges_.erase(edges_.begin(), edges_.end() - static_cast<std::ptrdiff_t>(trace::ring_size / 2));
    }
}

void TraceRecorder::answer(Instant time) {
    asked_ = false;
    for (std::span<const trace::Edge> rest = edges_; !rest.empty();) {
        const std::uint64_t place = edges_written_ % trace::ring_size;
        const auto part = rest.first(std::min<std::size_t>(rest.size(), trace::ring_size - place));
        const auto offset = static_cast<off_t>(sizeof(trace::Answer) + (place * sizeof(trace::Edge)));
        if (std::cmp_not_equal(pwrite(edges_file_.get(), part.data(), part.size_bytes(), offset), part.size_bytes())) {
            note_("Part of the trace is assigned to the wrong steps, because /tmp was full.");
            break;
        }
        edges_written_ += part.size();
        rest = rest.subspan(part.size());
    }
    edges_.clear();
    const trace::Answer answer{nanoseconds(time), edges_written_};
    std::ignore = pwrite(edges_file_.get(), &answer, sizeof answer, 0);
}

void TraceRecorder::store(Instant time) {
    const TraceVisitor add = [&](const TraceSum& sum) { encoder_.add(sum); };
    fine_.take(time, add);
    if (!calls_) {
        coarse_.take(time, add);
        return;
    }
    coarse_.take(time, add, std::bind_front(&CallRecorder::add, &*calls_));
    calls_->advance();
}

void TraceRecorder::finish(Instant time, bool job_ended) {
    for (const off_t size = tail_.size(); read() && tail_.offset() < size;) {
    }
    decoder_.finish(time);
    store(never);
    if (calls_ && !calls_->finish()) {
        note_("Some traced calls have no line of code, because the job's programs and source files took too "
              "long to read.");
    }
    if (garbled_ > 0) {
        note_(formatted("{} from the job's tracer could not be read, so the traced totals are too low. Check whether "
                        "/tmp was full.",
                        counted(static_cast<std::size_t>(garbled_), "line", "lines")));
    }
    if (!job_ended || decoder_.received_any()) {
        return;
    }
    if (const std::set<Vendor> found = encoder_.job_vendors(); !found.empty() && !found.contains(Vendor::nvidia)) {
        note_(formatted("{} needs an NVIDIA GPU, so it had no effect. The job was recorded as usual.", trim(options_)));
    } else {
        note_(formatted("{} had no effect: no process of the job {}. If the job runs in a container, run gpuscope "
                        "inside the container.",
                        trim(options_), options_ == trace::nvtx_option ? "made an NVTX range" : "started CUDA"));
    }
}

} // namespace gpuscope::record
