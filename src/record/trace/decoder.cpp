#include "record/trace/decoder.hpp"

#include "base/demangle.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/secrets.hpp"
#include "record/marks/line.hpp"
#include "record/trace/fields.hpp"

namespace gpuscope::trace {
namespace {

constexpr std::size_t most_processes = 4096;
constexpr std::size_t most_open_steps = 8192;
constexpr std::int64_t nanoseconds_a_second = 1'000'000'000;
constexpr std::int64_t latest_second = 1'000'000'000;
/// A process with an open step speaks more often than this.
constexpr Duration longest_silence = 500ms;

Instant instant_of(std::int64_t nanoseconds) {
    return Instant(Duration(std::clamp<std::int64_t>(nanoseconds, 0, latest_second * nanoseconds_a_second) / 1000));
}

} // namespace

bool Decoder::take_process(std::string_view rest) {
    const std::string_view token = take_until(rest, '\t');
    const auto numbers = take_numbers<2>(rest);
    speaker_ = processes_.end();
    if (!numbers) {
        return false;
    }
    if (processes_.size() >= most_processes && !processes_.contains(token)) {
        const auto oldest =
            std::ranges::min_element(processes_, {}, [](const auto& entry) { return entry.second.heard_at; });
        forget(oldest, oldest->second.heard_at);
    }
    speaker_ = processes_.try_emplace(std::string(token)).first;
    speaker_->second.lane = {.pid = small(numbers->front()),
                             .process_name = valid_utf8(rest.substr(0, marks::longest_name))};
    speaker_->second.heard_at = instant_of(numbers->back());
    return heard_any_ = true;
}

const std::string& Decoder::Text::as_range() {
    return masked.empty() ? masked = masked_step(plain) : masked;
}

bool Decoder::take_definition(Process& process, std::string_view word, std::string_view rest) {
    const std::int64_t number = parse_number<std::int64_t>(take_until(rest, '\t')).value_or(-1);
    if (word == "text" && is_within(number, most_texts)) {
        process.texts[number] = {valid_utf8(rest)};
    } else if (word == "gpu" && is_within(number, most_gpus)) {
        process.traced = true;
        TraceLane& lane = process.gpus[number] = process.lane;
        lane.multiprocessors = small(parse_number<std::int64_t>(take_until(rest, '\t')).value_or(0));
        lane.gpu_uuid = valid_utf8(rest);
    } else if (word == "ranges" && is_within(number, most_range_sets)) {
        std::vector<std::int64_t>& members = process.range_sets[number] = {};
        while (const auto member = parse_number<std::int64_t>(take_word(rest))) {
            if (members.size() < StepTracker::deepest) { // Each sum gets a copy of their names.
                members.push_back(*member);
            }
        }
    } else {
        return false;
    }
    return true;
}

bool Decoder::take_sum(Process& process, std::string_view rest) {
    CallerShares callers = process.stacks.take_callers();
    const auto numbers = take_numbers<10>(rest);
    if (!numbers) {
        return false;
    }
    const auto [kind, second, gpu, marks, ranges, name, count, nanoseconds, amount, filled] = *numbers;
    const auto text = process.texts.find(name);
    if (!is_within(kind, trace_kind_ids.size()) || !is_within(second, latest_second) || text == process.texts.end() ||
        (gpu != no_gpu && !is_within(gpu, most_gpus)) || std::min({count, amount, filled}) < 0 ||
        (nanoseconds < 0 && static_cast<TraceKind>(kind) != TraceKind::budget)) {
        return false;
    }
    const auto seconds = [](std::int64_t number) { return static_cast<double>(number) / nanoseconds_a_second; };
    TraceSum sum{.kind = static_cast<TraceKind>(kind),
                 .from = Instant(second * 1s),
                 .to = std::max(Instant(second * 1s), std::min(Instant((second + 1) * 1s), process.heard_at)),
                 .lane = process.lane,
                 .totals = {static_cast<double>(count), seconds(nanoseconds), static_cast<double>(amount),
                            seconds(filled), DurationCounts::parse(rest)}};
    if (const auto known = process.gpus.find(gpu); known != process.gpus.end()) {
        sum.lane = known->second;
    } else if (gpu != no_gpu) {
        sum.lane.gpu_uuid = formatted("cuda:{}", gpu);
    }
    const bool mangled = sum.kind == TraceKind::kernel || sum.kind == TraceKind::collective;
    if (mangled && text->second.demangled.empty()) {
        text->second.demangled = demangled(text->second.plain);
    }
    sum.name = mangled                        ? text->second.demangled
               : sum.kind == TraceKind::range ? text->second.as_range()
                                              : text->second.plain;
    if (const auto set = process.range_sets.find(ranges); set != process.range_sets.end()) {
        for (const std::int64_t member : set->second) {
            if (const auto known = process.texts.find(member); known != process.texts.end()) {
                sum.steps.push_back(known->second.as_range());
            }
        }
    }
    sink_.sum(std::move(sum), static_cast<std::uint64_t>(marks), std::move(callers));
    return true;
}

bool Decoder::take_step(Process& process, std::string_view rest) {
    const auto numbers = take_numbers<5>(rest);
    if (!numbers) {
        return false;
    }
    const auto [number, start, end, depth, name] = *numbers;
    const auto text = process.texts.find(name);
    if (text == process.texts.end() || (end == 0 && process.open_steps.size() >= most_open_steps)) {
        return false;
    }
    const auto begun = process.open_steps.extract(number);
    const Step step{.id = begun ? begun.mapped().id : ++last_step_id_,
                    .name = text->second.as_range(),
                    .writer = marks::process_writer(process.lane.pid),
                    .depth = std::min<int>(small(depth), StepTracker::deepest),
                    .start = instant_of(start),
                    .end = end == 0 ? never : instant_of(std::max(start, end))};
    if (end == 0) {
        process.open_steps.emplace(number, step);
    }
    sink_.step(step, !begun);
    return true;
}

void Decoder::forget(Processes::iterator process, Instant end) {
    if (const Process& gone = process->second; gone.traced) {
        sink_.sum({.kind = TraceKind::dropped,
                   .from = gone.heard_at,
                   .to = gone.heard_at,
                   .lane = gone.lane,
                   .name = "the last records of a process that ended abruptly",
                   .totals = {.count = 1}},
                  0, {});
    }
    for (auto& [number, step] : process->second.open_steps) {
        step.end = std::max(step.start, end);
        sink_.step(std::move(step), false);
    }
    processes_.erase(process);
    speaker_ = processes_.end();
}

bool Decoder::take(std::string_view line) {
    const std::string_view word = take_until(line, '\t');
    if (word == "process") {
        return take_process(line);
    }
    if (speaker_ == processes_.end()) {
        return false;
    }
    Process& process = speaker_->second;
    if (word == "sum") {
        return take_sum(process, line);
    }
    if (word == "step") {
        return take_step(process, line);
    }
    if (word == "note") {
        sink_.note(valid_utf8(line));
    } else if (word == "ask") {
        sink_.ask();
    } else if (word == "bye") {
        process.traced = false;
        forget(speaker_, process.heard_at);
    } else if (word != "alive") {
        return take_definition(process, word, line) || process.stacks.take(word, line, sink_.object);
    }
    return true;
}

void Decoder::finish(Instant time) {
    while (!processes_.empty()) {
        const Process& process = processes_.begin()->second;
        forget(processes_.begin(), std::min(time, process.heard_at + longest_silence));
    }
}

} // namespace gpuscope::trace
