#include "present/document/comparison_text.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "present/document/diagnosis_text.hpp"
#include "present/document/step_table.hpp"
#include "present/wording/glyphs.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t most_steps = 40;
constexpr std::size_t most_traced = 10;
constexpr int longest_compared_command = 400;
constexpr int side_label_width = 9;

using Figure = Reading Cost::*;

std::string figure_text(const std::optional<Cost>& cost, Figure figure) {
    if (!cost || !(*cost.*figure).known()) {
        return "";
    }
    const double value = (*cost.*figure).value();
    if (figure == &Cost::energy_joules) {
        return joules_text(value, cost->energy_estimated);
    }
    return figure == &Cost::peak_gpu_memory_bytes ? bytes_text(value) : duration_text(from_seconds(value));
}

/// "-57%", "+1.2%"; "12×" where a percentage would be hard to read.
std::string change_text(double percent) {
    if (percent >= 900) {
        return formatted("{:.0f}×", 1 + (percent / 100));
    }
    if (std::abs(percent) < 0.05) {
        return "0%";
    }
    // Rounded to -100%, it would say that nothing is left.
    const bool with_tenths = std::abs(percent) < 9.95 || (percent <= -99.5 && percent > -100);
    return with_tenths ? formatted("{:+.1f}%", std::max(percent, -99.9)) : formatted("{:+.0f}%", percent);
}

Span change_span(Reading change, bool less_is_better) {
    const bool judged = less_is_better && std::abs(change.value_or(0)) >= Comparison::noise_percent;
    const Tone tone = change.value_or(0) < 0 ? Tone::good : Tone::warning;
    return {change.known() ? change_text(change.value()) : "", judged ? tone : Tone::muted};
}

/// Before, after and the change. Less is better, unless it is work.
Line cells(const ComparedPart& part, Figure figure) {
    return {{figure_text(part.before, figure)},
            {figure_text(part.after, figure)},
            change_span(part.change_percent(figure),
                        figure != &Cost::gpu_busy_seconds && figure != &Cost::sm_active_seconds)};
}

Line operator+(Line line, const Line& more) {
    line.insert(line.end(), more.begin(), more.end());
    return line;
}

/// "12.0 s against 27.6 s (-57%)".
std::string against_text(const ComparedPart& part, Figure figure) {
    const Reading change = part.change_percent(figure);
    return formatted("{} against {}{}", figure_text(part.after, figure), figure_text(part.before, figure),
                     change.known() ? " (" + change_text(change.value()) + ")" : "");
}

/// ", with 41% less GPU energy and the same CPU time".
std::string price_text(const ComparedPart& whole) {
    std::vector<std::string> parts;
    for (const auto& [figure, name] :
         {std::pair(&Cost::energy_joules, "GPU energy"), std::pair(&Cost::cpu_seconds, "CPU time")}) {
        const Reading change = whole.change_percent(figure);
        if (!change.known()) {
            continue;
        }
        if (const double percent = change.value(); std::abs(percent) < Comparison::noise_percent) {
            parts.push_back(formatted("the same {}", name));
        } else if (percent >= 100) {
            parts.push_back(formatted("{:.1f} times the {}", 1 + (percent / 100), name));
        } else {
            parts.push_back(
                formatted("{:.0f}% {} {}", std::min(std::abs(percent), 99.0), percent < 0 ? "less" : "more", name));
        }
    }
    return parts.empty() ? "" : ", with " + join(parts, " and ");
}

std::string answer_text(const Comparison& comparison) {
    const double factor = 1 + (comparison.whole.change_percent(&Cost::seconds).value_or(0) / 100);
    switch (comparison.pace()) {
    case Pace::faster:
        return factor > 0 && factor <= 0.5 ? formatted("AFTER is faster, by a factor of {:.1f}", 1 / factor)
                                           : "AFTER is faster";
    case Pace::slower:
        return factor >= 2 ? formatted("AFTER is slower, by a factor of {:.1f}", factor) : "AFTER is slower";
    case Pace::same:
        return "AFTER is as fast as BEFORE";
    case Pace::unknown:
        break;
    }
    const std::string after = comparison.after.shortfall();
    const std::string before = comparison.before.shortfall();
    if (after.empty() && before.empty()) {
        return "BEFORE has no length, so there is no telling which is faster";
    }
    return (after.empty() ? "BEFORE " + before : "AFTER " + after) + ", so there is no telling which is faster";
}

