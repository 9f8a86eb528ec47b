#include "cli/hang_check.hpp"

#include <algorithm>

#include "cli/glance.hpp"
#include "cli/report.hpp"
#include "diagnosis/hangs/hang.hpp"
#include "platform/clock.hpp"
#include "platform/wire.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/phrases.hpp"
#include "record/hang_watch.hpp"

namespace gpuscope::cli {
namespace {

/// No pause is a stall before it has lasted this long.
constexpr Duration least_stall = 10s;
/// A first look reads only this much, which shows whether the job stands still at all.
constexpr Duration glance_length = 20s;
/// The job's rhythm is taken from this much, so that a job of days is not read whole.
constexpr Duration history_length = 2h;
/// While a job is known to be stalled, it is looked at this often.
constexpr Duration stalled_check_period = 3s;

Result<Report> report_on_last(Recording& recording, Duration length) {
    return make_report(recording, recording.info().end - length);
}

/// Every task of a job finds the same stall, and the first that was still there at `time` tells it.
bool is_the_speaker(const record::HangQuestion& question, const Report& report, const Finding& stalled) {
    constexpr Duration slack = 5s; // Recordings are committed at different times.
    if (const auto& team = report.info.team) {
        const Instant time = std::min(stalled.from + report.diagnosis.stillness.patience + slack, report.to - slack);
        const auto first = std::ranges::find_if(team->tasks, [&](const Task& task) {
            return task.launch + 1 == team->launches.size() && task.end >= time;
        });
        return first == team->tasks.end() || first->rank == question.rank;
    }
    // Each sees only itself, so it tells only of a wait of its own.
    const auto* const hang = std::get_if<std::shared_ptr<const Hang>>(stalled.facts.find("hang"));
    return question.rank.value_or(0) == 0 || (hang != nullptr && !(*hang)->all_wait_for_each_other());
}

Result<record::HangAnswer> diagnose_stall(const record::HangQuestion& question, Recording& own) {
    const auto all = question.folder.empty() ? nullptr : open_input({.files = {question.folder}}).value_or(nullptr);
    return report_on_last(all ? *all : own, history_length).map([&](const Report& report) {
        const Finding* const stalled = present_stall(report);
        // What it waits for can change, and with that the patience.
        const auto [length, patience] = report.diagnosis.stillness;
        record::HangAnswer answer{
            .next_in = std::min(std::max(patience, least_stall) - length, std::max(length, least_stall))};
        if (stalled != nullptr) {
            answer.is_stalled = true;
            answer.text = is_the_speaker(question, report, *stalled)
                              ? phrase::sentences({wording::title(*stalled) + ".", wording::evidence(*stalled),
                                                   "Fix:", wording::advice(*stalled)})
                              : "";
        }
        return answer;
    });
}

Result<record::HangAnswer> check_for_stall(const record::HangQuestion& question) {
    const auto own = open_input({.files = {question.path}});
    RETURN_IF_FAILED(own);
    // With a thousand tasks, not all should read the folder. The later ones do so only if the first have gone.
    const Duration turn = least_stall * std::max(1, question.folder.empty() ? 1 : question.rank.value_or(0) / 2);
    const auto glance = report_on_last(**own, glance_length + (question.is_known ? 0s : turn - least_stall));
    RETURN_IF_FAILED(glance);
    const Duration length = glance->diagnosis.stillness.length;
    if (question.is_known || length < turn) {
        return record::HangAnswer{.moves = length < stalled_check_period,
                                  .next_in = question.is_known ? stalled_check_period : turn - length};
    }
    return diagnose_stall(question, **own);
}

} // namespace

void hang_check_main() {
    const Channel channel = become_helper(record::hang_check_role);
    if (const auto question = decode<record::HangQuestion>(channel.receive().value_or(""))) {
        if (auto answer = check_for_stall(*question)) {
            answer->cpu_time = cpu_time(0);
            std::ignore = channel.send(encode(*answer));
        }
    }
    std::_Exit(0);
}

} // namespace gpuscope::cli
