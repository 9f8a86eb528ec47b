#include "diagnosis/phases.hpp"

#include <algorithm>
#include <limits>

#include "diagnosis/polling/digest.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

using evidence::Behaviour;
using evidence::Evidence;
using evidence::Signal;

/// Of the level that the work has. A stretch with less is not yet, or no longer, part of it.
constexpr double far_below = 0.25;
/// The most that a reader takes in.
constexpr std::size_t most_phases = 8;
/// Of the run.
constexpr double shortest_phase = 0.02;

bool is_active(const Evidence& stretch) {
    return stretch.lead.activity() >= threshold::active;
}

bool is_occupied(const Evidence& stretch) {
    return is_active(stretch) || 2 * stretch.lead.level(Signal::occupied) >= 1;
}

/// Without time at a prompt.
double seconds_of(Stretches stretches) {
    double seconds = 0;
    for (const Evidence& stretch : stretches) {
        seconds += stretch.lead.ledger.judged();
    }
    return seconds;
}

double mean_activity(Stretches stretches) {
    double active_seconds = 0;
    for (const Evidence& stretch : stretches) {
        active_seconds += stretch.lead.activity() * stretch.lead.ledger.total();
    }
    return active_seconds / std::max(seconds_of(stretches), 1e-9);
}

/// From the first to the last that `holds`.
Stretches trimmed(Stretches all, bool (*holds)(const Evidence&)) {
    const auto first = std::ranges::find_if(all, holds);
    return {first, std::find_if(all.rbegin(), std::make_reverse_iterator(first), holds).base()};
}

/// The work begins once the GPU stays at it, or does half of what it goes on to do.
Stretches without_warm_up(Stretches active) {
    const double level = mean_activity(active);
    for (std::size_t first = 0; first < active.size(); ++first) {
        std::size_t count = 1;
        while (first + count < active.size() &&
               seconds_of(active.subspan(first, count)) < threshold::sustained_seconds) {
            ++count;
        }
        const Stretches ahead = active.subspan(first, count);
        if (is_active(ahead.front()) && (std::ranges::all_of(ahead, is_active) || 2 * mean_activity(ahead) >= level)) {
            // What is far below the rest, just ahead of it, is the first pass: kernels are being loaded and tuned.
            const auto steady = std::ranges::find_if(
                ahead, [&](const Evidence& stretch) { return stretch.lead.activity() >= far_below * level; });
            return active.subspan(first + static_cast<std::size_t>(steady == ahead.end() ? 0 : steady - ahead.begin()));
        }
    }
    return active;
}

/// What is far below the rest, just before the job's end, is its tidying up. A step that it has not yet ended is not.
Stretches without_tidying(Stretches core, Stretches all, const Setting& setting) {
    const double level = mean_activity(core);
    while (core.size() > 1 && core.back().lead.activity() < far_below * level &&
           to_seconds(all.back().to - core.back().from) <= threshold::longest_shutdown_seconds) {
        core = core.first(core.size() - 1);
    }
    const Instant marked = setting.last_mark(setting.info.end, 50ms);
    return {core.begin(), std::find_if(core.end(), all.end(), [&](const Evidence& stretch) {
                return stretch.from + ((stretch.to - stretch.from) / 2) > marked;
            })};
}

} // namespace

Evidence sum_of(Stretches stretches) {
    Evidence sum;
    for (const Evidence& stretch : stretches) {
        sum.add(stretch);
    }
    return sum;
}

Evidence RunParts::whole() const {
    Evidence sum = sum_of(work);
    sum.set_aside(sum_of(startup), Category::startup);
    sum.set_aside(sum_of(shutdown), Category::shutdown);
    return sum;
}

RunParts find_parts(Stretches all, const Setting& setting) {
    Stretches core = without_warm_up(trimmed(all, is_active));
    core = core.empty() ? trimmed(all, is_occupied) : core;
    if (core.empty()) {
        return {.work = all};
    }
    core = setting.ends_with_job ? without_tidying(core, all, setting) : core;
    RunParts parts{{all.begin(), core.begin()}, core, {core.end(), all.end()}};
    if (!setting.ends_with_job || seconds_of(parts.shutdown) > threshold::longest_shutdown_seconds) {
        parts = {parts.startup, {core.begin(), all.end()}};
    }
    const double lead = seconds_of(parts.startup);
    const double work = seconds_of(parts.work);
    // A profile may begin with the job too, unless it begins within an iteration.
    const bool is_profiled_start = setting.is_profile() && setting.steps != nullptr &&
                                   lead >= threshold::lasting_seconds &&
                                   std::ranges::count(setting.steps->names, profiled_iteration) == 0;
    const bool begins = setting.starts_with_job || is_profiled_start || all.front().lead.ledger[Use::vacant] > 0 ||
                        (setting.info.subject == Subject::log && !all.front().counts_of(0).fullest);
    // If a job succeeded with hardly any work on the GPU, the rest was its work. One that failed never got to its work.
    if (setting.info.exit_code.value_or(0) == 0 && work < threshold::least_seconds &&
        lead + seconds_of(parts.shutdown) >= threshold::sustained_seconds) {
        return {.work = all};
    }
    if (!begins || (lead > threshold::longest_startup_seconds && lead > work)) {
        return {.work = {all.begin(), parts.work.end()}, .shutdown = parts.shutdown};
    }
    return parts;
}

std::optional<evidence::Load> load_after_startup(Stretches all, const Setting& setting, std::size_t card) {
    const auto is_vacant = [&](const Evidence& stretch) { return stretch.gpu(card).ledger[Use::vacant] > 0; };
    if (all.empty() || !is_vacant(all.front()) || std::ranges::all_of(all, is_vacant)) {
        return std::nullopt;
    }
    std::vector<Evidence> own;
    own.reserve(all.size());
    for (const Evidence& stretch : all) {
        own.push_back(
            {.from = stretch.from, .to = stretch.to, .counts = {stretch.counts_of(card)}, .lead = stretch.gpu(card)});
        own.back().gpus.resize(1);
    }
    return find_parts(own, setting).whole().lead;
}

// Bottom up: the two neighbours whose joining loses least are joined, until all that are left differ and last.
std::vector<Stretches> cut_into_phases(Stretches work) {
    std::vector<Stretches> phases;
    std::vector<Behaviour> behaviours;
    double total = 0;
    for (std::size_t i = 0; i < work.size(); ++i) {
        phases.push_back(work.subspan(i, 1));
        total += behaviours.emplace_back(work[i].lead).seconds();
    }
    const double shortest = std::max(2 * threshold::least_seconds, shortest_phase * total);
    for (;;) {
        std::size_t best = 0;
        double least_loss = std::numeric_limits<double>::infinity();
        for (std::size_t i = 1; i < phases.size(); ++i) {
            const double before = behaviours[i - 1].seconds();
            const double after = behaviours[i].seconds();
            const double distance = behaviours[i - 1].distance(behaviours[i]);
            const double loss = distance * distance * before * after / std::max(before + after, 1e-9);
            if (loss < least_loss && (distance < Behaviour::different || std::min(before, after) < shortest ||
                                      phases.size() > most_phases)) {
                least_loss = loss;
                best = i;
            }
        }
        if (best == 0) {
            return phases;
        }
        phases[best - 1] = {phases[best - 1].begin(), phases[best].end()};
        behaviours[best - 1].add(behaviours[best]);
        phases.erase(phases.begin() + static_cast<std::ptrdiff_t>(best));
        behaviours.erase(behaviours.begin() + static_cast<std::ptrdiff_t>(best));
    }
}

} // namespace gpuscope
