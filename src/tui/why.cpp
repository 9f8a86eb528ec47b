#include "tui/panels.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "base/text.hpp"
#include "diagnosis/by_gpu.hpp"
#include "diagnosis/hangs/hang.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/hosts_tables.hpp"
#include "present/document/line_section.hpp"
#include "present/terminal/threads_text.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"
#include "tui/line_finder.hpp"
#include "tui/rows.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

constexpr int tag_margins = 2;

/// The watched GPUs, the selected one first.
std::vector<const GpuSample*> gpus_by_interest(const State& state, const Sample& sample) {
    std::vector<const GpuSample*> gpus = watched_gpus(state, sample);
    std::ranges::stable_partition(gpus, [&](const GpuSample* gpu) { return gpu->device.index == state.selected_gpu; });
    return gpus;
}

/// Each title once. That of another GPU than the one whose verdict it follows says so.
std::vector<Span> titles(const Diagnosis& diagnosis, std::optional<int> shown_gpu) {
    std::vector<Span> all;
    for (const Finding& finding : diagnosis.findings) {
        const bool elsewhere =
            shown_gpu && !finding.gpus.empty() && std::ranges::count(finding.gpus, *shown_gpu, &Device::index) == 0;
        const std::string where = finding.gpus.size() == 1 ? formatted(" (GPU {})", finding.gpus.front().label())
                                                           : std::string(" (other GPUs)");
        const std::string title = wording::title(finding) + (elsewhere ? where : "");
        if (std::ranges::count(all, title, &Span::text) == 0) {
            all.push_back({title, severity_tone(finding.severity)});
        }
    }
    return all;
}

/// The first few that fit `width`, each behind a dot, and the number of the rest.
Line findings_line(const std::vector<Span>& titles, int width) {
    constexpr std::size_t most_titles = 3;
    const Span dot{" · ", Tone::muted};
    for (std::size_t shown = std::min(titles.size(), most_titles) + 1; shown-- > 0;) {
        Line line;
        for (const Span& title : std::span(titles).first(shown)) {
            line.insert(line.end(), {dot, title});
        }
        if (const std::size_t rest = titles.size() - shown; rest > 0) {
            line.insert(line.end(), {dot,
                                     {shown > 0 ? formatted("{} more", rest) : counted(rest, "finding", "findings"),
                                      titles[shown].tone}});
        }
        if (line_width(line) <= width) {
            return line;
        }
    }
    return {};
}

/// If `width` is short, the meaning is cut first, because the verdict's id says much the same.
Line verdict_line(const Assessment& assessment, std::optional<int> gpu, const std::vector<Span>& titles, int width) {
    constexpr int least_meaning_width = 20;
    Line line{{"w", Tone::accent},
              {gpu ? formatted(" GPU {} ", *gpu) : " ", Tone::strong},
              {std::string(verdict_id(assessment.verdict)), doc::verdict_cell(assessment).tone}};
    const auto room = [&] { return width - line_width(line); };
    if (const std::string confidence = formatted(" ({})", confidence_id(assessment.confidence));
        assessment.verdict != Verdict::unknown && text_width(confidence) <= room()) {
        line.push_back({confidence, Tone::muted});
    }
    const Line findings = findings_line(titles, room());
    const std::string meaning = formatted(": {}", wording::meaning(assessment.verdict));
    if (const int left = room() - line_width(findings); left >= std::min(least_meaning_width, text_width(meaning))) {
        line.push_back({shortened(meaning, left)});
    }
    line.insert(line.end(), findings.begin(), findings.end());
    return line;
}

/// In place of the verdict, which could only say that the GPU is idle or busy.
Line stall_line(const Finding& stall, bool names_gpus, int width) {
    const std::string gpus = names_gpus ? doc::entry_of(stall).gpus + " " : "";
    Line line{{"w ", Tone::accent},
              {gpus, Tone::strong},
              {"stalled", severity_tone(stall.severity)},
              {formatted(" ({})", confidence_id(stall.confidence)), Tone::muted}};
    line.push_back({shortened(": " + wording::evidence(stall), std::max(width - line_width(line), 0))});
    return line;
}

