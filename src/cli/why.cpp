#include "cli/why.hpp"

#include <csignal>

#include <sys/prctl.h>
#include <unistd.h>

#include "cli/glance.hpp"
#include "cli/output.hpp"
#include "cli/recording_options.hpp"
#include "cli/report.hpp"
#include "platform/wire.hpp"
#include "present/document/blocks_text.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/report_document.hpp"
#include "present/document/run_summary.hpp"
#include "present/json/report_json.hpp"
#include "present/json/threads_json.hpp"
#include "present/terminal/threads_text.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/line_words.hpp"
#include "present/wording/phrases.hpp"
#include "tui/line_finder.hpp"

namespace gpuscope::cli {
namespace {

struct WhyArguments {
    Scope scope;
    Duration duration = usual_glance;
    bool json = false;
    bool all = false;
};

void write_glance(TextLines& out, const Glance& glance, const JobRoots& roots) {
    constexpr int most_lines = 60;
    const RecordingInfo& info = glance.report.info;
    const std::string subject =
        !glance.recording.empty()
            ? "the job's recording"
            : formatted("process {}{}", roots.pids.front(),
                        roots.pids.size() > 1 ? formatted(" and {} more", roots.pids.size() - 1) : "");
    const std::string heading = formatted("{} of {}: {}", phrase::seconds(to_seconds(info.end - info.start.instant)),
                                          subject, glance.recording.empty() ? info.command : glance.recording);
    out.add({{shortened(heading, out.width()), Tone::muted}});
    for (const std::string& note : roots.notes) {
        out.paragraph({note, Tone::warning});
    }
    write_summary(out, glance.report, most_lines);
    // In a job that only waits, the line that does is what its user wants to know.
    const Diagnosis& diagnosis = glance.report.diagnosis;
    if (const auto& profile = glance.report.profile;
        profile && profile->usual_line && present_stall(glance.report) == nullptr &&
        diagnosis.assessment.hotspots.empty() && !diagnosis.is_of_healthy_job() &&
        !(diagnosis.assessment.main_cause && diagnosis.assessment.main_cause->location)) {
        out.add();
        out.paragraph({formatted("{}The job spent most of its time at {}.",
                                 diagnosis.assessment.facts.has("without_gpu") ? "" : "No line kept the GPU idle. ",
                                 FileNames(info.directory, profile->table.get()).place(*profile->usual_line))});
        out.paragraph({profile->usual_line->code}, {{"   "}});
    }
    for (const std::string& note : info.notes) {
        if (std::ranges::count(roots.notes, note) == 0) {
            out.add();
            out.paragraph({note, Tone::warning});
        }
    }
}

Result<int> run_why(const WhyArguments& options) {
    std::signal(SIGXFSZ, SIG_IGN);
    const SamplerOptions& sampler = options.scope.sampler;
    auto roots = living_processes(sampler.root, options.scope.selection.pids);
    RETURN_IF_FAILED(roots);
    if (isatty(STDERR_FILENO) != 0) {
        complain(
            formatted("Watching for {}. Press Ctrl-C to stop early.", phrase::seconds(to_seconds(options.duration))));
    }
    find_whole_job(sampler, *roots);
    const auto glance = glance_at(*roots, sampler, options.duration);
    RETURN_IF_FAILED(glance);
    if (options.json) {
        return print(with_threads(report_json(glance->report), glance->threads));
    }
    TextLines out = output_lines();
    if (options.all) {
        write_document(out, doc::report_document(glance->report, formatted("process {}", roots->pids.front())));
    } else {
        out = TextLines(std::min(out.width(), 100));
        write_glance(out, *glance, *roots);
    }
    if (options.all || glance->needs_threads()) {
        write_thread_uses(out, glance->threads);
    }
    return print(out);
}

Result<Glance> glance_for(const tui::LinesQuestion& question) {
    if (question.pid == 0) {
        return read_report({.files = question.files, .from = question.from, .to = question.to})
            .map([](OpenReport open) {
                open.report.info.notes.clear(); // The replay has a page for them.
                return Glance{std::move(open.report)};
            });
    }
    return living_processes(question.sampler.root, {&question.pid, 1}).and_then([&](const JobRoots& roots) {
        return glance_at(roots, question.sampler, question.duration);
    });
}

tui::FoundLines lines_of(const Glance& glance) {
    const Report& report = glance.report;
    tui::FoundLines found{.seconds = to_seconds(report.to - report.from),
                          .has_stacks = report.profile != nullptr,
                          .without_gpu = report.diagnosis.assessment.facts.has("without_gpu"),
                          .directory = report.info.directory,
                          .notes = report.info.notes,
                          .threads = glance.needs_threads() ? glance.threads : std::vector<ThreadUse>()};
    for (const Finding& finding : report.diagnosis.findings) {
        if (finding.is_cause() && finding.location) {
            const doc::FindingEntry entry = doc::entry_of(finding, {}, {}, &report.diagnosis.assessment.ledger);
            found.causes.push_back(
                {entry.title, entry.tags, *finding.location, entry.inside, entry.evidence, entry.advice});
        }
    }
    for (const Hotspot* const line : report.diagnosis.unexplained_lines()) {
        // The monitor does not show the frames inside it, and they could be too many for one message.
        found.hotspots.emplace_back(*line).inside.clear();
        found.hotspots.back().cause = {}; // It points into this process.
    }
    return found;
}

} // namespace

void lines_main() {
    const Channel channel = become_helper(tui::lines_role);
    prctl(PR_SET_PDEATHSIG, SIGTERM); // That leaves it time to remove its files.
    if (const auto question = decode<tui::LinesQuestion>(channel.receive().value_or(""))) {
        const auto glance = glance_for(*question);
        std::ignore =
            channel.send(encode(glance ? lines_of(*glance) : tui::FoundLines{.notes = {glance.error().message()}}));
    }
    finish_helpers();
    std::_Exit(0);
}

Command why_command() {
    const auto options = std::make_shared<WhyArguments>();
    Scope& scope = options->scope;
    Option pids = pid_option(scope);
    pids = {"PID", "...", "Any process or thread of the job. Its children are included", pids.set, true};
    return {"why",
            {std::move(pids),
             duration_option("-d,--duration", "How long to watch it (default: 5s)", options->duration, 1s, 24h),
             json_option(options->json), flag("-a,--all", "Print the full report, and the threads", options->all),
             no_gpm_option(scope), timeout_option(scope)},
            [options] { return run_why(*options); }};
}

} // namespace gpuscope::cli
