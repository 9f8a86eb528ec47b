#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/trace_proof.hpp"
#include "diagnosis/trace_thresholds.hpp"

namespace gpuscope {
namespace {

using phrase::percent;
using enum Confidence;

/// One GPU's work. Shares are of its time.
struct Picture {
    double kernels = 0; ///< with copies within the GPU
    double collectives = 0;
    double copies = 0;
    double gaps = 0;
    TracedItem launches;
    double launches_per_second = 0;
    Reading gap_seconds; ///< for each launch
    Reading fill;        ///< by all the kernels that ran at a time
    int multiprocessors = 0;
    std::string longest; ///< a sentence on the kernel that took most time
    bool has_counters = false;
};

std::string longest_text(const TraceFigures& figures) {
    constexpr std::size_t longest_name = 60;
    const std::vector<TracedItem> top = figures.top(TraceKind::kernel, 1);
    const double all = figures.sum(TraceKind::kernel).totals.seconds;
    if (top.empty() || all <= 0) {
        return "";
    }
    std::string name = trace_label(TraceKind::kernel, top.front().name);
    name.resize(name.size() > longest_name ? std::min(name.find('<'), name.size()) : name.size());
    return formatted("{} of the kernels' time went to {}{}.", percent(top.front().totals.seconds / all),
                     name.substr(0, longest_name), name.size() > longest_name ? "…" : "");
}

Picture picture_of(const TraceCase& at, const TracedGpu& gpu, const TraceFigures& all) {
    const TraceFigures& work = gpu.figures;
    const double span = at.span_of(gpu);
    const auto share = [&](double seconds) { return std::min(seconds / span, 1.0); };
    Picture picture{.kernels = share(work.seconds("kernels") + work.seconds("device_copies")),
                    .collectives = share(work.seconds("collectives")),
                    .copies = share(work.seconds("copies_in") + work.seconds("copies_out")),
                    .launches = all.sum(TraceKind::kernel),
                    .multiprocessors = gpu.multiprocessors,
                    .longest = longest_text(all)};
    picture.gaps =
        std::max(1 - picture.kernels - picture.collectives - picture.copies - share(work.seconds("setup")), 0.0);
    if (const double seconds = all.seconds("kernels"); seconds > 0 && picture.launches.totals.count > 0) {
        const double count = picture.launches.totals.count * std::min(work.seconds("kernels") / seconds, 1.0);
        picture.launches_per_second = count / span;
        picture.gap_seconds = count >= 1 ? Reading(picture.gaps * span / count) : Reading();
        if (picture.launches.fill().known()) {
            picture.fill = std::min(picture.launches.totals.filled_seconds / seconds, 1.0);
        }
    }
    const std::optional<std::size_t> card = at.card_of(gpu);
    picture.has_counters = card && at.usage.gpus.at(*card).metrics["sm_active_percent"].mean.known();
    return picture;
}

std::string launches_text(const Picture& picture) {
    if (!picture.gap_seconds.known()) {
        return formatted("Traced: kernels ran {} of the time.", percent(picture.kernels));
    }
    const Reading median = picture.launches.median_seconds();
    return formatted("Traced: {} kernels a second{} ran {} of the time, and the GPU stood still for {} for each.",
                     traced_count_text(picture.launches_per_second, picture.launches.basis),
                     median.known() ? formatted(", of {} at the median,", traced_time_text(median.value())) : "",
                     percent(picture.kernels), traced_time_text(picture.gap_seconds.value()));
}

std::string grids_text(const Picture& picture) {
    return phrase::sentences(
        {formatted("Traced: kernels ran {} of the time{}.", percent(picture.kernels),
                   picture.fill.known() ? formatted(", with blocks for {} of the {} SMs", percent(picture.fill.value()),
                                                    picture.multiprocessors)
                                        : ""),
         picture.longest});
}

std::string shares_text(const Picture& picture, std::string_view what, double share) {
    return formatted("Traced: {} took {} of the time, and kernels {}.", what, percent(share), percent(picture.kernels));
}

/// What the trace alone says. `unknown` where the GPU waits for something that it does not show.
Verdict traced_verdict(const Picture& picture, Verdict polled) {
    const double wait = std::max({picture.collectives, picture.copies, picture.gaps});
    // Where polling saw a thread flat out in the driver, longer gaps are launches too, and smaller ones count.
    const bool suspected = polled == Verdict::launch;
    if (picture.kernels >= threshold::mostly_working && !(suspected && picture.gaps >= threshold::notable_wait)) {
        return picture.fill.value_or(1) < threshold::small_fill ? Verdict::underfilled : Verdict::gpu_busy;
    }
    if (wait < threshold::notable_wait) {
        return Verdict::unknown;
    }
    if (picture.gaps < wait) {
        return picture.copies < wait ? Verdict::communication : Verdict::transfer;
    }
    return picture.gap_seconds.value_or(1) <=
                   (suspected ? threshold::longest_launch_gap_seconds : threshold::launch_gap_seconds)
               ? Verdict::launch
               : Verdict::unknown;
}

struct Grounds {
    std::string text;
    Topic topic;
};

Grounds grounds_for(Verdict verdict, const Picture& picture) {
    switch (verdict) {
    case Verdict::underfilled:
        return {grids_text(picture), Topic::underfilled};
    case Verdict::gpu_busy:
        return {grids_text(picture), Topic::busy};
    case Verdict::communication:
        return {shares_text(picture, "collectives", picture.collectives), Topic::communication};
    case Verdict::transfer:
        return {shares_text(picture, "copies between host and GPU", picture.copies), Topic::transfer};
    case Verdict::launch:
        return {launches_text(picture), Topic::launch};
    default:
        return {formatted("{} Copies took {}, and launches cannot explain the gaps.", launches_text(picture),
                          percent(picture.copies)),
                Topic::cpu_work};
    }
}

/// Whether the trace knows better than polling, where they differ.
bool overrules(Verdict traced, Verdict polled, const Picture& picture, const Usage& usage) {
    switch (polled) {
    case Verdict::unknown:
    case Verdict::launch:
    case Verdict::transfer:
    case Verdict::communication:
        return true;
    case Verdict::underfilled: // A grid may be large, and its blocks still tiny or soon done. Counters see that.
        return traced != Verdict::gpu_busy || (!picture.has_counters && picture.fill.known());
    case Verdict::gpu_busy:
        return traced != Verdict::underfilled || !picture.has_counters;
    case Verdict::host_cpu: // With more cores at work, the gaps are most likely a few long waits for them.
        return traced == Verdict::transfer || (traced == Verdict::launch && usage.job["cpu_percent"].mean.value_or(0) <=
                                                                                100 * threshold::most_launching_cores);
    default:
        return false;
    }
}

} // namespace

void prove_verdict(const TraceCase& at, const TracedGpu& gpu, Assessment& assessment) {
    const TracedGpu* const all = at.trace.gpu(gpu.uuid);
    if (all == nullptr || at.span_of(gpu) < threshold::least_traced_seconds) {
        return;
    }
    const Picture picture = picture_of(at, gpu, all->figures);
    const Verdict polled = assessment.verdict;
    const Verdict traced = traced_verdict(picture, polled);
    // Beside kernels that take more of the time, a wait is real, but hardly the limit.
    const bool is_minor = (traced == Verdict::transfer || traced == Verdict::communication) &&
                          std::max(picture.copies, picture.collectives) < picture.kernels;
    const auto replace = [&](Verdict verdict, Confidence confidence) {
        const Grounds grounds = grounds_for(verdict, picture);
        assessment = {verdict, confidence, grounds.text, at.advice(grounds.topic), assessment.budget};
    };
    if (traced == Verdict::unknown) {
        // Polling took the CPU's work for launches or for staging, and there is too little of either.
        if ((polled == Verdict::launch && picture.gaps >= threshold::notable_wait) ||
            (polled == Verdict::transfer && picture.copies < threshold::notable_wait &&
             picture.gaps >= threshold::loaded)) {
            replace(Verdict::host_cpu, likely);
        } else if (polled == Verdict::transfer && picture.copies < threshold::notable_wait &&
                   picture.kernels >= threshold::loaded) {
            replace(picture.fill.value_or(1) < threshold::small_fill ? Verdict::underfilled : Verdict::gpu_busy,
                    possible);
        } else if (polled == Verdict::transfer || polled == Verdict::communication) {
            assessment.evidence = phrase::sentences({assessment.evidence, grounds_for(polled, picture).text});
        }
    } else if (traced == polled) {
        // Polling's doubts are settled, so its words go, unless they have counters to add.
        const bool keeps = picture.has_counters && assessment.confidence != possible;
        assessment.evidence = phrase::sentences({keeps ? assessment.evidence : "", grounds_for(traced, picture).text});
        assessment.confidence = is_minor ? likely : confirmed;
    } else if (overrules(traced, polled, picture, at.usage)) {
        replace(traced, traced == Verdict::launch || is_minor ? likely : confirmed);
    } else if (is_healthy(polled) || polled == Verdict::underfilled) {
        assessment.evidence = phrase::sentences({assessment.evidence, grids_text(picture)});
    }
    if (assessment.verdict == Verdict::gpu_busy && !picture.longest.empty() && traced == Verdict::gpu_busy) {
        assessment.advice = "Most is to be gained in the kernels that take longest, which the report lists.";
    }
}

} // namespace gpuscope
