#include "present/document/team_view.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/team.hpp"
#include "platform/file.hpp"
#include "present/document/report_text.hpp"
#include "present/wording/hosts.hpp"

namespace gpuscope {

std::string team_label(const Team& team) {
    return (team.job.empty() ? "" : formatted("job {} · ", team.job)) +
           formatted("{} on {}", counted(team.tasks.size(), "task", "tasks"),
                     counted(team.hosts.size(), "host", "hosts"));
}

void write_tasks(Document& document, const Report& report, bool all) {
    constexpr std::size_t most_tasks = 16;
    const Team& team = *report.info.team;
    std::vector<std::size_t> shown(team.tasks.size());
    std::iota(shown.begin(), shown.end(), 0);
    std::ranges::stable_sort(shown, std::greater(), [&](std::size_t i) {
        const Task& task = team.tasks[i];
        return std::tuple(!task.complete, task.failed(), task.clock_skew != 0s);
    });
    shown.resize(all ? shown.size() : std::min(shown.size(), most_tasks));
    std::ranges::sort(shown);
    Table table({{.title = "Launch", .align = Align::right, .is_key = true},
                 {.title = "Rank", .align = Align::right, .is_key = true},
                 {.title = "Host", .most_width = 32, .is_key = true},
                 {"GPUs", Align::left, 24},
                 {"Start", Align::right},
                 {"Time", Align::right},
                 {"Clock", Align::right},
                 {"End"},
                 {"File", Align::left, 200}});
    for (const std::size_t i : shown) {
        const Task& task = team.tasks[i];
        std::vector<std::string> gpus;
        gpus.reserve(task.gpus.size());
        for (const int gpu : task.gpus) {
            gpus.push_back(std::to_string(device_of(gpu, report.gpus).index_on_host()));
        }
        const Span ending = ending_text({.complete = true, .exit_code = task.exit_code, .signal = task.signal});
        table.add({{team.launches.size() > 1 ? std::to_string(task.launch + 1) : ""},
                   {task.rank ? std::to_string(*task.rank) : ""},
                   {task.host},
                   {join(gpus, ",")},
                   {formatted("{:.1f} s", report.info.seconds_at(task.start))},
                   {duration_text(task.end - task.start)},
                   {task.clock_skew == 0s ? "" : formatted("{:+.1f} s", to_seconds(task.clock_skew)), Tone::warning},
                   task.complete ? ending : Span{"incomplete", Tone::warning},
                   {std::string(base_name(task.file)), Tone::muted}});
    }
    document.add();
    table.write_to(document);
    if (shown.size() < team.tasks.size()) {
        document.paragraph({formatted("`report --all` lists all {} tasks.", team.tasks.size()), Tone::muted});
    }
}

} // namespace gpuscope
