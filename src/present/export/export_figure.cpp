// What a printed plot shows. The R and Python packages draw this, and decide only how it looks.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "diagnosis/report.hpp"
#include "model/team.hpp"
#include "present/export/export.hpp"
#include "present/export/step_boxes.hpp"
#include "present/json/json_values.hpp"
#include "present/wording/hosts.hpp"
#include "present/wording/panels.hpp"
#include "stats/alignment.hpp"
#include "stats/series_reader.hpp"

namespace gpuscope::exports {
namespace {

using json::Json;

using plots::Scope;
constexpr auto table_names = std::to_array<std::string_view>({"gpus", "host", "job"});

struct Point {
    Instant time;
    double value = 0;
    int segment = 0;
};

/// The readings of one source. Of each slot of the axis it keeps the ends and the extremes, which draw the same
/// picture.
class FigureCurve {
public:
    plots::Curve source;
    const Device* gpu = nullptr;
    std::vector<Point> points;

    FigureCurve(plots::Curve of, const Device* device, Duration longest_wait, Duration slot)
        : source(of), gpu(device), longest_wait_(longest_wait), slot_(slot) {}

    void add(Instant time, Reading reading) {
        if (!reading.known()) {
            last_known_.reset();
            return;
        }
        segment_ += last_known_ && time - *last_known_ <= longest_wait_ ? 0 : 1;
        last_known_ = time;
        if (slot_start_ < points.size() && time - points[slot_start_].time >= slot_) {
            close_slot();
        }
        points.push_back({time, reading.value(), segment_});
    }

