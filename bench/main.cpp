// Measures gpuscope beside its peers, in one run. bench/README.md has the method.

#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <span>

#include <unistd.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "floor.hpp"
#include "measure.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope::bench {
namespace {

constexpr const char* usage = R"(usage: gpuscope-bench [--NAME VALUE]...

  --gpuscope, --nvtop, --nvitop, --gpustat, --nvidia-smi COMMAND
                    how to start each, as words with spaces between; by default its name. Absent peers are skipped.
  --warm-up TIME    before measuring, so that the plots are full (75s)
  --duration TIME   of the measurement (60s)
  --runs N          of each snapshot command (40)

Keep the GPU busy meanwhile, with bench/workload.py for example.
)";

using Settings = std::map<std::string, std::string, std::less<>>;

constexpr const char* server_name = "gpuscope serve";
constexpr const char* floor_name = "its NVML calls alone";
/// This program runs itself with that, to be the floor.
constexpr const char* floor_argument = "floor";

struct Peer {
    const char* name;
    const char* live;     ///< the arguments for a refresh every second
    const char* snapshot; ///< and for one reading
};

constexpr auto peers = std::to_array<Peer>({
    {"gpuscope", "--interval 1s", "snapshot"},
    {"nvtop", "--delay 10", "--snapshot"},
    {"nvitop", "--monitor --interval 1", "--once"},
    {"gpustat", "--interval 1", ""},
    {"nvidia-smi", "--loop=1", ""},
});

std::vector<std::string> words_of(std::string_view text) {
    std::vector<std::string> words;
    for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
        words.emplace_back(word);
    }
    return words;
}

bool is_installed(const std::string& program) {
    const std::string path = environment_variable("PATH").value_or("");
    return contains(program, "/") ? access(program.c_str(), X_OK) == 0
                                  : std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
                                        return access((std::string(folder) + "/" + program).c_str(), X_OK) == 0;
                                    });
}

std::string spread_text(const Spread& spread, int digits) {
    return formatted("{0:.{3}f} ({1:.{3}f} to {2:.{3}f})", spread.median, spread.least, spread.most, digits);
}

const MonitorCost* cost_of(const MonitorResults& results, std::string_view name) {
    const auto found = std::ranges::find(results.costs, name, &MonitorCost::name);
    return found == results.costs.end() ? nullptr : &*found;
}

/// Of the totals. None if either did not run.
std::optional<double> cpu_ratio(const MonitorCost* cost, const MonitorCost* reference) {
    const auto total = [](const MonitorCost* each) {
        return std::accumulate(each->cpu_percent.begin(), each->cpu_percent.end(), 0.0);
    };
    return cost != nullptr && reference != nullptr ? std::optional(total(cost) / total(reference)) : std::nullopt;
}

void write_targets(TextLines& document, const MonitorResults& results, std::optional<double> snapshot_ratio,
                   std::optional<double> json_ratio) {
    TextTable table({{"TARGET"}, {"MEASURED", Align::right}, {"AT MOST", Align::right}, {"RESULT"}});
    const auto target = [&](const char* name, std::optional<double> value, double most) {
        const char* const result = value <= most ? "met" : "MISSED";
        table.add({{name},
                   {value ? formatted("{:.2f}", *value) : "-"},
                   {formatted("{:.2f}", most)},
                   {value ? result : "skipped"}});
    };
    const MonitorCost* const ours = &results.costs.front();
    const MonitorCost* const nvtop = cost_of(results, "nvtop");
    target("CPU / nvtop's", cpu_ratio(ours, nvtop), 1.0 / 3);
    target("CPU / nvtop's, the aim", cpu_ratio(ours, nvtop), 1.0 / 5);
    target("The floor's CPU / nvtop's, which the aim needs", cpu_ratio(cost_of(results, floor_name), nvtop), 1.0 / 5);
    target("Server's CPU with one page / nvtop's", cpu_ratio(cost_of(results, server_name), nvtop), 1);
    target("Terminal bytes / nvtop's",
           nvtop == nullptr ? std::nullopt : std::optional(ours->bytes_per_second / nvtop->bytes_per_second), 2);
    target("PSS of all our processes, MiB", results.pss_mib, 32);
    target("snapshot time / nvidia-smi's", snapshot_ratio, 1);
    target("snapshot --json time / nvidia-smi's", json_ratio, 1);
    target("Slowest key, ms", results.key_ms.most, 50);
    target("Slowest key while the driver hangs, ms", results.key_ms_while_hung.most, 50);
    table.write_to(document);
}