void write_runs(Document& document, const Comparison& comparison, const ComparedFiles& files) {
    const auto write = [&](const char* label, const std::string& file, const RecordingInfo& info) {
        const std::string origin = file.starts_with("demo:") ? " (ships with gpuscope; not of this machine)" : "";
        document.paragraph({file + origin}, {{padded(label, side_label_width), Tone::muted}});
        if (info.has_job() && !info.command.empty()) {
            document.paragraph({shortened(info.command, longest_compared_command), Tone::muted},
                               {{padded("", side_label_width)}});
        }
    };
    write("BEFORE", files.before, comparison.before.info);
    write("AFTER", files.after, comparison.after.info);
}

void write_caveats(Document& document, const Comparison& comparison) {
    for (const Caveat& caveat : comparison.caveats) {
        const bool warns = caveat.severity > Severity::info;
        document.paragraph({caveat.text, warns ? Tone::warning : Tone::plain},
                           {{padded(warns ? "Warning" : "Note", side_label_width), warns ? Tone::bad : Tone::muted}});
    }
}

void write_whole(Document& document, const Comparison& comparison) {
    const ComparedPart& whole = comparison.whole;
    Table table({{"Whole run"}, {"BEFORE", Align::right}, {"AFTER", Align::right}, {"Change", Align::right}});
    const auto add = [&](const char* label, Figure figure) {
        if (const Line figures = cells(whole, figure); line_width(figures) > 0) {
            table.add(Line{{label}} + figures);
        }
    };
    add("Time", &Cost::seconds);
    if (comparison.startup_matters()) {
        add("  of the work alone", &Cost::work_seconds);
    }
    add("GPU busy", &Cost::gpu_busy_seconds);
    add("SMs active", &Cost::sm_active_seconds);
    add("GPU energy", &Cost::energy_joules);
    add("GPU memory peak", &Cost::peak_gpu_memory_bytes);
    add("CPU core time", &Cost::cpu_seconds);
    table.add({{"Verdict"}, verdict_span(whole.before->assessment), verdict_span(whole.after->assessment)});
    table.write_to(document);
}

Span verdict_change(const ComparedPart& step) {
    if (!step.before || !step.after) {
        return {formatted("{}, only in {}", verdict_span((step.before ? step.before : step.after)->assessment).text,
                          step.before ? "BEFORE" : "AFTER"),
                Tone::warning};
    }
    const Span before = verdict_span(step.before->assessment);
    const Span after = verdict_span(step.after->assessment);
    const bool same = step.before->assessment.verdict == step.after->assessment.verdict;
    return same ? Span{after.text} : Span{before.text + " → " + after.text, after.tone};
}

/// The longest, in their order.
std::vector<const ComparedPart*> shown_steps(const Comparison& comparison) {
    std::vector<const ComparedPart*> shown;
    shown.reserve(comparison.steps.size());
    for (const ComparedPart& step : comparison.steps) {
        shown.push_back(&step);
    }
    std::ranges::stable_sort(shown, std::greater(), [](const ComparedPart* step) {
        return std::max(step->before ? step->before->seconds.value() : 0,
                        step->after ? step->after->seconds.value() : 0);
    });
    shown.resize(std::min(shown.size(), most_steps));
    std::ranges::sort(shown);
    return shown;
}

/// Two tables, as one would not fit 80 columns.
void write_steps(Document& document, const Comparison& comparison) {
    constexpr int times_width = 32;
    constexpr int prices_width = 66;
    const std::vector<const ComparedPart*> shown = shown_steps(comparison);
    int verdict_width = 0;
    for (const ComparedPart* step : shown) {
        verdict_width = std::max(verdict_width, text_width(verdict_change(*step).text));
    }
    const auto name = [&](int others) {
        return Table::Column{"Step", Align::left, std::clamp(document.width() - others, 12, 48)};
    };
    const Table::Column after{"AFTER", Align::right};
    const Table::Column change{"Change", Align::right};
    Table times({name(times_width + verdict_width), {"Time BEFORE", Align::right}, after, change, {"Verdict"}});
    Table prices({name(prices_width),
                  {"Energy BEFORE", Align::right},
                  after,
                  change,
                  {"Peak BEFORE", Align::right},
                  after,
                  change});
    bool any_price = false;
    for (const ComparedPart* step : shown) {
        const std::string indent = padded("", 2 * std::min(step->depth, 4));
        const Line label{{indent + step->name}};
        times.add(label + cells(*step, &Cost::seconds) + Line{verdict_change(*step)});
        if (step->before && step->after && step->before->count != step->after->count) {
            times.add(Line{{indent + "└ each", Tone::muted}} + cells(*step, &Cost::seconds_each) +
                      Line{{formatted("ran {}× → {}×", step->before->count, step->after->count), Tone::muted}});
        }
        if (const Line price = cells(*step, &Cost::energy_joules) + cells(*step, &Cost::peak_gpu_memory_bytes);
            line_width(price) > 0) {
            prices.add(label + price);
            any_price = true;
        }
    }
    times.write_to(document);
    if (any_price) {
        document.add();
        prices.write_to(document);
    }
    if (const std::size_t more = comparison.steps.size() - shown.size(); more > 0) {
        document.paragraph(
            {counted(more, "shorter step is", "shorter steps are") + " left out here. --json lists all.", Tone::muted});
    }
}

