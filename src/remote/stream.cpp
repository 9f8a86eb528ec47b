#include "remote/stream.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/sample_changes.hpp"
#include "remote/description.hpp"

namespace gpuscope::remote {
namespace {

constexpr std::size_t most_stream_columns = 256;

template <class Key> std::string names_line(std::string_view kind) {
    return formatted("{} {}\n", kind, join(Key::all(), ",", [](Key metric) { return metric.info().name; }));
}

template <class Key> bool read_names(std::string_view names, std::vector<std::optional<Key>>& columns) {
    constexpr auto all = Key::all();
    for (columns.clear(); !names.empty() && columns.size() < most_stream_columns;) {
        const auto found = std::ranges::find(all, take_until(names, ','), [](Key each) { return each.info().name; });
        columns.push_back(found != all.end() ? std::optional(*found) : std::nullopt);
    }
    return names.empty();
}

/// The order of the values on a line of readings. `visit_readings` gets a set of readings with its columns.
void each_value(auto& sample, const StreamColumns& columns, const auto& visit_time, const auto& visit_readings) {
    visit_time(sample.host_read_at);
    visit_readings(sample.host, columns.host);
    for (auto& gpu : sample.gpus) {
        visit_time(gpu.read_at);
        visit_readings(gpu.readings, columns.gpu);
        for (auto& process : gpu.processes) {
            visit_readings(process.readings, columns.process);
        }
    }
}

Reading parse_value(std::string_view text) {
    const auto number = parse_number<double>(text);
    return number ? Reading(*number) : std::max(parse_reason(text), Reason::not_read);
}

/// False if the line has too few values or too many.
bool read_values(std::string_view line, const StreamColumns& columns, Instant time, Sample& sample) {
    bool is_whole = true;
    const auto next = [&] {
        is_whole = is_whole && !line.empty();
        return take_until(line, ',');
    };
    const auto read_time = [&](std::optional<Instant>& read_at) {
        if (const std::string_view text = next(); !text.empty()) {
            const Reading age = parse_value(text);
            read_at = age.known() ? std::optional(time_before(time, age.value())) : std::nullopt;
        }
    };
    each_value(sample, columns, read_time, [&](auto& readings, const auto& metrics) {
        for (const auto& metric : metrics) {
            if (const std::string_view text = next(); metric && !text.empty()) {
                readings[*metric] = metric->checked(parse_value(text));
            }
        }
    });
    return is_whole && line.empty();
}

} // namespace

std::string StreamWriter::opening() {
    return formatted("{} {}\n", stream_greeting, stream_format) + names_line<HostMetric>("host-metrics") +
           names_line<GpuMetric>("gpu-metrics") + names_line<ProcessMetric>("process-metrics");
}

std::string StreamWriter::text_of(Sample sample) {
    limit_processes(sample);
    std::string text;
    if (!described_ || !differ_only_in_readings(*described_, sample)) {
        text = formatted("machine {}\n", description_text(sample));
        described_ = sample;
        sent_.clear();
    }
    text += "readings ";
    std::size_t place = 0;
    // `value` tells whether it has changed, and `written` is what the line then gets.
    const auto write = [&](Reading value, Reading written) {
        sent_.resize(std::max(sent_.size(), place + 1));
        if (std::exchange(sent_[place++], value) != value) {
            text += written.known() ? formatted("{}", written.value()) : reason_id(written.reason());
        }
        text += ',';
    };
    const auto write_time = [&](const std::optional<Instant>& time) {
        time ? write(to_seconds(time->time_since_epoch()), to_seconds(sample.time - *time)) : write({}, {});
    };
    each_value(sample, {}, write_time, [&](const auto& readings, const auto& /*every metric is written*/) {
        std::ranges::for_each(readings.items(), [&](Reading reading) { write(reading, reading); });
    });
    return text + '\n';
}

Decoder::Outcome StreamDecoder::take(std::string_view line, Instant time, Sample& sample) {
    const std::string_view kind = take_until(line, ' ');
    bool is_valid = true;
    if (kind == "readings") {
        if (described_) {
            sample = *std::exchange(described_, std::nullopt);
        }
        return has_description_ && read_values(line, columns_, time, sample) ? Outcome::new_sample : Outcome::invalid;
    }
    if (kind == "machine") {
        described_ = parse_description(line, time);
        is_valid = has_description_ = described_.has_value();
    } else if (kind == "host-metrics") {
        is_valid = read_names(line, columns_.host);
    } else if (kind == "gpu-metrics") {
        is_valid = read_names(line, columns_.gpu);
    } else if (kind == "process-metrics") {
        is_valid = read_names(line, columns_.process);
    }
    return is_valid ? Outcome::nothing_new : Outcome::invalid;
}

} // namespace gpuscope::remote