Result<TextLines> run(const Settings& settings) {
    const auto warm_up = parse_duration(settings.at("warm-up"));
    const auto duration = parse_duration(settings.at("duration"));
    const int runs = parse_number<int>(settings.at("runs")).value_or(0);
    if (!warm_up || !duration || *duration < 1s || runs < 1) {
        return fail("--warm-up, --duration or --runs is out of range.",
                    "Give times such as 60s, and a count of 1 or more.");
    }
    TextLines document(TextLines::unlimited);
    std::vector<Tool> live;
    std::vector<Tool> snapshots;
    for (const Peer& peer : peers) {
        const std::string& command = settings.at(peer.name);
        if (const auto words = words_of(command); !words.empty() && is_installed(words.front())) {
            live.push_back({peer.name, words_of(command + " " + peer.live)});
            snapshots.push_back({peer.name, words_of(command + " " + peer.snapshot)});
        } else {
            document.add({{formatted("Skipped {}: '{}' was not found.", peer.name, command)}});
        }
    }
    if (live.empty() || live.front().name != "gpuscope" || !measure_snapshots({snapshots.front()}, 1).front()) {
        return fail("`gpuscope snapshot` does not work here.",
                    "The benchmark needs a GPU, and --gpuscope to name the program.");
    }
    snapshots.push_back({"gpuscope --json", words_of(settings.at("gpuscope") + " snapshot --json")});
    const std::vector<std::optional<Spread>> times = measure_snapshots(snapshots, runs);
    live.push_back({server_name, words_of(settings.at("gpuscope") + " serve --interval 1s --listen 0"), true});
    live.push_back({floor_name, {read_link("/proc/self/exe"), floor_argument}});
    const auto results = measure_monitors(live, *warm_up, *duration);
    if (!results) {
        return tl::unexpected(results.error());
    }
    TextTable table(
        {{"TOOL"}, {"CPU, % OF A CORE"}, {"RSS, MIB", Align::right}, {"BYTES/S", Align::right}, {"ONE READING, MS"}});
    std::optional<Spread> reference;
    for (std::size_t i = 0; i < live.size(); ++i) {
        const MonitorCost* const cost = cost_of(*results, live[i].name);
        const bool ran = cost != nullptr;
        const bool has_snapshot = i < snapshots.size() && snapshots[i].name == live[i].name;
        const std::optional<Spread> time = has_snapshot ? times[i] : std::nullopt;
        const char* const no_time = has_snapshot ? "it failed" : "-";
        table.add({{live[i].name},
                   {ran ? spread_text(spread_of(cost->cpu_percent), 3) : "it quit"},
                   {ran ? formatted("{:.1f}", cost->rss_mib) : "-"},
                   {ran ? formatted("{:.0f}", cost->bytes_per_second) : "-"},
                   {time ? spread_text(*time, 1) : no_time}});
        reference = live[i].name == "nvidia-smi" ? time : reference;
    }
    table.write_to(document);
    document.add();
    const auto ratio = [&](const std::optional<Spread>& ours) {
        return ours && reference ? std::optional(ours->median / reference->median) : std::nullopt;
    };
    write_targets(document, *results, ratio(times.front()), ratio(times.back()));
    return document;
}

int bench_main(std::span<char*> arguments) {
    if (arguments.size() == 2 && std::string_view(arguments[1]) == floor_argument) {
        std::cerr << call_the_driver_for_ever(1s).message() << '\n';
        return 1;
    }
    Settings settings{{"warm-up", "75s"}, {"duration", "60s"}, {"runs", "40"}};
    for (const Peer& peer : peers) {
        settings[peer.name] = peer.name;
    }
    for (std::size_t i = 1; i < arguments.size(); i += 2) {
        const std::string_view name = arguments[i];
        const auto setting = name.starts_with("--") ? settings.find(name.substr(2)) : settings.end();
        if (setting == settings.end() || i + 1 == arguments.size()) {
            std::cerr << usage;
            return name == "--help" ? 0 : 2;
        }
        setting->second = arguments[i + 1];
    }
    const Result<TextLines> report = run(settings);
    if (!report) {
        std::cerr << "gpuscope-bench: " << report.error().message() << '\n';
        return 1;
    }
    std::cout << report->to_text(false);
    return 0;
}

} // namespace
} // namespace gpuscope::bench

int main(int argc, char** argv) {
    return gpuscope::bench::bench_main({argv, static_cast<std::size_t>(argc)});
}
