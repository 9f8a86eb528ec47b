#include <algorithm>
#include <cmath>
#include <random>

#include "base/text.hpp"
#include "diagnosis/report.hpp"
#include "present/export/export.hpp"
#include "stats/series_reader.hpp"
#include "store/encoder.hpp"
#include "support/memory_recording.hpp"
#include "support/recordings.hpp"
#include "tui/layout.hpp"

// What must hold for any input, tried on inputs made from seeds. A test's name ends in its seed, and GPUSCOPE_SEEDS
// asks for more of them.

namespace gpuscope::test {
namespace {

class Property : public Stored, public testing::WithParamInterface<unsigned> {
protected:
    /// From 0 to `limit` - 1. The standard's distributions differ between libraries.
    int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
    bool one_in(int count) { return below(count) == 0; }

    /// Of any size that the metric allows, its limits included.
    Reading reading_of(const MetricInfo& metric) {
        if (one_in(6)) {
            return std::to_array({Reason::unsupported, Reason::failed, Reason::implausible}).at(random_() % 3);
        }
        const double share = one_in(10) ? below(2) : std::pow(below(1001) / 1000.0, 1 + below(30));
        const double value = std::lerp(metric.min, std::min(metric.max, 1e14), share);
        return metric.unit == Unit::bytes ? std::floor(value) : value;
    }

    template <class Key> void fill(PerMetric<Key, Reading>& readings) {
        for (const Key metric : Key::all()) {
            readings[metric] = reading_of(metric.info());
        }
    }

