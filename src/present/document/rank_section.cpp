#include "present/document/rank_section.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/hangs/hang.hpp"
#include "model/team.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/figures.hpp"
#include "present/document/report_document.hpp"
#include "present/wording/glyphs.hpp"

namespace gpuscope::doc {
namespace {

/// Four nodes of eight. The plain tables list that many GPUs.
constexpr std::size_t most_listed_ranks = 32;
constexpr std::size_t usual_groups = 7;
/// A finding of more GPUs than a node has does not single any out.
constexpr std::size_t most_singled_out = 8;
constexpr std::size_t widest_rank_list = 24;

/// A rank stands out if its figure is further from the median than `margin` plus `share` of the median. Healthy ranks
/// differ by less.
struct RankFigure {
    const char* title;
    GpuMetric metric;
    Reading Statistics::* statistic;
    double margin;
    double share;
};

constexpr auto rank_figures = std::to_array<RankFigure>({
    {"Util", "utilization_percent", &Statistics::mean, 10, 0},
    {"SM", "sm_active_percent", &Statistics::mean, 10, 0},
    {"GPU peak", "memory_used_bytes", &Statistics::max, 1e9, 0.1},
    {"Hottest", "temperature_celsius", &Statistics::max, 15, 0},
});

/// One task on one of its GPUs, or on none.
struct Seat {
    const Task* task = nullptr;
    std::vector<int> ranks;
    std::array<Reading, rank_figures.size()> figures;
    Cell verdict;
    std::string findings; ///< the ids of those that single it out
};

/// The rank that failed first, or that the others wait for.
std::optional<int> rank_named_by(const Finding& finding) {
    for (const std::string_view name : {"first_rank", "straggler_rank"}) {
        if (const auto* const rank = std::get_if<Reading>(finding.facts.find(name)); rank != nullptr && rank->known()) {
            return static_cast<int>(rank->value());
        }
    }
    const auto* const hang = std::get_if<std::shared_ptr<const Hang>>(finding.facts.find("hang"));
    const bool is_alone = hang != nullptr && *hang && (*hang)->groups.front().size() == 1;
    return is_alone ? (*hang)->odd().thread.rank : std::nullopt;
}

/// The ids of the findings that single out some GPUs or a rank.
class SingledOut {
public:
    explicit SingledOut(const Diagnosis& diagnosis) {
        for (const Finding& finding : diagnosis.findings) {
            for (std::size_t i = 0; finding.gpus.size() <= most_singled_out && i < finding.gpus.size(); ++i) {
                by_gpu_[finding.gpus[i].index].emplace(finding.id);
            }
            if (const auto rank = rank_named_by(finding)) {
                by_rank_[*rank].emplace(finding.id);
            }
        }
    }

