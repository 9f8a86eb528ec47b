#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/tasks/joined_stacks.hpp"
#include "inputs/tasks/team.hpp"
#include "model/steps_builder.hpp"

namespace gpuscope::tasks {
namespace {

void add_to(RecordingInfo& whole, const RecordingInfo& part) {
    const auto note = [&](const std::string& text) {
        if (std::ranges::count(whole.notes, text) == 0) {
            whole.notes.push_back(text);
        }
    };
    if (part.start.instant - whole.end > 1s) {
        note("There are gaps between these recordings. They count towards the duration, but not towards means or "
             "energy.");
    }
    if (part.command != whole.command) {
        note("These recordings are of different commands. The report shows the first command, and the exit status of "
             "the last.");
    }
    std::ranges::for_each(part.notes, note);
    whole.end = part.end;
    whole.interval = std::max(whole.interval, part.interval);
    whole.complete = whole.complete && part.complete;
    whole.exit_code = part.exit_code;
    whole.signal = part.signal;
    whole.health.add(part.health);
}

class Joined : public LoadedRecording {
public:
    Joined(Parts parts, std::set<std::string> used) : parts_(std::move(parts)), used_(std::move(used)) { gather(); }

    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        for (const auto& [name, part] : parts_) {
            if (from <= part->info().end && to >= part->info().start.instant) {
                RETURN_IF_FAILED(part->read(from, to, [&](const Sample& sample) { visit_own(sample, visit); }));
            }
        }
        return {};
    }

    Result<void> read_trace(const TraceVisitor& visit) override {
        for (const auto& [name, part] : parts_) {
            RETURN_IF_FAILED(part->read_trace(visit));
        }
        return {};
    }

    Result<std::shared_ptr<const StackTable>> stack_table() override { return stacks_.table(stack_parts()); }
    Result<void> read_stacks(Instant from, Instant to, const StackVisitor& visit) override {
        return stacks_.read(stack_parts(), from, to, visit);
    }

    Result<bool> refresh() override {
        return parts_.back().second->refresh().map([&](bool grew) {
            if (grew) {
                gather();
            }
            return grew;
        });
    }

private:
    [[nodiscard]] std::vector<JoinedStacks::Part> stack_parts() const {
        return transformed(parts_, [](const auto& part) { return JoinedStacks::Part{part.second.get()}; });
    }

    /// After a requeue, the GPU that the job had before may be doing somebody else's work. That is left out.
    void visit_own(const Sample& sample, const Visitor& visit) {
        const auto is_left = [&](const GpuSample& gpu) { return !gpu.used_by_job && used_.contains(gpu.device.uuid); };
        if (std::ranges::none_of(sample.gpus, is_left) || std::ranges::none_of(sample.gpus, &GpuSample::used_by_job)) {
            visit(sample);
            return;
        }
        changed_ = sample;
        for (GpuSample& gpu : changed_.gpus) {
            if (is_left(gpu)) {
                gpu = {.device = gpu.device, .properties = gpu.properties, .used_by_job = true};
                gpu.readings.fill(gpu.processes_unknown = gpu.xids_unknown = Reason::not_recorded);
            }
        }
        visit(changed_);
    }

    void gather() {
        StepsBuilder steps;
        events_.clear();
        for (const auto& [name, part] : parts_) {
            if (part == parts_.front().second) {
                info_ = part->info();
            } else {
                add_to(info_, part->info());
            }
            steps.continue_with(part->steps(), part->info().start.instant);
            events_.insert(events_.end(), part->events().begin(), part->events().end());
        }
        steps_ = steps.take();
    }

    Parts parts_;
    JoinedStacks stacks_;
    std::set<std::string> used_; ///< the UUIDs of the GPUs that the job used in any part
    Sample changed_;
};

} // namespace

// Every sample of a file lists all its GPUs.
Result<std::vector<GpuSample>> gpus_of(Recording& recording) {
    const RecordingInfo& info = recording.info();
    std::optional<std::vector<GpuSample>> gpus;
    const auto take = [&](const Sample& sample) {
        if (!gpus) {
            gpus = sample.gpus;
        }
    };
    Instant from = info.start.instant;
    for (Duration span = info.interval; !gpus && from <= info.end; from += span + 1us, span *= 2) {
        RETURN_IF_FAILED(recording.read(from, from + span, take));
    }
    return std::move(gpus).value_or(std::vector<GpuSample>());
}

bool follows(const RecordingInfo& before, const RecordingInfo& after) {
    constexpr Duration rounding = 2ms;
    return before.hostname == after.hostname && before.end <= after.start.instant + rounding;
}

Result<std::unique_ptr<Recording>> joined(Parts parts) {
    if (parts.size() == 1) {
        return std::move(parts.front().second);
    }
    std::ranges::stable_sort(parts, {}, [](const auto& part) { return part.second->info().start.instant; });
    for (std::size_t i = 1; i < parts.size(); ++i) {
        const RecordingInfo& before = parts[i - 1].second->info();
        const RecordingInfo& after = parts[i].second->info();
        if (!follows(before, after)) {
            return fail(formatted("{} and {} {}.", parts[i - 1].first, parts[i].first,
                                  before.hostname != after.hostname ? "come from different hosts" : "overlap in time"),
                        "Recordings can be combined only if they are consecutive and from one host, or are the tasks "
                        "of one job. Give one at a time, or give their folder.");
        }
    }
    std::set<std::string> used;
    for (const auto& [name, part] : parts) {
        const auto gpus = gpus_of(*part);
        RETURN_IF_FAILED(gpus);
        for (const GpuSample& gpu : *gpus) {
            if (gpu.used_by_job && !gpu.device.uuid.empty()) {
                used.insert(gpu.device.uuid);
            }
        }
    }
    return std::make_unique<Joined>(std::move(parts), std::move(used));
}

} // namespace gpuscope::tasks
