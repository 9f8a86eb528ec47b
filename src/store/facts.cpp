#include "store/facts.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope::store {
namespace {

/// No instant of a recording may be zero, which stands for "none yet".
constexpr Duration axis_offset = 24h;
constexpr double most_seconds = 1e11;

/// Names the members that are stored as they are, for both directions.
void each_plain(auto& info, const auto& visit) {
    visit("gpuscope_version", info.gpuscope_version);
    visit("hostname", info.hostname);
    visit("command", info.command);
    visit("directory", info.directory);
    visit("pid", info.pid);
    visit("driver_version", info.driver.version);
    visit("cuda_version", info.driver.cuda_version);
    visit("driver_failure", info.driver_failure);
    visit("marks_path", info.marks_path);
    visit("injected", info.injected);
    visit("complete", info.complete);
    visit("exit_code", info.exit_code);
    visit("signal", info.signal);
    visit("recorder.ticks", info.health.ticks);
    visit("recorder.late_ticks", info.health.late_ticks);
    visit("recorder.dropped_readings", info.health.dropped_readings);
    visit("recorder.dropped_samples", info.health.dropped_samples);
    visit("recorder.ignored_marks", info.health.ignored_marks);
    visit("recorder.cpu_seconds", info.health.cpu_seconds);
}

template <class T> std::string text_of(const T& value) {
    return formatted("{}", value);
}

template <class T> std::string text_of(const std::optional<T>& value) {
    return value ? text_of(*value) : "";
}

void parse(const std::string& text, std::string& value) {
    value = text;
}

void parse(const std::string& text, bool& value) {
    value = text == "true";
}

void parse(const std::string& text, std::int64_t& value) {
    value = parse_number<std::int64_t>(text).value_or(0);
}

template <class T> void parse(const std::string& text, std::optional<T>& value) {
    value = parse_number<T>(text);
}

} // namespace

Duration stored_duration(double seconds) {
    return from_seconds(std::isnan(seconds) ? 0 : std::clamp(seconds, 0.0, most_seconds));
}

Facts facts_of(const RecordingInfo& info) {
    Facts facts{{"subject", std::string(subject_id(info.subject))},
                {"start_time", info.has_wall_clock ? utc_text(info.start.unix_time) : ""},
                {"start_unix_seconds", info.has_wall_clock ? text_of(to_seconds(info.start.unix_time)) : ""},
                {"duration_seconds", text_of(info.seconds_at(info.end))},
                {"interval_seconds", text_of(to_seconds(info.interval))}};
    each_plain(info, [&](const char* name, const auto& value) { facts[name] = text_of(value); });
    if (!info.has_durations) {
        facts["has_durations"] = "false";
    }
    for (const auto& [name, value] : info.environment) {
        facts["environment." + name] = value;
    }
    for (const auto& [name, value] : info.machine) {
        facts["machine." + name] = value;
    }
    for (std::size_t i = 0; i < info.notes.size(); ++i) {
        facts[formatted("note.{:04}", i + 1)] = info.notes[i];
    }
    return facts;
}

RecordingInfo info_from(const Facts& facts) {
    const auto text = [&](std::string_view name) { return find_value(facts, name).value_or(""); };
    const auto duration = [&](std::string_view name) {
        return stored_duration(parse_number<double>(text(name)).value_or(0));
    };
    RecordingInfo info;
    each_plain(info, [&](const char* name, auto& value) { parse(text(name), value); });
    for (const Subject subject : {Subject::command, Subject::process, Subject::log, Subject::profile}) {
        info.subject = text("subject") == subject_id(subject) ? subject : info.subject;
    }
    info.has_wall_clock = !text("start_unix_seconds").empty();
    info.has_durations = text("has_durations") != "false";
    info.start.unix_time = duration("start_unix_seconds");
    info.start.instant = Instant(info.start.unix_time + axis_offset);
    info.end = info.start.instant + duration("duration_seconds");
    info.interval = std::max<Duration>(duration("interval_seconds"), 1ms);
    for (const auto& [name, value] : facts) {
        std::string_view rest = name;
        const std::string_view group = take_until(rest, '.');
        if (group == "environment") {
            info.environment.emplace(rest, value);
        } else if (group == "machine") {
            info.machine.emplace(rest, value);
        } else if (group == "note") {
            info.notes.push_back(value);
        }
    }
    return info;
}

} // namespace gpuscope::store