/// The names come last and are wrapped: a framework's kernels differ only far into theirs.
void write_traced(Document& document, const char* title, std::span<const TracedChange> changes) {
    constexpr int longest_name = 160;
    constexpr int least_room = 24;
    if (changes.empty()) {
        return;
    }
    const auto time = [](const std::optional<TracedItem>& item) {
        return Span{item ? traced_time_text(item->totals.seconds, item->basis) : "none"};
    };
    const auto count = [](const std::optional<TracedItem>& item) {
        return item ? traced_count_text(item->totals.count, item->basis) : "0";
    };
    Table table({{"BEFORE", Align::right}, {"AFTER", Align::right}, {"Change", Align::right}, {"Count", Align::right}});
    for (const TracedChange& change : changes) {
        const std::string was = count(change.before);
        const std::string is = count(change.after);
        table.add({time(change.before),
                   time(change.after),
                   change_span(change.change_percent(&TraceTotals::seconds), change.kind != TraceKind::blocked),
                   {was == is ? is : formatted("{} → {}", was, is)}});
    }
    Document figures(Document::unlimited);
    table.write_to(figures);
    document.add();
    for (std::size_t row = 0; Line line : figures.lines()) {
        const Span name = row == 0 ? Span{title, Tone::muted} : Span{shortened(changes[row - 1].label(), longest_name)};
        if (line_width(line) + least_room > document.width() &&
            line_width(line) + 2 + text_width(name.text) > document.width()) {
            document.add(std::exchange(line, {}));
        }
        document.paragraph(name, line + Line{{"  "}});
        ++row;
    }
}

void write_finding_changes(Document& document, const std::vector<FindingChange>& changes) {
    document.heading("Findings");
    for (const FindingChange& change : changes) {
        const bool went = change.after.empty();
        const Finding& finding = (went ? change.before : change.after).front();
        const Severity was = change.before.empty() ? finding.severity : change.before.front().severity;
        const std::string severity = was == finding.severity
                                         ? std::string(severity_id(was))
                                         : formatted("{} → {}", severity_id(was), severity_id(finding.severity));
        document.paragraph(
            {formatted("{} ({}, {})", finding.title, change.id, severity)},
            {{padded(change.change(), side_label_width), went ? Tone::good : severity_tone(finding.severity)}});
        if (change.before.empty()) {
            document.paragraph({finding.evidence, Tone::muted}, {{padded("", side_label_width)}});
        }
    }
    if (changes.empty()) {
        document.paragraph({"None in either run.", Tone::muted});
    }
}

} // namespace

std::string comparison_summary(const Comparison& comparison) {
    const ComparedPart& whole = comparison.whole;
    if (comparison.pace() == Pace::unknown) {
        return answer_text(comparison) + ".";
    }
    std::string text =
        formatted("{}: {}{}", answer_text(comparison), against_text(whole, &Cost::seconds), price_text(whole));
    // Whoever reads only this sentence must not miss it.
    for (const Caveat& caveat : comparison.caveats) {
        if (caveat.severity > Severity::info && caveat.whole_run && caveat.id.ends_with("-gpu-work")) {
            text += formatted(", but it did far {} GPU work", caveat.id == "less-gpu-work" ? "less" : "more");
        }
    }
    if (comparison.startup_matters()) {
        text += ". Without start-up and shut-down, the work took " + against_text(whole, &Cost::work_seconds);
    }
    return text + ".";
}

void write_comparison(Document& document, const Comparison& comparison, const ComparedFiles& files) {
    document.paragraph({comparison_summary(comparison), Tone::strong});
    document.add();
    if (!comparison.caveats.empty()) {
        write_caveats(document, comparison);
        document.add();
    }
    write_runs(document, comparison, files);
    document.add();
    write_whole(document, comparison);
    if (!comparison.steps.empty()) {
        document.add();
        write_steps(document, comparison);
    }
    if (const std::optional<TraceComparison>& trace = comparison.whole.trace) {
        write_traced(document, "Traced", trace->totals);
        if (!trace->totals.empty()) {
            document.paragraph({"Times add up over GPUs and streams, also where they overlap.", Tone::muted});
        }
        write_traced(document, "Changed most",
                     std::span(trace->items).first(std::min(trace->items.size(), most_traced)));
    }
    write_finding_changes(document, comparison.whole.findings);
}

} // namespace gpuscope
