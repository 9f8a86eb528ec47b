// Plays a week of sixteen GPUs, with process churn and driver faults, through what the recorder, the terminal monitor
// and the server keep. It runs on a simulated clock and needs no GPU. Memory and the cost of a tick must stay flat.

#include <algorithm>
#include <cstdio>
#include <random>
#include <span>

#include <malloc.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "platform/clock.hpp"
#include "platform/draft.hpp"
#include "sampler/gpu_tracker.hpp"
#include "server/history.hpp"
#include "stats/series_reader.hpp"
#include "store/encoder.hpp"
#include "store/writer.hpp"
#include "tui/diagnoser.hpp"
#include "tui/screen.hpp"

namespace gpuscope::bench {
namespace {

constexpr int gpu_count = 16;
constexpr Instant origin(1000s);
constexpr double most_memory_growth = 1.1;
constexpr double most_cost_growth = 1.25;

/// Makes up the driver's reports, and takes them through the sampler's own trackers.
class Machine {
public:
    explicit Machine(Duration interval) : interval_(interval) {
        for (int i = 0; i < gpu_count; ++i) {
            gpus_.push_back({GpuTracker({.index = i, .uuid = formatted("GPU-{:08x}", i), .name = "NVIDIA H200"})});
        }
    }

    const Sample& tick() {
        sample_.host_read_at = sample_.time += interval_;
        sample_.host["cpu_percent"] = below(101);
        sample_.gpus.clear();
        for (Gpu& gpu : gpus_) {
            advance(gpu);
            sample_.gpus.push_back(gpu.tracker.publish());
            std::ranges::copy(gpu.tracker.take_events(), std::back_inserter(sample_.events));
        }
        constexpr std::ptrdiff_t most_events = 200; // as the sampler keeps
        sample_.events.erase(sample_.events.begin(),
                             sample_.events.end() - std::min(std::ssize(sample_.events), most_events));
        return sample_;
    }

    [[nodiscard]] const Sample& sample() const { return sample_; }
    [[nodiscard]] std::uint64_t processes() const { return processes_; }

private:
    struct Gpu {
        GpuTracker tracker;
        std::vector<Process> processes;
        Instant faulty_until;
        bool hangs = false;
    };

    int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
    bool about_every(Duration period) { return below(static_cast<int>(period / 1ms)) < interval_ / 1ms; }

    Process new_process() {
        const int pid = 2 + static_cast<int>(++processes_ % 32766); // They wrap around, and are used again.
        const std::string name = formatted("job-{}", processes_);
        return {.pid = pid,
                .compute = true,
                .identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{
                    .key = {pid, processes_}, .name = name, .command = "python " + name, .user = "user"})};
    }

    void advance(Gpu& gpu) {
        const Instant time = sample_.time;
        if (about_every(2h)) {
            gpu.faulty_until = time + ((10 + below(300)) * 1s);
            gpu.hangs = below(2) == 0;
        }
        if (time < gpu.faulty_until && gpu.hangs) {
            gpu.tracker.mark_stale(time, time);
            return;
        }
        if (time < gpu.faulty_until) {
            gpu.tracker.mark_lost(time, {"it has fallen off the bus"});
            return;
        }
        std::erase_if(gpu.processes, [&](const Process&) { return about_every(2min); });
        if (about_every(1min)) {
            gpu.processes.push_back(new_process());
        }
        gpu::ReadResult report{.time = time, .processes_unknown = Reason::none, .errors_unknown = Reason::none};
        double used = 0;
        for (Process& process : gpu.processes) {
            process.readings["memory_bytes"] = (1000 + below(100)) * mebibyte;
            process.readings["utilization_percent"] = below(50);
            process.readings["cpu_percent"] = below(200);
            used += process.readings["memory_bytes"].value();
        }
        report.processes = gpu.processes;
        GpuReadings& readings = report.readings;
        const int load = gpu.processes.empty() ? 0 : below(101);
        readings["utilization_percent"] = about_every(1h) ? Reading(Reason::implausible) : Reading(load);
        readings["sm_active_percent"] = 0.9 * load;
        readings["power_watts"] = 80 + (5 * load) + below(5);
        readings["power_limit_watts"] = 700;
        readings["temperature_celsius"] = 40 + below(30);
        readings["memory_used_bytes"] = used;
        readings["memory_total_bytes"] = 140 * gibibyte;
        if (about_every(6h)) {
            report.errors = {{.code = 31}};
        }
        gpu.tracker.accept(std::move(report), {}, Reading());
    }

