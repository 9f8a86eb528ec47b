#include "cli/glance.hpp"

#include <csignal>

#include <sys/prctl.h>
#include <unistd.h>

#include "cli/common.hpp"
#include "cli/record.hpp"
#include "cli/report.hpp"
#include "glance/stall_watch.hpp"
#include "host/other_ranks.hpp"
#include "host/thread_watch.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "platform/draft.hpp"
#include "platform/wire.hpp"
#include "present/wording/phrases.hpp"
#include "record/growing_files.hpp"
#include "store/reader.hpp"

namespace gpuscope::cli {
namespace {

constexpr Duration glance_interval = 200ms;
/// What is asked of /proc or of the job's disk can hang as the job does. The glance then has to do without.
constexpr Duration ranks_timeout = 3s;
constexpr Duration recording_timeout = 30s;

/// Gives the file's name.
Result<std::string> record_briefly(record::Plan plan, Duration duration, const SignalQueue& signals) {
    const marks::File marks;
    plan.marks_path = marks.path();
    plan.start = anchor_now();
    const auto recorder = record::Recorder::start(plan, [](const record::News& /*also in its notes*/) {});
    RETURN_IF_FAILED(recorder);
    const Instant end = plan.start.instant + duration;
    record_until_stopped(**recorder, signals, end);
    const Instant ended = std::min(now(), end);
    if ((*recorder)->subject_ended()) {
        (*recorder)->note(
            formatted("The job ended after {}.", phrase::seconds(to_seconds(ended - plan.start.instant))));
    }
    return (*recorder)->finish(record::Ending{ended});
}

Result<Glance> watch_job(const JobRoots& roots, SamplerOptions sampler, Duration duration) {
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT}; // It outlives the file, so that the file is removed.
    const auto file = Draft::create(temporary_name("recording"), IfExists::replace);
    if (!file) {
        return fail(file.error().cause, "Set TMPDIR to a folder that you may write to.");
    }
    sampler.interval = glance_interval;
    const auto stop = std::make_shared<std::atomic<bool>>(false);
    const auto watch = std::make_shared<std::packaged_task<std::vector<ThreadUse>()>>(
        [root = sampler.root, pids = roots.pids, stop] { return watch_threads(root, pids, *stop); });
    auto threads = watch->get_future();
    const bool watches = try_detached([watch] { (*watch)(); });
    const auto path =
        record_briefly({.subject = Subject::process,
                        .output = file->temporary_path(),
                        .force = true,
                        .sampler = sampler,
                        .root = {.pid = roots.pids.front(), .other_pids = {roots.pids.begin() + 1, roots.pids.end()}},
                        .notes = roots.notes},
                       duration, signals);
    *stop = true;
    RETURN_IF_FAILED(path);
    auto report = store::open_recording(*path).and_then([](const auto& recording) { return make_report(*recording); });
    unlink(path->c_str());   // It is another file if the disk was full.
    while (signals.take()) { // `timeout` sends its signal twice.
    }
    RETURN_IF_FAILED(report);
    const bool has_threads = watches && threads.wait_for(2s) == std::future_status::ready;
    std::vector<ThreadUse> uses = has_threads ? threads.get() : std::vector<ThreadUse>();
    for (ThreadUse& use : uses) {
        const auto process = std::ranges::find(report->processes, use.pid, &ProcessReport::pid);
        use.rank = process != report->processes.end() && process->identity ? process->identity->rank : std::nullopt;
    }
    return Glance{std::move(*report), std::move(uses)};
}

/// The ranks on other machines are in the same folder, if anywhere.
Result<std::unique_ptr<Recording>> open_growing(Input& input) {
    auto local = open_input(input);
    const int size = local ? Assignment::of((*local)->info().environment).size.value_or(0) : 0;
    const std::string folder = input.files.front().substr(0, input.files.front().rfind('/') + 1);
    if (size > std::ssize(input.files) && (*local)->info().pid) {
        if (auto all = open_input({.files = {folder}})) {
            input.files = {folder};
            return all;
        }
    }
    return local;
}

/// None if the job is not being recorded, or has just made progress.
std::optional<Glance> read_if_still(const HostRoot& root, const std::vector<int>& pids) {
    constexpr Duration last_part = 20s; // A job of days is read whole only if it stands still.
    constexpr Duration least_stillness = 3s;
    Input input{.files = record::growing_files(root, pids)};
    const auto recording = input.files.empty() ? nullptr : open_growing(input).value_or(nullptr);
    // A recorder that is suspended, or stuck, has nothing to say about the present.
    if (!recording || anchor_now().unix_time - recording->info().start.to_unix(recording->info().end) > last_part) {
        return std::nullopt;
    }
    const auto end = make_report(*recording, recording->info().end - last_part);
    auto whole = end && end->diagnosis.stillness.length >= least_stillness ? make_report(*recording) : fail("", "");
    return whole ? std::optional(Glance{.report = std::move(*whole), .recording = input.name()}) : std::nullopt;
}

std::optional<Glance> from_recording(const HostRoot& root, const JobRoots& roots) {
    return Pending<std::optional<Glance>>([root, pids = roots.pids] { return read_if_still(root, pids); })
        .take(recording_timeout)
        .value_or(std::nullopt);
}

bool is_ours(const HostRoot& root, int pid) {
    const std::string status = read_value(root.process(pid, "status"));
    std::string_view ids = value_of(status, "Uid:").value_or("");
    return parse_number<uid_t>(take_word(ids)) == geteuid();
}

glance::StallAnswer answer_of(const Report& report, bool with_code) {
    glance::StallAnswer answer{.is_known = true};
    for (const ProcessReport& process : report.processes) {
        if (process.identity && process.owner == Owner::job) {
            answer.processes.push_back({process.pid, process.identity->key.start_ticks});
        }
    }
    const auto [length, patience] = report.diagnosis.stillness;
    if (const Finding* const stall = present_stall(report)) {
        const Anchor present = anchor_now();
        answer.stalled_since = present.instant - (present.unix_time - report.info.start.to_unix(stall->from));
        answer.is_sure = stall->confidence > Confidence::possible;
        answer.began_earlier = stall->facts.has("began_earlier");
        if (const auto* const hang = std::get_if<std::shared_ptr<const Hang>>(stall->facts.find("hang"));
            hang != nullptr && with_code) {
            answer.hang = **hang;
        }
    } else if (patience > length && patience != Duration::max() && length > usual_glance + 1s) {
        answer.stall_in = patience - length;
    }
    return answer;
}

glance::StallAnswer check_stall(const glance::StallQuestion& question) {
    const HostRoot& root = question.sampler.root;
    auto roots = living_processes(root, {&question.pid, 1});
    // Without the right to look at a process, no stall of it could be told from a rest.
    if (!roots || !list_directory(root.process(question.pid, "fd"))) {
        return {};
    }
    find_whole_job(question.sampler, *roots);
    const auto glance = glance_at(*roots, question.sampler, usual_glance);
    return glance ? answer_of(glance->report, question.names_others_code || is_ours(root, question.pid))
                  : glance::StallAnswer();
}

} // namespace

