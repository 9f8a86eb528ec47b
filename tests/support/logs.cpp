#include "support/logs.hpp"

#include <cstdlib>
#include <ctime>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope::test {

std::vector<double> Imported::seconds() const {
    std::vector<double> all;
    all.reserve(samples.size());
    for (const Sample& sample : samples) {
        all.push_back(log.info.seconds_at(sample.time));
    }
    return all;
}

std::vector<Reading> Imported::readings(GpuMetric metric, int gpu) const {
    std::vector<Reading> all;
    for (const Sample& sample : samples) {
        const GpuSample* const found = find_gpu(sample, gpu);
        if (found != nullptr && found->read_at == sample.time) {
            all.push_back(found->readings[metric]);
        }
    }
    return all;
}

std::string Imported::digest() const {
    std::string text = error;
    for (const Sample& sample : samples) {
        text += formatted("\nat {}", sample.anchor.to_unix(sample.time).count());
        for (const GpuSample& gpu : sample.gpus) {
            text += formatted("\n  {} {}", gpu.device.index, gpu.device.name);
            for (const Reading reading : gpu.readings.items()) {
                text += reading.known() ? formatted(" {}", reading.value()) : "-";
            }
        }
    }
    return text;
}

LogTest::LogTest() {
    if (const char* const zone = std::getenv("TZ")) {
        zone_ = zone;
    }
    set_zone("UTC0");
}

LogTest::~LogTest() {
    set_zone(zone_ ? zone_->c_str() : nullptr);
}

void LogTest::set_zone(const char* zone) {
    if (zone != nullptr) {
        setenv("TZ", zone, 1);
    } else {
        unsetenv("TZ");
    }
    tzset();
}

Imported LogTest::import_files(const std::vector<std::string>& paths, const logs::Options& options) {
    Imported imported;
    auto log = logs::read(paths, options, [&](const Sample& sample) { imported.samples.push_back(sample); });
    if (!log) {
        return {.error = log.error().message()};
    }
    imported.notes = join(log->info.notes, "\n");
    imported.log = std::move(*log);
    return imported;
}

Imported LogTest::import_text(const std::string& text, const logs::Options& options) const {
    sandbox.write("/gpu.csv", text);
    return import_files({sandbox.path("/gpu.csv")}, options);
}

std::string LogTest::fixture(const std::string& name) {
    return read_file(SOURCE_FOLDER "/tests/data/logs/" + name).value();
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

} // namespace gpuscope::test