    Duration interval_;
    std::mt19937 random_{1}; // NOLINT(bugprone-random-generator-seed): each part is to see the same week
    std::vector<Gpu> gpus_;
    std::uint64_t processes_ = 0;
    Sample sample_{.time = origin, .anchor = {origin, 1'800'000'000s}, .hostname = "node"};
};

using Part = std::function<void(const Sample&)>;

/// Marks a step of a new name at each tick, and commits each.
Part recorder(const Sample& blank, Duration interval) {
    struct Kept {
        RecordingInfo info;
        store::Encoder encoder{origin};
        StepTracker steps;
        std::optional<store::Writer> writer; ///< Its file is never published, so it goes with this.
    };
    const auto kept = std::make_shared<Kept>();
    kept->info = {.start = blank.anchor, .end = origin, .interval = interval};
    kept->writer.emplace(
        store::Writer::create(temporary_name("soak.gpuscope"), IfExists::next_free, kept->encoder.take(kept->info))
            .value());
    return [kept](const Sample& sample) {
        kept->steps.add({.time = sample.time, .name = formatted("step {}", (sample.time - origin) / 1ms)});
        for (const Step& step : kept->steps.take_changes()) {
            kept->encoder.add(step);
        }
        kept->encoder.add(sample);
        const store::Batch batch = kept->encoder.take(kept->info);
        if (const auto refusal = kept->writer->commit({&batch, 1})) {
            throw std::runtime_error(
                formatted("The recording cannot be written: {}. Set TMPDIR to a place with room.", refusal->cause));
        }
    };
}

/// Draws its widest window every quarter of an hour.
Part monitor(const Sample& /*blank*/, Duration interval) {
    struct Kept {
        Timeline timeline;
        WindowDiagnosis history;
        tui::Diagnoser diagnoser;
        tui::State state{.window = tui::windows.size() - 1};
    };
    const auto kept = std::make_shared<Kept>(Kept{Timeline(interval), WindowDiagnosis(interval)});
    return [kept, interval](const Sample& sample) {
        kept->timeline.add(sample);
        kept->history.add(sample);
        if ((sample.time - origin) % 15min < interval) {
            kept->diagnoser.update(kept->history, kept->state, sample.time, sample.time);
            tui::draw_screen(
                {150, 45}, kept->state,
                {sample, kept->timeline, std::nullopt, std::nullopt, nullptr, kept->diagnoser.diagnosis()});
        }
    };
}

/// A page asks for the whole history once an hour.
Part server_history(const Sample& blank, Duration interval) {
    const auto history = std::make_shared<server::History>(blank, interval);
    const auto diagnosis = std::make_shared<WindowDiagnosis>(interval);
    return [history, diagnosis, interval](const Sample& sample) {
        history->add(sample);
        diagnosis->add(sample);
        if ((sample.time - origin) % 1h < interval) {
            const server::BorrowedRecording borrowed = history->copy();
            series::read({*borrowed.recording, borrowed.first}, 1000, series::Choice::usual()).value();
        }
    };
}

double heap_mib() {
    const struct mallinfo heap = mallinfo();
    return (static_cast<double>(heap.uordblks) + heap.hblkhd) / mebibyte;
}

struct Day {
    double heap_mib = 0; ///< the mean of its hours
    double tick_us = 0;
    /// Making up the samples is the same work every day, so it tells how fast the machine was.
    double yardstick_us = 0;
};

std::vector<Day> soak(Part (*make)(const Sample&, Duration), int days, Duration interval) {
    std::vector<Day> results(static_cast<std::size_t>(days));
    const double heap_before = heap_mib();
    Machine machine(interval);
    const Part part = make(machine.sample(), interval);
    const std::int64_t ticks_an_hour = 1h / interval;
    const auto share = [&](Duration time) { return to_seconds(time) * 1e6 / static_cast<double>(24 * ticks_an_hour); };
    for (Day& day : results) {
        for (int hour = 0; hour < 24; ++hour) {
            for (std::int64_t i = 0; i < ticks_an_hour; ++i) {
                const Duration before = cpu_time(0);
                const Sample& sample = machine.tick();
                const Duration between = cpu_time(0);
                part(sample);
                day.tick_us += share(cpu_time(0) - between);
                day.yardstick_us += share(between - before);
            }
            day.heap_mib += (heap_mib() - heap_before) / 24;
        }
    }
    std::puts(formatted("  {} ticks, {} processes", ticks_an_hour * 24 * days, machine.processes()).c_str());
    return results;
}

/// The first day fills the histories, so the last is held against the second.
bool is_flat(const std::vector<Day>& days) {
    std::string heap = "  heap, MiB  ";
    std::string cost = "  tick, us   ";
    for (const Day& day : days) {
        heap += formatted("{:8.2f}", day.heap_mib);
        cost += formatted("{:8.1f}", day.tick_us);
    }
    const double memory_growth = days.back().heap_mib / days[1].heap_mib;
    const double cost_growth =
        (days.back().tick_us / days.back().yardstick_us) / (days[1].tick_us / days[1].yardstick_us);
    const bool flat = memory_growth <= most_memory_growth && cost_growth <= most_cost_growth;
    std::puts(formatted("{}\n{}\n  last day over second: memory {:.2f} (at most {}), cost {:.2f} (at most {}): {}",
                        heap, cost, memory_growth, most_memory_growth, cost_growth, most_cost_growth,
                        flat ? "flat" : "NOT FLAT")
                  .c_str());
    return flat;
}

int run(std::span<char*> arguments) {
    const auto days = arguments.size() > 1 ? parse_number<int>(arguments[1]).value_or(0) : 7;
    const auto interval = arguments.size() > 2 ? parse_duration(arguments[2]).value_or(0s) : 5s;
    if (days < 3 || days > 365 || interval < 100ms || interval > 1min || arguments.size() > 3) {
        std::puts(
            "usage: ./dev bench soak [DAYS [INTERVAL]]\n\nDAYS is from 3 to 365 (7), and INTERVAL from 100ms to 1m "
            "(5s). It writes a temporary recording to TMPDIR.");
        return 2;
    }
    bool flat = true;
    for (const auto& [name, make] :
         {std::pair("recorder", &recorder), {"terminal monitor", &monitor}, {"server", &server_history}}) {
        std::puts(name);
        flat = is_flat(soak(make, days, interval)) && flat;
        std::fflush(stdout);
    }
    return flat ? 0 : 1;
}

} // namespace
} // namespace gpuscope::bench

int main(int argc, char** argv) {
    try {
        return gpuscope::bench::run({argv, static_cast<std::size_t>(argc)});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