const Finding* present_stall(const Report& report) {
    const std::vector<Finding>& findings = report.diagnosis.findings;
    const auto found =
        std::ranges::find_if(findings, [](const Finding& each) { return each.id == "stalled" && each.comes_first(); });
    return found == findings.end() ? nullptr : &*found;
}

void find_whole_job(const SamplerOptions& sampler, JobRoots& roots) {
    const Sample sample = take_snapshot(sampler, {.every_metric = false});
    lead_to_gpus(sampler.root, sample, roots);
    Pending<JobRoots> with_ranks([root = sampler.root, sample, roots]() mutable {
        add_other_ranks(root, sample, roots);
        return roots;
    });
    roots = with_ranks.take(ranks_timeout).value_or(roots);
}

Result<Glance> glance_at(const JobRoots& roots, const SamplerOptions& sampler, Duration duration) {
    std::optional<Glance> recorded = from_recording(sampler.root, roots);
    if (recorded && recorded->report.profile && present_stall(recorded->report) != nullptr) {
        return std::move(*recorded);
    }
    auto seen = watch_job(roots, sampler, duration);
    const bool seems_stalled = seen && present_stall(seen->report) != nullptr;
    recorded = recorded || seems_stalled ? from_recording(sampler.root, roots) : std::nullopt;
    // A recording without stacks knows less than the glance, unless that has found nothing.
    if (recorded && (recorded->report.profile ? seems_stalled || present_stall(recorded->report) != nullptr
                                              : !seems_stalled && present_stall(recorded->report) != nullptr)) {
        return std::move(*recorded);
    }
    if (recorded && seen) {
        seen->report.diagnosis.stillness = recorded->report.diagnosis.stillness;
    }
    return seen;
}

void stall_main() {
    const Channel channel = become_helper(glance::stall_role);
    prctl(PR_SET_PDEATHSIG, SIGTERM); // That leaves it time to remove its files.
    if (const auto question = decode<glance::StallQuestion>(channel.receive().value_or(""))) {
        glance::StallAnswer answer = check_stall(*question);
        answer.cpu_time = cpu_time(0);
        std::ignore = channel.send(encode(answer));
    }
    finish_helpers();
    std::_Exit(0);
}

} // namespace gpuscope::cli