void write_answer(TextLines& out, doc::Answer answer, doc::AdviceOnce& advice) {
    advice.drop_repeats(answer);
    write_blocks(out, {{std::move(answer)}});
}

doc::Block finding_block(const Finding& finding, doc::AdviceOnce& advice) {
    const auto* const hang = std::get_if<std::shared_ptr<const Hang>>(finding.facts.find("hang"));
    doc::FindingEntry entry = doc::entry_of(finding, {}, FileNames(hang != nullptr ? (*hang)->directory : "", nullptr));
    advice.drop_repeats(entry);
    return entry;
}

void write_gpu(TextLines& out, const Diagnosis& diagnosis, const GpuSample& gpu, doc::AdviceOnce& advice) {
    out.heading(formatted("GPU {} · {}", gpu.device.label(), gpu.device.display_name()));
    if (const Finding* const stall = stall_on(diagnosis, gpu.device.index)) {
        write_blocks(out, {{finding_block(*stall, advice)}});
    } else if (const Assessment* assessment = assessment_of(diagnosis, gpu.device.index)) {
        write_answer(out, doc::answer_of(*assessment), advice);
    } else {
        out.paragraph({"It has no readings in this window.", Tone::muted});
    }
}

void write_found_lines(TextLines& out, const ShownLines& lines, const State& state, doc::AdviceOnce& advice) {
    const bool is_live = !state.replay;
    constexpr std::size_t most_lines = 5;
    if (!is_live && (!lines.found || (!lines.found->has_stacks && lines.found->notes.empty()))) {
        return;
    }
    const double seconds = lines.found && is_live ? lines.found->seconds : 0;
    out.heading(
        formatted("Lines of code · {}{}", lines.subject, seconds > 0 ? " · over " + phrase::seconds(seconds) : ""));
    if (!lines.found) {
        out.paragraph({state.paused ? "The screen is paused. Press p to see them." : "Watching it for five seconds…",
                       Tone::muted});
        return;
    }
    const FoundLines& found = *lines.found;
    const FileNames names(found.directory, nullptr);
    for (std::size_t number = 0; const FoundCause& cause : found.causes) {
        doc::FindingEntry entry{.severity = Severity::warning,
                                .title = cause.title,
                                .tags = cause.tags,
                                .evidence = cause.evidence,
                                .advice = cause.advice,
                                .location = doc::quote_of(cause.location, names),
                                .inside = cause.inside,
                                .label = formatted("Cause {}", ++number)};
        advice.drop_repeats(entry);
        write_blocks(out, {{std::move(entry)}});
        if (number < found.causes.size() || !found.hotspots.empty()) {
            out.add();
        }
    }
    for (const Hotspot& hotspot : found.hotspots | std::views::take(most_lines)) {
        write_blocks(out, {{doc::entry_of(hotspot, names, found.without_gpu)}});
    }
    if (found.causes.empty() && found.hotspots.empty() && (found.has_stacks || found.notes.empty())) {
        out.paragraph(
            {found.has_stacks
                 ? "No line of code kept the GPU waiting."
                 : "It ran no Python code. For the lines of a compiled program, start it with `gpuscope run --trace`. "
                   "That needs an NVIDIA GPU.",
             Tone::muted});
    }
    for (const std::string& note : found.notes) {
        out.paragraph({note, Tone::warning});
    }
    write_thread_uses(out, found.threads);
}

} // namespace

