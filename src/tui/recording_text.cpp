#include "tui/recording_text.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "platform/clock.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope::tui {
namespace {

constexpr std::size_t most_listed_steps = 200;
constexpr int longest_fact = 2000;

void write_fact(TextLines& out, std::string_view label, const Span& value) {
    constexpr int label_width = 21;
    if (!value.text.empty()) {
        out.paragraph({shortened(value.text, longest_fact), value.tone},
                      {{"  " + padded(shortened(label, 2 * label_width), label_width) + " ", Tone::muted}});
    }
}

void write_facts(TextLines& out, const RecordingInfo& info) {
    const bool is_log = info.subject == Subject::log;
    out.heading(info.has_job() ? "A recorded job" : (is_log ? "Another program's log" : "A recorded machine"));
    write_fact(out, info.is_imported() ? "File" : "Command", {info.command, Tone::strong});
    write_fact(out, "Directory", {info.directory});
    write_fact(out, "PID", {info.pid ? std::to_string(*info.pid) : ""});
    write_fact(out, "Host", {info.hostname});
    write_fact(out, "Start", {info.has_wall_clock ? utc_text(info.start.unix_time) : "unknown: the file has no dates"});
    write_fact(out, "Length", {duration_text(info.end - info.start.instant)});
    write_fact(out, "Interval", {duration_text(info.interval)});
    write_fact(out, "Ending", ending_text(info));
    write_fact(out, "Software", {driver_label(info.driver)});
    write_fact(out, "No GPU", {info.driver_failure, Tone::warning});
    for (const std::string& note : info.notes) {
        write_fact(out, "Note", {note, Tone::warning});
    }
}

void write_steps(TextLines& out, const RecordingInfo& info, const StepIndex& steps) {
    out.heading("Steps");
    if (steps.empty()) {
        out.paragraph({"No steps were marked. To mark one, run `gpuscope mark NAME` inside the job.", Tone::muted},
                      {{"  "}});
        return;
    }
    const auto listed = std::span(steps.totals()).first(std::min(steps.totals().size(), most_listed_steps));
    TextTable table({{},
                     {"First at", Align::right},
                     {"Count", Align::right},
                     {"Total", Align::right},
                     {.title = "Name", .is_key = true}});
    for (const StepIndex::Total& total : listed) {
        const Steps::Occurrence& first = steps[total.first];
        table.add({{" "},
                   {offset_text(info, first.start)},
                   {std::to_string(total.count)},
                   {duration_text(total.time)},
                   {padded("", 2 * std::min(first.depth, 8)) + shortened(steps.name(total.first), out.width()),
                    Tone::strong}});
    }
    table.write_to(out);
    if (const std::size_t more = steps.totals().size() - listed.size(); more > 0) {
        out.paragraph({formatted("And {} more. `gpuscope export --table steps` lists all.", more), Tone::muted},
                      {{"  "}});
    }
}

void write_map(TextLines& out, const char* heading, const std::map<std::string, std::string>& facts) {
    if (!facts.empty()) {
        out.heading(heading);
    }
    for (const auto& [name, value] : facts) {
        write_fact(out, name, {value.empty() ? "(empty)" : value});
    }
}

void write_health(TextLines& out, const RecordingInfo& info) {
    const RecorderHealth& health = info.health;
    const auto loss = [&](const char* label, std::int64_t count) {
        write_fact(out, label, {count > 0 ? std::to_string(count) : "", Tone::warning});
    };
    if (health.ticks == 0) {
        return;
    }
    out.heading("The recorder");
    write_fact(out, "Version", {info.gpuscope_version});
    write_fact(out, "Ticks", {formatted("{}, of which {} late", health.ticks, health.late_ticks)});
    write_fact(out, "CPU time", {health.cpu_seconds ? duration_text(from_seconds(*health.cpu_seconds)) : ""});
    loss("Dropped readings", health.dropped_readings);
    loss("Dropped samples", health.dropped_samples);
    loss("Ignored marks", health.ignored_marks);
}

} // namespace

std::string offset_text(const RecordingInfo& info, Instant time) {
    const Duration offset = std::max<Duration>(time - info.start.instant, 0s);
    if (offset < 24h) {
        return elapsed_text(to_seconds(offset));
    }
    return formatted("{}d {:02}:{:02}:{:02}", offset / 24h, offset / 1h % 24, offset / 1min % 60, offset / 1s % 60);
}

void write_recording(TextLines& out, const RecordingInfo& info, const StepIndex& steps) {
    write_facts(out, info);
    write_steps(out, info, steps);
    write_map(out, "Machine", info.machine);
    write_map(out, "Environment", info.environment);
    write_health(out, info);
}

} // namespace gpuscope::tui