    void close_slot() {
        const auto slot = std::span(points).subspan(slot_start_);
        if (slot.size() > 4) {
            const auto [least, most] = std::ranges::minmax(slot, {}, &Point::value);
            std::vector kept{slot.front(), least, most, slot.back()};
            std::ranges::sort(kept, {}, &Point::time);
            kept.erase(std::ranges::unique(kept, {}, &Point::time).begin(), kept.end());
            points.resize(slot_start_);
            points.insert(points.end(), kept.begin(), kept.end());
        }
        slot_start_ = points.size();
    }

private:
    Duration longest_wait_;
    Duration slot_;
    std::size_t slot_start_ = 0;
    std::optional<Instant> last_known_;
    int segment_ = 0;
};

struct FigurePanel {
    std::string_view id;
    std::string title;
    std::vector<plots::Curve> sources;
    std::vector<FigureCurve> curves;
};

std::vector<FigurePanel> standard_panels() {
    std::vector<FigurePanel> panels;
    for (const plots::Panel& panel : plots::panels()) {
        if (!panel.figure_title.empty()) {
            panels.push_back({.id = panel.id, .title = std::string(panel.figure_title), .sources = panel.curves});
        }
    }
    return panels;
}

FigurePanel metric_panel(GpuMetric metric) {
    const std::string_view label = metric.info().label;
    // "Tensor cores" loses its capital, and "SM activity" and "P-state" keep theirs.
    const bool is_word = label[1] >= 'a' && label[1] <= 'z';
    const std::string words = is_word ? lower_case(label.substr(0, 1)).append(label.substr(1)) : std::string(label);
    return {.id = metric.info().name,
            .title = contains(label, "GPU") ? std::string(label) : "GPU " + words,
            .sources = {{metric, label}}};
}

/// None if the name means none.
std::vector<FigurePanel> panels_named(std::string_view name) {
    std::vector<FigurePanel> panels = standard_panels();
    std::erase_if(panels, [&](const FigurePanel& panel) {
        const std::string_view group = panel.sources.front().scope() == Scope::gpu ? "gpu" : "host";
        return name != group && panel.id != (name == "utilisation" ? "utilization" : name);
    });
    for (const GpuMetric metric : GpuMetric::all()) {
        if (metric.info().name == name) {
            panels.push_back(metric_panel(metric));
        }
    }
    return panels;
}

Result<std::vector<FigurePanel>> chosen_panels(const std::vector<std::string>& names, bool several_gpus) {
    std::vector<FigurePanel> panels;
    const auto add = [&](FigurePanel panel) {
        if (std::ranges::count(panels, panel.id, &FigurePanel::id) == 0) {
            panels.push_back(std::move(panel));
        }
    };
    for (const std::string& name : names.empty() ? std::vector<std::string>{"gpu", "host"} : names) {
        const std::vector<FigurePanel> named = panels_named(name);
        if (named.empty()) {
            return fail(
                formatted("There is no panel '{}'.", name),
                formatted("Give {}, gpu, host, or a GPU's metric.", join(standard_panels(), ", ", &FigurePanel::id)));
        }
        for (FigurePanel panel : named) {
            const bool apart = several_gpus && panel.id == "utilization"; // Their areas would hide each other.
            panel.sources.erase(apart ? panel.sources.begin() + 1 : panel.sources.end(), panel.sources.end());
            add(std::move(panel));
            if (apart) {
                add(metric_panel("sm_active_percent"));
            }
        }
    }
    return panels;
}

Result<std::vector<Device>> chosen_gpus(const Report& report, const std::vector<std::string>& names) {
    const auto is_called = [](const Device& gpu, const std::string& name) {
        return name == "all" || name == std::to_string(gpu.index_on_host()) || name == gpu.label() ||
               gpu.uuid.starts_with(name);
    };
    const auto label = [](const ReportedGpu& gpu) { return gpu.device.label(); };
    const bool job_has_one = std::ranges::any_of(report.gpus, &ReportedGpu::in_job);
    std::vector<Device> chosen;
    for (const ReportedGpu& gpu : report.gpus) {
        if (names.empty() ? gpu.in_job || !job_has_one
                          : std::ranges::any_of(names, [&](const auto& name) { return is_called(gpu.device, name); })) {
            chosen.push_back(gpu.device);
        }
    }
    for (const std::string& name : names) {
        if (name != "all" && std::ranges::none_of(chosen, [&](const Device& gpu) { return is_called(gpu, name); })) {
            return fail(formatted("'{}' is not a GPU of this recording. Its GPUs are: {}.", name,
                                  report.gpus.empty() ? "none" : join(report.gpus, ", ", label)),
                        "");
        }
    }
    return chosen;
}

void add_curves(FigurePanel& panel, const std::vector<Device>& gpus, const RecordingInfo& info, Duration slot) {
    for (const plots::Curve& source : panel.sources) {
        if (source.scope() == Scope::gpu) {
            for (const Device& gpu : gpus) {
                panel.curves.emplace_back(source, &gpu, longest_wait(info.interval), slot);
            }
        } else { // These are read less often.
            const Duration hosts = longest_wait(std::max<Duration>(info.interval, 1s));
            panel.curves.emplace_back(source, nullptr, source.scope() == Scope::host ? hosts : series::reach(info),
                                      slot);
        }
    }
}

Result<void> read_curves(const Excerpt& excerpt, std::vector<FigurePanel>& panels, Output& output) {
    constexpr int host = -1;
    constexpr int job = -2;
    std::map<int, std::vector<FigureCurve*>> curves; // by GPU, or one of those two
    for (FigurePanel& panel : panels) {
        for (FigureCurve& curve : panel.curves) {
            const int other = curve.source.scope() == Scope::host ? host : job;
            curves[curve.gpu != nullptr ? curve.gpu->index : other].push_back(&curve);
        }
    }
    Freshness freshness(excerpt.start());
    const auto take = [&](int part, std::optional<Instant> read_at, std::span<const Reading> readings) {
        if (read_at && freshness.is_new(part, read_at)) {
            for (FigureCurve* curve : curves[part]) {
                curve->add(*read_at, readings[curve->source.row()]);
            }
        }
    };
    Result<void> result = read_all(excerpt, output, [&](const Sample& sample) {
        take(host, sample.host_read_at, sample.host.items());
        take(job, sample.job.read_at, sample.job.readings.items());
        for (const GpuSample& gpu : sample.gpus) {
            take(gpu.device.index, gpu.read_at, gpu.readings.items());
        }
    });
    for (FigurePanel& panel : panels) {
        std::ranges::for_each(panel.curves, &FigureCurve::close_slot);
    }
    return result;
}

/// The host's 100% is all its cores, and the job's is one. NaN if it is unknown how many there are.
double cores_per_percent(Scope part, const RecordingInfo& info) {
    const auto cpus = info.machine.find("cpus");
    const double each = cpus == info.machine.end() ? NAN : parse_number<double>(cpus->second).value_or(NAN);
    const std::size_t hosts = info.team ? std::max<std::size_t>(info.team->hosts.size(), 1) : 1;
    return (part == Scope::host ? each * static_cast<double>(hosts) : 1) / 100;
}

/// Turns its values into the unit that it gives.
std::string scale(FigurePanel& panel, const RecordingInfo& info) {
    constexpr auto symbols = std::to_array<std::string_view>({"%", "B", "B/s", "°C", "W", "J", "MHz", "s", "", ""});
    static_assert(symbols.size() == static_cast<std::size_t>(Unit::clock_reasons) + 1);
    std::string unit(symbols.at(static_cast<std::size_t>(panel.sources.front().info().unit)));
    double factor = 1;
    if (unit.starts_with('B')) {
        double most = 0x1p10;
        for (const FigureCurve& curve : panel.curves) {
            for (const Point& point : curve.points) {
                most = std::max(most, point.value);
            }
        }
        const int power = std::min(std::ilogb(most) / 10, 4);
        factor = std::ldexp(1, -10 * power);
        unit = formatted("{}i{}", std::string_view("KMGT").at(static_cast<std::size_t>(power - 1)), unit);
    }
    for (FigureCurve& curve : panel.curves) {
        const double own = panel.id == "cpu" ? cores_per_percent(curve.source.scope(), info) : factor;
        for (Point& point : curve.points) {
            point.value *= own;
        }
        std::erase_if(curve.points, [](const Point& point) { return std::isnan(point.value); });
    }
    std::erase_if(panel.curves, [](const FigureCurve& curve) { return curve.points.empty(); });
    return panel.id == "cpu" ? "cores" : unit;
}

/// What the axis of values must reach.
std::pair<double, double> range_of(const FigurePanel& panel, std::string_view unit) {
    double least = INFINITY;
    double most = 0;
    for (const FigureCurve& curve : panel.curves) {
        for (const Point& point : curve.points) {
            least = std::min(least, point.value);
            most = std::max(most, point.value);
        }
    }
    if (unit == "°C") { // Its zero means nothing.
        return {10 * std::floor((least - 1) / 10), 10 * std::ceil(most / 10)};
    }
    const double full = unit == "%" ? 100 : 0;
    return {0, std::max(most, unit == "cores" || most == 0 ? std::max(full, 1.0) : full)};
}

/// Whether a reading is the mean of the time before it. A slope from it would carry that into the next step.
bool is_rate(std::string_view metric) {
    constexpr auto endings = std::to_array({"_per_second", "cpu_percent", "utilization_percent", "_active_percent"});
    return std::ranges::any_of(endings, [&](const char* ending) { return metric.ends_with(ending); });
}

Json curve_json(const FigureCurve& curve, const RecordingInfo& info) {
    const Device* const gpu = curve.gpu;
    return {{"table", table_names.at(static_cast<std::size_t>(curve.source.scope()))},
            {"metric", curve.source.info().name},
            {"label", curve.source.label},
            {"style", curve.source.is_area ? "area" : "line"},
            {"is_rate", is_rate(curve.source.info().name)},
            {"host", json::text(gpu != nullptr ? host_name(gpu->host, info) : info.hostname)},
            {"gpu_index", gpu != nullptr ? Json(gpu->index_on_host()) : Json()},
            {"gpu_label", gpu != nullptr ? Json(gpu->label()) : Json()},
            {"seconds", json::array_of(curve.points, [&](const Point& point) { return info.seconds_at(point.time); })},
            {"values", json::array_of(curve.points, [](const Point& point) { return point.value; })},
            {"segments", json::array_of(curve.points, [](const Point& point) { return point.segment; })}};
}

Json time_unit_json(Duration length) {
    const auto unit = [](const char* name, Duration size) { return Json{{"name", name}, {"seconds", size / 1s}}; };
    if (length < 3h) {
        return length < 5min ? unit("s", 1s) : unit("min", 1min);
    }
    return length < 4 * 24h ? unit("h", 1h) : unit("days", 24h);
}

Json figure_json(const Excerpt& excerpt, const Report& report, std::vector<FigurePanel>& panels,
                 const FigureChoice& choice) {
    const RecordingInfo& info = excerpt.info();
    Json drawn = Json::array();
    Json absent = Json::array();
    bool shows_gpu = false;
    for (FigurePanel& panel : panels) {
        const std::string unit = scale(panel, info);
        if (panel.curves.empty()) {
            if (std::ranges::count(choice.panels, panel.id) > 0) {
                absent.push_back(panel.id);
            }
            continue;
        }
        shows_gpu = shows_gpu || panel.curves.front().gpu != nullptr;
        const auto [least, most] = range_of(panel, unit);
        drawn.push_back({{"id", panel.id},
                         {"title", unit.empty() ? panel.title : formatted("{} ({})", panel.title, unit)},
                         {"unit", unit},
                         {"least", least},
                         {"most", most},
                         {"has_key", panel.sources.size() > 1},
                         {"curves", json::array_of(panel.curves, [&](const FigureCurve& curve) {
                              return curve_json(curve, info);
                          })}});
    }
    const auto box_json = [&](const StepBox& box) {
        return Json{{"name", box.name},
                    {"count", box.count},
                    {"lane", box.lane},
                    {"start_seconds", info.seconds_at(box.start)},
                    {"end_seconds", info.seconds_at(box.end)}};
    };
    const bool is_of_others = shows_gpu && std::ranges::none_of(report.gpus, &ReportedGpu::counts);
    return {
        {"schema", json::schema},
        {"from_seconds", info.seconds_at(excerpt.start())},
        {"to_seconds", info.seconds_at(excerpt.end())},
        {"time_unit", time_unit_json(excerpt.end() - excerpt.start())},
        {"caption",
         json::text(is_of_others ? "The job used no GPU. Any GPU load in these plots is from other processes." : "")},
        {"absent", std::move(absent)},
        {"steps", json::array_of(step_boxes(excerpt), box_json)},
        {"panels", std::move(drawn)}};
}

} // namespace

Result<void> write_figure(const Excerpt& excerpt, const FigureChoice& choice, Output& output) {
    const Result<Report> report = make_report(excerpt.recording, excerpt.start(), excerpt.end());
    const auto gpus = report.and_then([&](const Report& made) { return chosen_gpus(made, choice.gpus); });
    auto panels = gpus.and_then([&](const auto& chosen) { return chosen_panels(choice.panels, chosen.size() > 1); });
    RETURN_IF_FAILED(panels);
    constexpr int slots = 1500;
    const Duration slot = choice.every_reading ? Duration() : (excerpt.end() - excerpt.start()) / slots;
    for (FigurePanel& panel : *panels) {
        add_curves(panel, *gpus, excerpt.info(), slot);
    }
    return read_curves(excerpt, *panels, output).and_then([&] {
        output.write(json::line_of(figure_json(excerpt, *report, *panels, choice)) + '\n');
        return output.flush();
    });
}

} // namespace gpuscope::exports
