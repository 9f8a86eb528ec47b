#include "record/stack_recorder.hpp"

#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/secrets.hpp"
#include "model/source_secrets.hpp"

namespace gpuscope::record {
namespace {

/// Of a deeper stack, the middle is left out.
constexpr std::size_t most_frames = 400;
/// The outermost of a stack. Deeper ones are parts of an iteration.
constexpr std::size_t most_counted_loops = 4;
constexpr std::size_t longest_frame_text = 1000;
/// Large files may take only half of it, so that a library that is installed from its source leaves room for the rest.
constexpr std::size_t most_source_bytes = std::size_t{1} << 20U;
constexpr std::size_t large_source_bytes = std::size_t{64} << 10U;
constexpr std::size_t most_given_bytes = std::size_t{8} << 20U;
/// While the file cannot be written. It is about half an hour's.
constexpr std::size_t most_gathered = 300'000;
/// At about 15 MB the table is begun anew. A frame, with its texts, takes as much as ten stack nodes.
constexpr std::size_t most_table_weight = 200'000;
constexpr std::size_t frame_weight = 10;
constexpr std::size_t thread_weight = 3;
/// Each new worker brings places of its own, mostly for frames that are known.
constexpr std::size_t most_known_places = 10'000;

std::size_t next_frame(std::size_t at, std::size_t count) {
    return at == most_frames / 4 && count > most_frames ? at + 1 + count - most_frames : at + 1;
}

} // namespace

bool StackRecorder::is_full() const {
    return samples_.size() + (rows_.size() * frame_weight) >= most_gathered;
}

std::uint32_t StackRecorder::thread_number(SampledThread thread) {
    thread.name = masked(thread.name);
    return interner_.thread(thread);
}

void StackRecorder::keep_source(const std::string& file, const std::shared_ptr<const stacks::SourceText>& text) {
    const std::string& whole = text->whole();
    if (const auto kept = interner_.table.sources.find(file); kept != interner_.table.sources.end()) {
        if (kept->second != whole) { // Of two texts with one name, either would be wrong for some of the frames.
            kept->second.clear();
        }
    } else if (!whole.empty() &&
               kept_bytes_ + whole.size() <= most_source_bytes / (whole.size() > large_source_bytes ? 2 : 1)) {
        kept_bytes_ += file.size() + whole.size();
        interner_.table.sources.emplace(file, whole);
    }
}

std::uint32_t StackRecorder::new_frame(Lock& lock, Frame frame, bool is_innermost, const stacks::Origin& origin,
                                       const stacks::python::Place* place) {
    const std::optional<GivenSource> given = find_value(given_, frame.file);
    ++unlocked_;
    lock.unlock();
    std::shared_ptr<const stacks::SourceText> source;
    if (given) {
        frame.file = given->name;
        source = given->text;
    } else if (frame.line > 0 && (is_innermost || frame.is_own())) {
        source = place != nullptr && frame.file == "<string>" ? origin.script : files_.find(origin, frame);
    }
    frame.code = source ? source->line(frame.line) : masked_source(frame.code, frame.language);
    frame.expression = source && place != nullptr && is_innermost ? source->expression(*place)
                                                                  : masked_source(frame.expression, frame.language);
    frame.file = contains(frame.file, "://") ? masked(frame.file) : frame.file; // R can run a script from a URL.
    for (std::string* const text : {&frame.function, &frame.file, &frame.library, &frame.code, &frame.expression}) {
        text->resize(std::min(text->size(), longest_frame_text));
    }
    lock.lock();
    --unlocked_;
    if (source) {
        keep_source(frame.file, source);
    }
    return interner_.frame(frame);
}

stacks::Origin StackRecorder::origin_of(Lock& lock, int pid) {
    ++unlocked_;
    lock.unlock();
    stacks::Origin origin = stacks::Origin::of(root_, pid);
    lock.lock();
    --unlocked_;
    return origin;
}

StackId StackRecorder::stack_number(Lock& lock, int pid, std::span<const Frame> frames) {
    std::optional<stacks::Origin> origin;
    StackId stack = 0;
    for (std::size_t at = 0; at < frames.size(); at = next_frame(at, frames.size())) {
        const bool is_innermost = at + 1 == frames.size();
        auto& known = known_.frames[is_innermost ? 1 : 0];
        auto number = find_value(known, frames[at]);
        if (!number) {
            origin = origin ? origin : origin_of(lock, pid);
            number = new_frame(lock, frames[at], is_innermost, *origin);
            known.emplace(frames[at], *number);
        }
        stack = interner_.stack(stack, *number);
    }
    return stack;
}

void StackRecorder::add_sample(const SampledThread& thread, std::span<const Frame> frames, StackSample sample) {
    if (Lock lock(mutex_); !is_full()) {
        sample.stack = stack_number(lock, thread.pid, frames);
        sample.thread = thread_number(thread);
        samples_.push_back(sample);
    }
}

StackId StackRecorder::stack_number(Lock& lock, std::uint32_t thread, const stacks::python::Stack& stack,
                                    const stacks::Origin& origin) {
    auto callers = std::move(known_.callers[thread]);
    const auto changed = std::ranges::mismatch(callers, stack.places, {}, &std::pair<Place, StackId>::first).in1;
    callers.erase(changed, callers.end());
    callers.resize(std::min({callers.size(), std::max<std::size_t>(stack.places.size(), 1) - 1, most_frames / 4}));
    StackId node = callers.empty() ? 0 : callers.back().second;
    for (std::size_t at = callers.size(); at < stack.places.size(); at = next_frame(at, stack.places.size())) {
        const Place& place = stack.places[at];
        const bool is_innermost = at + 1 == stack.places.size();
        auto& known = known_.places[is_innermost ? 1 : 0];
        auto number = find_value(known, place);
        if (!number) {
            const bool is_generated = place->file == "<string>" && !origin.is_in_script(*place, at == 0);
            const Frame frame{
                .function = place->function, .file = is_generated ? "<generated>" : place->file, .line = place->line};
            number = new_frame(lock, frame, is_innermost, origin, place.get());
            known.emplace(place, *number);
        }
        node = interner_.stack(node, *number);
        if (!is_innermost) {
            callers.emplace_back(place, node);
        }
    }
    known_.callers[thread] = std::move(callers);
    return node;
}

void StackRecorder::add_sample(const SampledThread& thread, const stacks::python::Stack& stack,
                               const stacks::Origin& origin, StackSample sample) {
    Lock lock(mutex_);
    if (is_full()) {
        return;
    }
    sample.thread = thread_number(thread);
    sample.stack = stack_number(lock, sample.thread, stack, origin);
    samples_.push_back(sample);
    if (stack.count && stack.places.size() <= most_frames) {
        count_loops(lock, thread.tid, stack, sample);
    }
}

void StackRecorder::count_loops(Lock& lock, int tid, const stacks::python::Stack& stack, const StackSample& sample) {
    const StackTable& table = interner_.table;
    std::vector<std::pair<std::size_t, std::shared_ptr<const std::vector<LoopCounter::Loop>>>> found; // with its place
    StackId node = sample.stack;
    for (std::size_t at = stack.places.size(); at-- > 0; node = table.nodes[node].caller) {
        const auto [known, is_new] = known_.loops.try_emplace(table.nodes[node].frame);
        const Frame& frame = table.frames[known->first];
        if (is_new && frame.is_own() && table.sources.contains(frame.file)) {
            known->second = std::make_shared<const std::vector<LoopCounter::Loop>>(
                LoopCounter::loops_around(frame, table.sources.at(frame.file)));
        }
        if (known->second) {
            found.emplace_back(at, known->second);
        }
    }
    std::vector<std::pair<const Frame*, LoopTurns>> rows;
    ++unlocked_;
    lock.unlock();
    for (std::size_t count = 0; const auto& [at, loops] : found | std::views::reverse) {
        for (auto loop = loops->begin(); loop != loops->end() && count < most_counted_loops; ++loop, ++count) {
            if (const auto row = counter_.look(tid, *loop, stack, *stack.places[at], sample.time)) {
                rows.emplace_back(&loop->head, *row);
            }
        }
    }
    lock.lock();
    --unlocked_;
    for (auto& [head, row] : rows) {
        row.thread = sample.thread;
        row.stack = interner_.stack(0, interner_.frame(*head));
        rows_.emplace_back(row);
    }
}

void StackRecorder::add_calls(const SampledThread& thread, std::span<const Frame> frames, CallSum sum) {
    sum.steps = transformed(sum.steps, masked_step);
    if (Lock lock(mutex_); !is_full()) {
        sum.stack = stack_number(lock, thread.pid, frames);
        // A trace knows only a thread's numbers. The samples know its name, and its process's parent and rank.
        SampledThread known = thread;
        for (const SampledThread& other : interner_.table.threads) {
            if (other.pid == thread.pid && other.parent_pid != 0) {
                known = {thread.pid, other.parent_pid, thread.tid, other.tid == thread.tid ? other.name : known.name,
                         other.rank};
            }
        }
        sum.thread = thread_number(thread.parent_pid == 0 ? known : thread);
        rows_.emplace_back(std::move(sum));
    }
}

void StackRecorder::add_wait(const SampledThread& thread, const stacks::python::Stack& stack, Wait wait) {
    for (std::string* const text : {&wait.object, &wait.mount, &wait.other_name}) {
        *text = masked(*text).substr(0, longest_frame_text);
    }
    const stacks::Origin origin = stack.places.empty() ? stacks::Origin() : stacks::Origin::of(root_, thread.pid);
    if (Lock lock(mutex_); !is_full()) {
        wait.thread = thread_number(thread);
        wait.stack = stack_number(lock, wait.thread, stack, origin);
        rows_.emplace_back(std::move(wait));
    }
}

void StackRecorder::add_end(const SampledThread& thread, const stacks::python::Stack& traceback,
                            const stacks::Origin& origin, ProcessEnd end) {
    end.error_type = masked(end.error_type).substr(0, longest_frame_text);
    std::string& message = end.error_message = masked(end.error_message);
    if (message.size() > 2 * longest_frame_text) { // A launcher names the first failure at the end.
        message.replace(longest_frame_text, message.size() - (2 * longest_frame_text), " ... ");
    }
    if (Lock lock(mutex_); !is_full()) {
        end.thread = thread_number(thread);
        end.stack = stack_number(lock, end.thread, traceback, origin);
        rows_.emplace_back(std::move(end));
    }
}

void StackRecorder::add_source(const std::string& file, std::string_view text, Language language,
                               const std::string& shown_as) {
    const auto decoded = text.size() <= most_source_bytes ? stacks::decoded_source(text) : std::nullopt;
    auto source = std::make_shared<const stacks::SourceText>(decoded.value_or(""), language, true);
    const Lock lock(mutex_);
    given_bytes_ += file.size() + source->bytes();
    if (given_bytes_ > most_given_bytes) {
        given_.clear();
        given_bytes_ = source->bytes();
    }
    given_[file] = {shown_as.empty() ? file : shown_as, std::move(source)};
    known_ = {};
}

void StackRecorder::store(store::StackEncoder& encoder) {
    const Lock lock(mutex_);
    StackTable& table = interner_.table;
    for (const StackSample& sample : std::exchange(samples_, {})) {
        encoder.add(table, sample);
    }
    for (const auto& row : std::exchange(rows_, {})) {
        std::visit([&](const auto& each) { encoder.add(table, each); }, row);
    }
    encoder.add_sources(table);
    if (known_.places[0].size() + known_.places[1].size() > most_known_places) {
        known_.places = {};
        known_.callers = {};
    }
    const std::size_t weight =
        table.nodes.size() + (table.frames.size() * frame_weight) + (table.threads.size() * thread_weight);
    if (weight > most_table_weight && unlocked_ == 0) {
        auto sources = std::move(table.sources);
        interner_ = {};
        table.sources = std::move(sources);
        known_ = {};
        encoder.forget_table();
    }
}

} // namespace gpuscope::record