    /// Uneven ticks of GPUs that are lost at times, and on which processes come and go.
    void make_samples() {
        first = make_sample(1 + below(3));
        first.anchor = info.start;
        Duration time = 0s;
        for (int i = 0, count = 1 + below(15); i < count; ++i) {
            Sample& sample = tick(time += (1 + below(one_in(8) ? 100'000 : 2000)) * 1ms);
            sample.host_read_at = sample.time;
            fill(sample.host);
            for (GpuSample& gpu : sample.gpus) {
                gpu.status = one_in(8) ? GpuStatus::lost : GpuStatus::ok;
                gpu.processes.clear();
                if (gpu.status == GpuStatus::lost) {
                    gpu.readings.fill(Reason::lost);
                    continue;
                }
                fill(gpu.readings);
                gpu.readings["energy_counter_joules"] = 1000 + i; // It is stored only when it has changed.
                for (int pid = 10 + below(5); pid < 15; pid += 1 + below(3)) {
                    fill(gpu.processes.emplace_back(make_process(pid, name_of(pid), 0)).readings);
                }
            }
        }
    }

    static std::string name_of(int pid) { return formatted("a \"b\", 訓{}", pid); }

    /// Marks on whole seconds, made into steps as the recorder does.
    void make_steps(int writers, int seconds) {
        StepTracker tracker;
        for (int second = below(10); second <= seconds; second += below(6)) {
            tracker.add({start + (second * 1s), std::to_string(below(writers)), static_cast<MarkKind>(below(3)),
                         std::to_string(below(5))});
        }
        tracker.end_all(start + (seconds * 1s));
        steps = tracker.take_changes();
    }

    /// The seconds from `from` to `to` in which any of the wanted steps is under way, counted one by one.
    [[nodiscard]] Duration covered(int from, int to, const std::function<bool(const Step&)>& wanted) const {
        Duration sum = 0s;
        for (Instant time = start + (from * 1s); time < start + (to * 1s); time += 1s) {
            const auto covers = [&](const Step& step) { return wanted(step) && step.start <= time && time < step.end; };
            sum += std::ranges::any_of(steps, covers) ? 1s : 0s;
        }
        return sum;
    }

private:
    std::mt19937 random_{GetParam()};
};

/// Within what docs/reference/format.md promises: sizes are exact, and the rest is rounded to its metric's scale.
void expect_same(Reading got, Reading given, const MetricInfo& metric) {
    ASSERT_EQ(got.known(), given.known()) << metric.name;
    const double slack =
        metric.unit == Unit::bytes ? 0 : (0.5001 / store::storage_factor(metric)) + (1e-15 * given.value_or(0));
    EXPECT_NEAR(got.value_or(0), given.value_or(0), slack) << metric.name;
}

template <class Key> void expect_same(const PerMetric<Key, Reading>& got, const PerMetric<Key, Reading>& given) {
    for (const Key metric : Key::all()) {
        expect_same(got[metric], given[metric], metric.info());
    }
}

TEST_P(Property, TheStoreGivesBackAnySamples) {
    make_samples();
    const std::vector<Sample> read = samples_of(*stored());
    ASSERT_EQ(read.size(), samples.size());
    for (std::size_t i = 0; i < read.size(); ++i) {
        EXPECT_EQ(read[i].anchor.to_unix(read[i].time), info.start.to_unix(samples[i].time));
        expect_same(read[i].host, samples[i].host);
        ASSERT_EQ(read[i].gpus.size(), samples[i].gpus.size());
        for (const GpuSample& given : samples[i].gpus) {
            const GpuSample& got = *find_gpu(read[i], given.device.index);
            EXPECT_TRUE(got.device == given.device && got.status == given.status);
            expect_same(got.readings, given.readings);
            for (const GpuMetric metric : GpuMetric::all()) {
                EXPECT_EQ(got.readings[metric].reason(), given.readings[metric].reason()) << metric.info().name;
            }
            ASSERT_EQ(got.processes.size(), given.processes.size());
            for (std::size_t k = 0; k < got.processes.size(); ++k) {
                EXPECT_EQ(got.processes[k].identity->name, given.processes[k].identity->name);
                expect_same(got.processes[k].readings, given.processes[k].readings);
            }
        }
    }
}

/// The lines after the first as objects. A quoted cell is text, an empty one null, and any other a number.
Json parse_csv(std::string_view text) {
    const std::vector<std::string_view> names = split(take_until(text, '\n'), ',');
    Json rows = Json::array();
    while (!text.empty()) {
        Json& row = rows.emplace_back();
        std::string_view line = take_until(text, '\n');
        for (const std::string_view name : names) {
            std::string words;
            const bool quoted = line.starts_with('"');
            while (line.starts_with('"')) {
                line.remove_prefix(1);
                words.append(take_until(line, '"')).append(line.starts_with('"') ? "\"" : "");
            }
            const std::string_view bare = take_until(line, ',');
            row[name] = quoted ? Json(words) : bare.empty() ? Json() : Json::parse(bare);
        }
        EXPECT_THAT(line, IsEmpty());
    }
    return rows;
}

TEST_P(Property, BothExportsGiveBackWhatWasStored) {
    make_samples();
    make_steps(2, static_cast<int>((info.end - start) / 1s) % 60);
    const auto recording = stored();
    std::string text;
    exports::Output output([&](std::string_view piece) -> Result<void> {
        text += piece;
        return {};
    });
    ASSERT_TRUE(exports::write_json({*recording}, exports::all_tables(), output));
    const Json document = Json::parse(std::exchange(text, ""));
    for (const auto& [table, key] :
         {std::pair("gpus", "gpus"), {"gpu-processes", "gpu_processes"}, {"host", "host"}, {"steps", "steps"}}) {
        ASSERT_TRUE(exports::write_csv({*recording}, *exports::find_table(table), output));
        EXPECT_EQ(parse_csv(std::exchange(text, "")), document.at(key)) << table;
    }
    EXPECT_EQ(document["steps"].size(), steps.size());
    std::size_t rows = 0;
    std::size_t process_rows = 0;
    for (const Sample& sample : samples) {
        for (const GpuSample& gpu : sample.gpus) {
            if (gpu.status != GpuStatus::ok) {
                continue;
            }
            const Json& row = document["gpus"].at(rows++);
            EXPECT_EQ(row.at("uuid"), gpu.device.uuid);
            EXPECT_NEAR(row.at("seconds").get<double>(), to_seconds(sample.time - start), 1e-6);
            for (const GpuMetric metric : GpuMetric::all()) {
                const Json& cell = row.at(metric.info().name);
                expect_same(cell.is_null() ? Reading() : Reading(cell.get<double>()), gpu.readings[metric],
                            metric.info());
            }
            for (const Process& process : gpu.processes) {
                EXPECT_EQ(document["gpu_processes"].at(process_rows++).at("name"), name_of(process.pid));
            }
        }
    }
    EXPECT_EQ(document["gpus"].size(), rows);
    EXPECT_EQ(document["gpu_processes"].size(), process_rows);
}

TEST_P(Property, StepsNestAndTheirTimeAndEnergyAddUp) {
    const int seconds = 20 + below(100);
    first.gpus[0].readings["power_watts"] = 100;
    first.gpus[0].readings["energy_counter_joules"] = Reason::unsupported;
    for (int second = 0; second <= seconds; ++second) {
        tick(second * 1s).gpus[0].readings["utilization_percent"] = one_in(3) ? 0 : below(101);
    }
    make_steps(1 + below(3), seconds);
    for (const Step& step : steps) {
        const auto any = [&](int depth, const auto& holds) {
            return std::ranges::any_of(steps, [&](const Step& other) {
                return other.id != step.id && other.writer == step.writer && other.depth == depth && holds(other);
            });
        };
        EXPECT_FALSE(
            any(step.depth, [&](const Step& sibling) { return sibling.start < step.end && step.start < sibling.end; }));
        EXPECT_EQ(any(step.depth - 1,
                      [&](const Step& parent) { return parent.start <= step.start && step.end <= parent.end; }),
                  step.depth > 0);
    }
    const int from = one_in(2) ? 0 : below(seconds);
    const int to = one_in(2) ? seconds : from + 1 + below(seconds - from);
    const auto recording = stored();
    const Instant origin = recording->info().start.instant;
    const Report report = make_report(*recording, origin + (from * 1s), origin + (to * 1s)).value();
    EXPECT_EQ(report.unmarked + covered(from, to, [](const Step&) { return true; }), (to - from) * 1s);
    EXPECT_NEAR(report.diagnosis.assessment.ledger.total(), to - from, 1e-3);
    EXPECT_NEAR(report.usage.energy_joules.value(), 100 * (to - from), 1e-3);
    for (const std::string name : {"0", "1", "2", "3", "4"}) {
        const Duration expected = covered(from, to, [&](const Step& step) { return step.name == name; });
        const auto step = std::ranges::find(report.steps, name, &StepReport::name);
        ASSERT_EQ(step == report.steps.end() ? 0s : step->duration, expected) << name;
        if (expected > 0s) {
            EXPECT_NEAR(step->diagnosis.assessment.ledger.total(), to_seconds(expected), 1e-3) << name;
            EXPECT_NEAR(step->usage.energy_joules.value(), 100 * to_seconds(expected), 1e-3) << name;
        }
    }
}

TEST_P(Property, ThinningALiveSeriesKeepsPeaksMeansAndGaps) {
    Series whole;
    Series level;
    Series gauge;
    Instant time = start;
    for (bool gap = false; time < start + 55min; gap = one_in(gap ? 3 : 400) ? !gap : gap) {
        time += (100 + below(1000)) * 1ms;
        const Reading reading = gap ? Reading(Reason::lost) : Reading(one_in(500) ? below(100'000) : below(3));
        for (Series* series : {&whole, &level, &gauge}) {
            series->add(time, reading);
        }
        if (one_in(100)) {
            level.thin(time, 1h, Kind::level);
            gauge.thin(time, 1h, Kind::gauge);
        }
    }
    EXPECT_LT(level.size(), whole.size() / 2);
    // Each point that is left says of its span what all the readings in it did.
    for (const auto& [thinned, kind] : {std::pair(&level, Kind::level), {&gauge, Kind::gauge}}) {
        EXPECT_TRUE((*thinned)[0].time == whole[0].time && (*thinned)[thinned->size() - 1].time == time);
        std::size_t k = 1;
        for (std::size_t i = 1; i < thinned->size(); ++i) {
            const auto [end, reading] = (*thinned)[i];
            const Instant begin = (*thinned)[i - 1].time;
            double peak = 0;
            double area = 0;
            for (; k < whole.size() && whole[k - 1].time < end; ++k) {
                ASSERT_EQ(whole[k].reading.known(), reading.known());
                peak = std::max(peak, whole[k].reading.value_or(0));
                area += whole[k].reading.value_or(0) *
                        to_seconds(std::min(whole[k].time, end) - std::max(whole[k - 1].time, begin));
                if (whole[k].time > end) {
                    break;
                }
            }
            ASSERT_NEAR(reading.value_or(0), kind == Kind::level ? peak : area / to_seconds(end - begin), 1e-6);
        }
    }
}

TEST_P(Property, ThinningARecordingKeepsEachPeakAndDipWhereItWas) {
    const int seconds = 50 + below(400);
    std::vector<int> watts(static_cast<std::size_t>(seconds) + 1);
    std::ranges::generate(watts, [&] { return one_in(20) ? below(700) : 300; });
    MemoryRecording recording(seconds * 1s);
    recording.shape = [&](Sample& sample, Duration time) {
        sample.gpus[0].readings["power_watts"] = watts.at(static_cast<std::size_t>(time / 1s));
        return true;
    };
    const int from = below(seconds - 10);
    const int to = from + 10 + below(seconds - from - 9);
    const std::size_t points = 2 + static_cast<std::size_t>(below(one_in(2) ? 10 : 500));
    const series::Table table =
        series::read({recording, start + (from * 1s), start + (to * 1s)}, points, series::Choice::usual()).value();
    EXPECT_LE(table.axis.size(), points);
    for (int second = from; second <= to; ++second) {
        const series::Cell cell =
            table.gpus.at(0).metrics["power_watts"][table.axis.after(start + (second * 1s) - 1us)];
        const auto value = static_cast<float>(watts.at(static_cast<std::size_t>(second)));
        ASSERT_TRUE(cell.known() && cell.min <= value && value <= cell.max) << second;
        ASSERT_TRUE(cell.min <= cell.mean + 0.01 && cell.mean <= cell.max + 0.01);
        ASSERT_TRUE(std::ranges::count(watts, cell.min) > 0 && std::ranges::count(watts, cell.max) > 0);
    }
}

TEST_P(Property, T2_ALayoutCoversAnyScreenExactlyOnceAndShowsTheFocus) {
    for (int round = 0; round < 500; ++round) {
        const tui::Size size{below(one_in(2) ? 130 : 1000), below(one_in(2) ? 30 : 300)};
        const tui::State state{
            .replay = one_in(2), .focus = static_cast<tui::Panel>(below(tui::panel_count)), .maximized = one_in(8)};
        const tui::Contents contents{below(one_in(2) ? 10 : 80), below(17), below(one_in(2) ? 10 : 3000)};
        const tui::Layout layout = tui::lay_out(size, state, contents);
        const std::array parts{layout.devices, layout.activity, layout.properties, layout.processes,
                               layout.header,  layout.time_bar, layout.footer};
        SCOPED_TRACE(formatted("{}x{}, round {}", size.width, size.height, round));
        int area = 0;
        for (const tui::Rect& part : parts) {
            ASSERT_TRUE(part.x >= 0 && part.y >= 0 && part.width >= 0 && part.height >= 0 &&
                        part.right() <= size.width && part.bottom() <= size.height);
            area += part.width * part.height;
            const auto overlaps = [&](const tui::Rect& other) {
                return std::max(part.x, other.x) < std::min(part.right(), other.right()) &&
                       std::max(part.y, other.y) < std::min(part.bottom(), other.bottom());
            };
            ASSERT_EQ(std::ranges::count_if(parts, overlaps), part.empty() ? 0 : 1);
        }
        ASSERT_EQ(area, size.width * size.height);
        ASSERT_EQ(parts.at(static_cast<std::size_t>(state.focus)).empty(), layout.body.empty());
    }
}

unsigned seed_count() {
    return parse_number<unsigned>(environment_variable("GPUSCOPE_SEEDS").value_or("")).value_or(8);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Property, testing::Range(0U, seed_count()));

} // namespace
} // namespace gpuscope::test