    std::string of(std::optional<int> gpu, const std::vector<int>& ranks) {
        std::set<std::string> ids = by_gpu_[gpu.value_or(-1)];
        for (const int rank : ranks) {
            ids.insert(by_rank_[rank].begin(), by_rank_[rank].end());
        }
        return join(ids, ", ");
    }

private:
    std::map<int, std::set<std::string>> by_gpu_; ///< by Device::index
    std::map<int, std::set<std::string>> by_rank_;
};

std::vector<Seat> seats_of(const Report& report) {
    std::map<int, std::size_t> places;
    for (const ReportedGpu& gpu : report.gpus) {
        places.emplace(gpu.device.index, places.size());
    }
    SingledOut findings(report.diagnosis);
    std::vector<Seat> seats;
    for (const Task& task : report.info.team->tasks) {
        const Seat bare{&task, task.rank ? std::vector{*task.rank} : std::vector<int>()};
        const std::size_t before = seats.size();
        for (const int index : task.gpus) {
            const std::size_t place = find_value(places, index).value_or(SIZE_MAX);
            if (place >= report.diagnosis.gpus.size()) {
                continue;
            }
            Seat& seat = seats.emplace_back(bare);
            // A task that is a launcher has other ranks than its own.
            if (const std::vector<int>& users = report.gpus[place].device.ranks;
                !users.empty() && (task.gpus.size() > 1 || std::ranges::count(users, task.rank.value_or(-1)) == 0)) {
                seat.ranks = users;
            }
            std::ranges::transform(rank_figures, seat.figures.begin(), [&](const RankFigure& figure) {
                return report.usage.gpus[place].metrics[figure.metric].*figure.statistic;
            });
            const Assessment& assessment = report.diagnosis.gpus[place].assessment;
            seat.verdict = verdict_cell(assessment);
            seat.verdict.text = verdict_id(assessment.verdict);
            seat.findings = findings.of(index, seat.ranks);
        }
        if (seats.size() == before) {
            seats.emplace_back(bare).findings = findings.of(std::nullopt, bare.ranks);
        }
    }
    return seats;
}

std::vector<double> sorted_figures(const std::vector<Seat>& seats, std::size_t figure) {
    std::vector<double> values;
    for (const Seat& seat : seats) {
        if (seat.figures.at(figure).known()) {
            values.push_back(seat.figures.at(figure).value());
        }
    }
    std::ranges::sort(values);
    return values;
}

Cell ending_of(const Task& task) {
    return ending_cell({.complete = task.complete, .exit_code = task.exit_code, .signal = task.signal});
}

std::vector<std::vector<Seat>> groups_of(const std::vector<Seat>& seats) {
    std::vector<std::string> keys = transformed(seats, [](const Seat& seat) {
        return formatted("{} {} {} {} ", seat.task->launch, seat.verdict.text, seat.findings,
                         ending_of(*seat.task).text);
    });
    for (std::size_t figure = 0; figure < rank_figures.size(); ++figure) {
        const std::vector<double> values = sorted_figures(seats, figure);
        const double median = values.empty() ? 0 : values[values.size() / 2];
        const double margin = rank_figures.at(figure).margin + (rank_figures.at(figure).share * median);
        for (std::size_t i = 0; i < seats.size(); ++i) {
            const double value = seats[i].figures.at(figure).value_or(median);
            keys[i] += value > median + margin ? '>' : value < median - margin ? '<' : '=';
        }
    }
    std::map<std::string, std::size_t> places;
    std::vector<std::vector<Seat>> groups;
    for (std::size_t i = 0; i < seats.size(); ++i) {
        const std::size_t place = places.emplace(keys[i], groups.size()).first->second;
        (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(seats[i]);
    }
    return groups;
}

/// "96% to 98%", or one value if they read the same.
Cell range_cell(const std::vector<Seat>& group, std::size_t figure) {
    const std::vector<double> values = sorted_figures(group, figure);
    if (values.empty()) {
        return {};
    }
    const Unit unit = rank_figures.at(figure).metric.info().unit;
    Cell cell = reading_cell(values.back(), unit);
    if (const std::string least = reading_cell(values.front(), unit).text; least != cell.text) {
        cell.text = least + "–" + cell.text;
    }
    return cell;
}

std::vector<Cell> cells_of(const std::vector<Seat>& group, const Team& team) {
    std::set<int> ranks;
    std::set<std::string_view> hosts;
    for (const Seat& seat : group) {
        ranks.insert(seat.ranks.begin(), seat.ranks.end());
        hosts.insert(seat.task->host);
    }
    const Seat& first = group.front();
    const std::string list = rank_list({ranks.begin(), ranks.end()});
    std::vector<Cell> cells{
        {team.launches.size() > 1 ? std::to_string(first.task->launch + 1) : ""},
        {.text = list.size() <= widest_rank_list ? list : formatted("{} and {} more", *ranks.begin(), ranks.size() - 1),
         .tooltip = list.size() <= widest_rank_list ? "" : list},
        {hosts.size() > 1 ? formatted("{} hosts", hosts.size()) : shortened(first.task->host, widest_rank_list)}};
    for (std::size_t figure = 0; figure < rank_figures.size(); ++figure) {
        cells.push_back(range_cell(group, figure));
    }
    cells.insert(cells.end(), {first.verdict, {first.findings, Tone::warning}, ending_of(*first.task)});
    return cells;
}

} // namespace

bool has_many_ranks(const Report& report) {
    const auto gpus = static_cast<std::size_t>(std::ranges::count(report.gpus, true, &ReportedGpu::in_job));
    return report.info.team && std::max(report.info.team->tasks.size(), gpus) > most_listed_ranks;
}

Section rank_section(const Report& report) {
    if (!has_many_ranks(report)) {
        return {};
    }
    const Team& team = *report.info.team;
    std::vector<std::vector<Seat>> groups = groups_of(seats_of(report));
    std::ranges::stable_sort(groups, std::greater(), &std::vector<Seat>::size);
    const Task* const failure = team.fatal_failure();
    std::ranges::stable_sort(std::span(groups).subspan(1), std::greater(), [&](const std::vector<Seat>& group) {
        const Seat& first = group.front();
        return std::tuple(!first.findings.empty(), failure != nullptr && first.task->exit_code == failure->exit_code,
                          first.task->failed() || !first.task->complete);
    });
    Table table{"Ranks",
                {{.title = "Launch", .is_key = true},
                 {.title = "Ranks", .kind = Kind::text, .is_key = true},
                 {.title = "On", .kind = Kind::text, .is_key = true}}};
    for (const RankFigure& figure : rank_figures) {
        table.columns.push_back({figure.title});
    }
    table.columns.insert(table.columns.end(), {{"Verdict", Kind::text}, {"Named in", Kind::text}, {"End", Kind::text}});
    for (const std::vector<Seat>& group : groups) {
        table.rows.push_back({.cells = cells_of(group, team), .extra = table.rows.size() >= usual_groups});
    }
    return section_of(std::move(table));
}

} // namespace gpuscope::doc