void draw_why_line(Frame& frame, const State& state, const Data& data) {
    if (data.diagnosis == nullptr || frame.free_borders.empty() ||
        (data.remote != nullptr && data.remote->status != HostStatus::up)) {
        return;
    }
    // Where no job is followed, the GPUs may run unrelated programs, and a verdict on all would be on none.
    const Assessment* assessment = &data.diagnosis->assessment;
    std::optional<int> named;
    if (!state.has_job) {
        const std::vector<const GpuSample*> gpus = gpus_by_interest(state, data.sample);
        assessment = gpus.empty() ? nullptr : assessment_of(*data.diagnosis, gpus.front()->device.index);
        named = assessment != nullptr && data.sample.gpus.size() > 1 ? std::optional(gpus.front()->device.index)
                                                                     : std::nullopt;
    }
    if (assessment == nullptr) {
        return;
    }
    const Action open{Verb::open_page, Page::why};
    Rect& lowest = frame.free_borders.back();
    const int width = lowest.width - tag_margins;
    if (const Finding* const stall = state.replay ? nullptr : stall_on(*data.diagnosis, std::nullopt)) {
        draw_tag(frame, lowest, stall_line(*stall, data.sample.gpus.size() > 1, width), Align::left, open);
        return;
    }
    std::vector<Span> found = titles(*data.diagnosis, named);
    if (const auto above = frame.free_borders | std::views::reverse | std::views::drop(1);
        !found.empty() && !above.empty() &&
        line_width(verdict_line(*assessment, named, found, TextLines::unlimited)) > width) {
        Rect& other = *std::ranges::max_element(above, {}, &Rect::width);
        if (Line findings = findings_line(found, other.width - tag_margins); !findings.empty()) {
            findings.front() = {"w ", Tone::accent};
            draw_tag(frame, other, findings, Align::left, open);
            found.clear();
        }
    }
    draw_tag(frame, lowest, verdict_line(*assessment, named, found, width), Align::left, open);
}

void write_why(TextLines& out, const State& state, const Data& data) {
    std::vector<const GpuSample*> gpus = gpus_by_interest(state, data.sample);
    if (data.diagnosis == nullptr || (gpus.empty() && !state.has_job)) {
        out.paragraph({data.diagnosis == nullptr || data.sample.gpus.empty()
                           ? "There are no readings to diagnose."
                           : "No GPU is watched: press a to watch all.",
                       Tone::muted});
        return;
    }
    const Diagnosis& diagnosis = *data.diagnosis;
    doc::AdviceOnce advice;
    const Finding* told = nullptr;
    if (state.has_job) {
        out.heading("The job");
        write_answer(out, doc::answer_of(diagnosis), advice);
        gpus.resize(gpus.size() > 1 ? gpus.size() : 0); // Its only GPU would say the same again.
    } else {
        std::ranges::stable_partition(
            gpus, [&](const GpuSample* gpu) { return stall_on(diagnosis, gpu->device.index) != nullptr; });
        told = stall_on(diagnosis, gpus.front()->device.index);
        write_gpu(out, diagnosis, *gpus.front(), advice);
        gpus.erase(gpus.begin());
    }
    if (data.lines != nullptr && told == nullptr) { // Its lines would tell the stall again.
        write_found_lines(out, *data.lines, state, advice);
    }
    if (data.remote != nullptr) {
        const std::string trouble = doc::host_trouble(*data.remote);
        out.add();
        out.paragraph({trouble.empty()
                           ? formatted("For the lines of code, and to check for a hang, run `ssh {} gpuscope why PID`.",
                                       state.host)
                           : formatted("{}: {}", state.host, trouble),
                       Tone::muted});
    }
    // Before the other GPUs, which may fill many screens.
    out.heading("Findings");
    std::vector<doc::Block> findings;
    for (const Finding& finding : diagnosis.findings) {
        if (&finding != told) {
            findings.push_back(finding_block(finding, advice));
        }
    }
    if (findings.empty()) {
        out.paragraph(
            {formatted("There are no {}findings in this window.", told != nullptr ? "other " : ""), Tone::muted});
    }
    write_blocks(out, findings);
    for (const GpuSample* gpu : gpus) {
        if (told == nullptr || stall_on(diagnosis, gpu->device.index) == nullptr) {
            write_gpu(out, diagnosis, *gpu, advice);
        }
    }
}

} // namespace gpuscope::tui
