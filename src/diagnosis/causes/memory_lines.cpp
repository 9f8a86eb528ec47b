#include "diagnosis/causes/memory_lines.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "diagnosis/causes/memory_keeper.hpp"
#include "diagnosis/lines/naming.hpp"

namespace gpuscope::causes {
namespace {

/// Fewer samples of a line may be chance.
constexpr double least_line_samples = 5;

/// For each reading, by its time: whether the memory had risen since the one before.
using Rises = std::map<Instant, bool>;

Result<Rises> read_rises(Recording& recording, const Finding& finding) {
    Rises rises;
    Reading before;
    const auto see = [&](const Sample& sample) {
        const GpuSample* const gpu = finding.gpus.empty() ? nullptr : find_gpu(sample, finding.gpus.front().index);
        const Reading bytes =
            gpu != nullptr ? gpu->readings["memory_used_bytes"] : sample.job.readings["host_memory_bytes"];
        if (bytes.known()) {
            // Of readings in a row that are alike, the last stands for all.
            const bool rose = bytes.value() > before.value_or(most_bytes) + mebibyte;
            if (!rises.empty() && rises.rbegin()->second == rose) {
                rises.erase(std::prev(rises.end()));
            }
            rises.emplace(sample.time, rose);
            before = bytes;
        }
    };
    return recording.read(finding.from, finding.to, see).map([&] { return std::move(rises); });
}

/// What the stacks say of the time in which memory grew.
struct GrowthStacks {
    struct Line {
        double in_rises = 0; ///< samples
        double elsewhere = 0;
        double allocations = 0; ///< traced ones
    };

    std::set<StackId> sampled;
    std::map<Frame, Line> lines;
    double rising_seconds = 0;
    double other_seconds = 0;

    /// The line that has most of the traced allocations. Otherwise one that ran almost only while memory rose.
    [[nodiscard]] std::optional<Frame> allocating_line() const {
        double allocations = 0;
        double in_rises = 0;
        for (const auto& [frame, line] : lines) {
            allocations += line.allocations;
            in_rises += line.in_rises;
        }
        const auto found = std::ranges::find_if(lines, [&](const auto& entry) {
            const Line& line = entry.second;
            // The rate of a line that runs all the time is the same in the rises and outside them.
            constexpr double much_more_often = 4;
            return allocations > 0
                       ? 2 * line.allocations > allocations
                       : line.in_rises >= least_line_samples && 4 * line.in_rises > in_rises &&
                             other_seconds >= rising_seconds / 2 &&
                             line.in_rises * other_seconds > much_more_often * line.elsewhere * rising_seconds;
        });
        return found != lines.end() ? std::optional(found->first) : std::nullopt;
    }
};

Result<GrowthStacks> read_growth_stacks(Recording& recording, const StackTable& table, const Finding& finding) {
    const Result<Rises> rises = read_rises(recording, finding);
    RETURN_IF_FAILED(rises);
    GrowthStacks found;
    for (Instant before = finding.from; const auto& [time, rose] : *rises) {
        (rose ? found.rising_seconds : found.other_seconds) += to_seconds(time - std::exchange(before, time));
    }
    // The first part may still be start-up, which allocates much and has loops of its own.
    const Instant from = finding.from + ((finding.to - finding.from) / 5);
    std::map<StackId, GrowthStacks::Line> stacks;
    const auto see_sample = [&](const StackSample& sample) {
        if (const auto reading = rises->lower_bound(sample.time); reading != rises->end()) {
            found.sampled.insert(sample.stack);
            (reading->second ? stacks[sample.stack].in_rises : stacks[sample.stack].elsewhere) += 1;
        }
    };
    const auto see_calls = [&](const CallSum& calls) {
        if (calls.kind == TraceKind::setup && calls.name == "allocation" && !finding.gpus.empty()) {
            stacks[calls.stack].allocations += calls.count;
        }
    };
    RETURN_IF_FAILED(recording.read_stacks(from, finding.to, {see_sample, see_calls}));
    const auto own_line = [&](StackId stack) {
        const Frame* const own = lines::site_of(table, stack).own;
        Frame line = own != nullptr ? *own : Frame();
        line.expression.clear();
        return line;
    };
    // Traced sums span many seconds, so they have start-up's allocations too. Those of the loop share a line with
    // samples.
    std::set<Frame> seen;
    for (const StackId stack : found.sampled) {
        seen.insert(own_line(stack));
    }
    for (const auto& [stack, own] : stacks) {
        if (const Frame frame = own_line(stack);
            frame.line > 0 && (seen.contains(frame) || frame.language != Language::python)) {
            GrowthStacks::Line& line = found.lines[frame];
            line = {line.in_rises + own.in_rises, line.elsewhere + own.elsewhere, line.allocations + own.allocations};
        }
    }
    return found;
}

void locate(const StackTable& table, const GrowthStacks& stacks, Finding& finding) {
    const bool on_host = finding.form == "host";
    std::optional<Keeper> keeper = find_keeper(table, stacks.sampled, on_host);
    // Where the readings show that nothing is kept, the source cannot say otherwise. But a tensor that is joined to
    // itself looks like a growing input.
    const bool may_keep = on_host || finding.form == "leak" || finding.facts.has("first_rise_bytes") ||
                          (finding.form.empty() && !finding.facts.has("outside"));
    if (keeper && keeper->way == Keeper::Way::sums && !finding.frameworks.has(Framework::pytorch)) {
        keeper.reset();
    }
    if (keeper && (may_keep || (finding.form == "inputs" && keeper->way == Keeper::Way::concatenates))) {
        const bool readings_differ = finding.form == "inputs" && keeper->way != Keeper::Way::concatenates;
        finding.form = on_host ? "host" : "leak";
        finding.confidence = readings_differ ? Confidence::possible : Confidence::likely;
        finding.location = keeper->place;
        finding.facts.set("keeper", keeper->name)
            .flag("sums", keeper->way == Keeper::Way::sums)
            .flag("joins", keeper->way == Keeper::Way::concatenates);
    } else {
        finding.location = stacks.allocating_line();
        finding.facts.flag("allocates", finding.location.has_value()).flag("may_keep", may_keep);
    }
}

} // namespace

Result<void> locate_memory_growth(Recording& recording, Report& report) {
    for (Finding& finding : report.diagnosis.findings) {
        if (finding.id != "memory-growth") {
            continue;
        }
        const auto table = recording.stack_table();
        RETURN_IF_FAILED(table);
        if (!*table) {
            break;
        }
        const Result<GrowthStacks> stacks = read_growth_stacks(recording, **table, finding);
        RETURN_IF_FAILED(stacks);
        locate(**table, *stacks, finding);
        for (StepReport& step : report.steps) {
            std::ranges::replace_if(
                step.diagnosis.findings,
                [&](const Finding& copy) { return copy.id == finding.id && copy.gpus == finding.gpus; }, finding);
        }
    }
    return {};
}

} // namespace gpuscope::causes
