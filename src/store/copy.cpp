#include "store/copy.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "store/encoder.hpp"
#include "store/reader.hpp"

namespace gpuscope::store {

Result<Writer> write_recording(const std::string& path, IfExists if_exists, const Source& source) {
    constexpr std::size_t batch_bytes = std::size_t{4} << 20U;
    auto writer = Writer::create(path, if_exists, {});
    RETURN_IF_FAILED(writer);
    std::optional<Encoder> encoder;
    std::optional<Writer::Refusal> refusal;
    RecordingInfo info;
    const auto commit = [&] {
        const Batch batch = encoder->take(info);
        refusal = refusal ? refusal : writer->commit({&batch, 1});
    };
    const auto commit_if_large = [&] {
        if (encoder->bytes() > batch_bytes) {
            commit();
        }
    };
    const auto add = [&](const auto& item) {
        encoder->add(item);
        commit_if_large();
    };
    const auto remainder = source([&](const Sample& sample) {
        if (!encoder) {
            info.start = sample.anchor;
            encoder.emplace(info.start.instant);
        }
        add(sample);
    });
    RETURN_IF_FAILED(remainder);
    info = remainder->info;
    if (!encoder) {
        encoder.emplace(info.start.instant);
    }
    std::ranges::for_each(remainder->steps, add);
    RETURN_IF_FAILED(remainder->read_trace ? remainder->read_trace(add) : Result<void>());
    const auto table = remainder->stacks ? remainder->stacks->stack_table() : nullptr;
    RETURN_IF_FAILED(table);
    if (*table) {
        const auto add_stack = [&](const auto& item) {
            encoder->stacks().add(**table, item);
            commit_if_large();
        };
        encoder->stacks().add_sources(**table);
        RETURN_IF_FAILED(
            remainder->stacks->read_stacks(info.start.instant, info.end, {add_stack, add_stack, add_stack}));
    }
    commit();
    if (refusal) {
        return write_failure(path, refusal->cause);
    }
    return writer;
}

Source salvaged(const std::string& path) {
    return [path](const Recording::Visitor& visit) -> Result<Remainder> {
        auto recording = open_recording(path, Damage::salvage);
        if (!recording) {
            return fail(recording.error().cause, "No part of it can be recovered.");
        }
        Remainder remainder{.info = (*recording)->info()};
        RecordingInfo& info = remainder.info;
        Instant last = info.start.instant;
        const auto read = (*recording)->read(last, never, [&](const Sample& sample) {
            last = sample.time;
            visit(sample);
        });
        RETURN_IF_FAILED(read);
        const auto whole = open_recording(path);
        if (!whole || !(*whole)->read(info.start.instant, never, [](const Sample&) {}) ||
            !(*whole)->read_trace([](const TraceSum&) {}) ||
            !(*whole)->read_stacks(info.start.instant, never,
                                   {[](const StackSample&) {}, [](const CallSum&) {}, [](const LoopTurns&) {}})) {
            info.notes.push_back(
                formatted("This file was recovered from a damaged recording of {:.1f} s. Readings and steps "
                          "may be missing.",
                          info.seconds_at(info.end)));
            info.end = last;
            info.complete = false;
        }
        const Steps& steps = (*recording)->steps();
        for (const Steps::Occurrence& step : steps.occurrences) {
            if (step.start <= info.end) {
                remainder.steps.push_back({std::ssize(remainder.steps) + 1, steps.names[step.name],
                                           steps.writers[step.writer], step.depth, step.start, step.end});
            }
        }
        remainder.stacks = std::move(*recording);
        remainder.read_trace = [kept = remainder.stacks](const TraceVisitor& visit_sum) {
            return kept->read_trace(visit_sum);
        };
        return remainder;
    };
}

} // namespace gpuscope::store
