#include <algorithm>

#include "base/text.hpp"
#include "knowledge/rule.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/remedies.hpp"
#include "present/wording/template.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope::wording {
namespace {

// Sentences that several verdicts share. A row names them like facts.
// clang-format off
constexpr auto shared_sentences = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"worked", "The GPU worked for {working_percent} of {period}"},
    {"waited", "[{!no_gpu}The GPU was idle for {wait_percent} of {period}, waiting for][{?no_gpu}The job used no GPU. It spent {wait_percent} of the time on]"},
    {"copied", "Copies [{?uploads}to ][{?uploads}{?downloads}and ][{?downloads}from ]the GPU took {wait_percent} of {period}"},
    {"chip", "[While it worked, it used {sm_percent} of its compute units (SMs). Its memory ran at {dram_percent} of its peak speed[, and its tensor cores at {tensor_percent}][, and its 64-bit (FP64) units at {fp64_percent}][, and its 32-bit (FP32) units at {fp32_percent}][, and its 16-bit (FP16) units at {fp16_percent}].]"
             "[{!sm_percent}{!profile}[It drew {power_percent} of its power limit. ][Its memory was busy for {memory_busy_percent} of the time. ]This GPU does not report how much of the chip was in use."
             "[{?intel} It counts as busy whenever it is awake, so it may have worked for less of the time.][{?amd}{?draws_little} It can read as busy while a program only holds it open.]]"
             "[ Its kernels were large enough to fill {grid_percent} of the SMs.][ One kernel took {kernel_percent} of the GPU's time: {kernel_name}.]"},
    {"cpu", "[[{!of_tasks}The job][{?of_tasks}This GPU's tasks] used {used_cores}[{!of_tasks}. The busiest (100% is one core): {cpu_users}][{?of_tasks}. The busiest in the whole job: {cpu_users}][, with {children_cores} in child processes].]"},
    {"link", "[PCIe carried {pcie_in_bytes_per_second} to the GPU and {pcie_out_bytes_per_second} from it[, which is {link_percent} of the link's speed].]"},
    {"fewer_bytes", "[{?link_is_full}The PCIe link is full, so copy fewer bytes: keep the data on the GPU between operations.]"},
    {"follow_job", "Record the job with `gpuscope run -- COMMAND` or `gpuscope record --pid PID`, which also follow what it does on the CPU."},
});

// A row has advice only where its category is itself the evidence, or to say what would settle an unknown verdict.
constexpr auto verdict_table = std::to_array<Wording>({
    {.form = "arithmetic", .title = "{worked}, limited by arithmetic", .evidence = "{chip}"},
    {.form = "memory-traffic", .title = "{worked}, limited by the speed of its memory", .evidence = "{chip}"},
    {.form = "kernels", .title = "{worked}[, and other programs had it for {others_percent}]", .evidence = "{chip}"},
    {.form = "small-kernels", .title = "{worked}, but on only a small part of the chip",
     .evidence = "{chip}[ The SMs held {occupancy_percent} of the threads that they have room for.][{?has_peers}{!kernel_name} A wait for another rank in a collective looks the same.]"},
    {.form = "video", .title = "The GPU's video encoder or decoder is the limit",
     .evidence = "[The encoder was busy for {encoder_percent} of the time. ][The decoder was busy for {decoder_percent} of the time. ]Utilisation does not count their work.",
     .advice = "[{?encodes}Use a faster preset of the encoder, such as `-preset p1` in ffmpeg, if its quality is enough.][{!encodes}The decoder is at its limit, so decode fewer or smaller frames.]"},
    {.form = "upload", .title = "{copied}", .evidence = "[{link}]", .advice = "[{fewer_bytes}]"},
    {.form = "download", .title = "{copied}", .evidence = "[{link}]", .advice = "[{fewer_bytes}]"},
    {.form = "pageable-upload", .title = "{copied}, through unpinned (pageable) memory", .evidence = "[{link}]"},
    {.form = "pageable-download", .title = "{copied}, through unpinned (pageable) memory", .evidence = "[{link}]"},
    {.form = "paging", .title = "Paging of managed memory took {wait_percent} of {period}", .evidence = "[{link}]"},
    {.form = "collective", .title = "Exchanging data between GPUs took {wait_percent} of {period}",
     .evidence = "[{?ranks_compared}The time for exchanges does not include waiting for a rank that was still busy on its CPU. ][{?nvidia}NVLink carried {nvlink_bytes_per_second}. ][{link}]",
     .advice = "Do more work between exchanges: raise the batch size of each GPU, if its memory allows."},
    {.form = "launches", .title = "{waited} many small kernels to be launched",
     .evidence = "[It ran {kernel_rate_count} kernels a second[, typically of {kernel_seconds} each][, and was idle for {gap_seconds} between them, on average]. ]"
                 "[{!kernel_rate_count}While it worked, it used {sm_percent} of its compute units (SMs). ][{cpu} ][{driver_percent} of its CPU time was spent in the CUDA driver. ]"
                 "[{?launch_blocking}CUDA_LAUNCH_BLOCKING=1 is set, which makes each launch wait for its kernel.]"},
    {.form = "host-code", .title = "{waited} CPU work",
     .evidence = "[{cpu} ][{?may_launch}The CPU may only be launching small kernels. This GPU does not report enough to tell.]"},
    {.form = "workers", .title = "{waited} CPU work in worker processes", .evidence = "[{cpu}]"},
    {.form = "setup", .title = "{waited} the CPU, mostly in CUDA calls that allocate, free, load or compile", .evidence = "[{cpu}]"},
    {.form = "own-cores", .title = "{waited} CPU work that kept most of its cores busy", .evidence = "[{cpu} ][It may use {allowed_cores}.]",
     .advice = "[{?mostly_workers}The workers use every core that the job has, so more workers will not help. Prepare the data once, before the run, so that they have less to do.]"},
    {.form = "cores-taken", .title = "{waited} CPU work that had to queue for a free core",
     .evidence = "[On average, {queued_threads} of the job's threads were ready to run, but had no core. ][{!queued_threads}Programs were queueing for the CPU. ][{cpu}]",
     .advice = "Run the job on cores that no other program uses. `top` shows which are free, and `taskset -c` picks them."},
    {.form = "storage", .title = "{waited} storage",
     .evidence = "[On average, {blocked_threads} of the job's threads were blocked on storage. ][It read or wrote {disk_bytes_per_second}. ][It used {used_cores}.]",
     .advice = "Move the files that it reads or writes to faster storage, such as a local SSD."},
    {.form = "sleep", .title = "[{!no_gpu}The GPU was idle for {wait_percent} of {period}, while the job slept][{?no_gpu}The job used no GPU, and slept for {wait_percent} of the time]",
     .evidence = "In that time the job neither computed nor waited for storage.[ It used {used_cores} in all.]"},
    {.form = "other-gpu", .title = "[{!gpu}The GPUs][{?gpu}The GPU] waited for another GPU of the job for {wait_percent} of {period}",
     .evidence = "The GPUs do not finish their work at the same time."},
    {.form = "idle", .title = "The job used neither the GPU nor the CPU for {wait_percent} of {period}",
     .evidence = "[The GPU worked only for other programs.{?others_percent} ][The job used {used_cores}, and did not wait for storage.]",
     .advice = "[{!ended}{?has_job}If the job is done, end it[{!without_gpu}, so that others can use its GPU]. If you think that it hangs, ask again in 20 seconds.]"},
    {.form = "inactive", .title = "The GPU did nothing for {wait_percent} of {period}", .evidence = "What its programs did meanwhile was not recorded.", .advice = "{follow_job}"},
    {.form = "vacant", .title = "[{!was_used}No program was on the GPU][{?was_used}The GPU was unused for {vacant_seconds} of {total_seconds}]",
     .evidence = "[{?was_used}It was in use too briefly to judge.][{!was_used}[{?log}Its memory was empty, and its utilisation was 0%.][{!log}The driver listed no compute process on it.]]"},
    {.form = "prompt", .title = "The job waited at a prompt", .evidence = "It was waiting for a person to type[{!without_gpu}, and kept its GPU memory meanwhile]."},
    {.form = "requests", .title = "The server waited for requests", .evidence = "It did too little work to judge.", .advice = "Record it while it is under load."},
    {.form = "other-program", .title = "What limits the job is unknown, because it shares the GPU",
     .evidence = "[Other programs had the GPU for {others_percent} of the time. ]So it is unknown how the job would run alone."},
    {.form = "hang", .title = "The job was stalled for {unknown_percent} of {period}"},
    {.form = "unexplained", .title = "{worked}. What it waited for in between is unknown", .evidence = "There are no readings of the CPU and the disks for that time.", .advice = "{follow_job}"},
    {.form = "untimed", .title = "There is no verdict, because the log has no usable times"},
    {.form = "unreadable", .title = "What the GPU did is unknown",
     .evidence = "[{?no_readings}There are no GPU readings.][{!no_readings}[{?mig}Under MIG, the driver gives no utilisation.][{!mig}The GPU's utilisation could not be read for {unknown_seconds} of {total_seconds}.]]",
     .advice = "[{?mig}Record it with `gpuscope run --trace`, or run it on a whole GPU once.][{!mig}[{?log}Log [{?nvidia}`utilization.gpu`][{!nvidia}its utilisation] too.][{!log}`gpuscope doctor` says why a GPU cannot be read.]]"},
    {.form = "too-short", .title = "[{!died_early}The job did too little work to judge][{?died_early}The job ended during its start-up]",
     .evidence = "[{!profile}A verdict needs at least a second of work, and three readings that lie within it.]",
     .advice = "[{?live}Wait a moment.][{?profile}Profile several iterations.][{!live}{!profile}{!died_early}Let it run for several seconds at a time, or record it with a shorter --interval.]"},
    {.form = "mixed", .title = "No single thing limits the job", .evidence = "{worked}, and the rest is spread over several kinds of wait.",
     .advice = "Mark its steps with `gpuscope mark`, so that each gets a verdict of its own."},
    {.form = "integrated", .title = "There is no verdict for integrated graphics", .evidence = "It is built into the processor to draw the screen, and no program computed on it."},
    {.form = "not-used", .title = "The job did not use this GPU"},
});
// clang-format on

const Wording& wording_of(const Assessment& assessment) {
    const auto* const found = std::ranges::find(verdict_table, assessment.form, &Wording::form);
    return found != verdict_table.end() ? *found : *std::ranges::find(verdict_table, "too-short", &Wording::form);
}

/// Names the time that the verdict is about, by the largest part that is left out of it.
std::string judged_period(const Ledger& ledger) {
    constexpr auto periods = std::to_array<std::pair<Use, std::string_view>>({
        {Use::vacant, "in which a program was on it"},
        {Use::startup, "after start-up"},
        {Use::shutdown, "before shut-down"},
        {Use::prompt, "in which the job was active"},
    });
    return formatted("the {} {}", phrase::seconds(ledger.judged()),
                     std::ranges::max(periods, {}, [&](const auto& each) { return ledger[each.first]; }).second);
}

/// The assessment's facts, and those that its ledger gives, so that no sentence can disagree with the budget.
Facts facts_of(const Assessment& assessment) {
    constexpr int longest_name = 70;
    const Ledger& ledger = assessment.ledger;
    Facts facts = assessment.facts;
    const double aside = ledger.total() - ledger.judged();
    const bool much_is_aside = aside >= ledger.total() / 20;
    facts.number("working_percent", 100 * ledger.share(Use::working))
        .number("wait_percent", 100 * ledger.share(ledger.largest_wait()))
        .number("unknown_percent", 100 * ledger.share(assessment.category))
        .number("unknown_seconds", ledger[assessment.category])
        .number("vacant_seconds", ledger[Use::vacant])
        .number("total_seconds", ledger.total())
        .number("overall_percent",
                much_is_aside && 2 * ledger[Use::vacant] >= aside && assessment.category != Category::vacant
                    ? percent_of(ledger.active(), ledger.total())
                    : Reading())
        .set("period", much_is_aside ? judged_period(ledger) : "the time")
        .flag("was_used", ledger.judged() > ledger[Category::gap])
        .flag("died_early", facts.has("failed") && ledger[Use::startup] > ledger.judged());
    if (const auto* const kernel = std::get_if<std::string>(facts.find("kernel"))) {
        facts.set("kernel_name", shortened(trace_label(TraceKind::kernel, *kernel), longest_name));
    }
    facts.set("rival", assessment.rival ? std::string(meaning(info_of(*assessment.rival).verdict)) : "");
    for (const auto& [name, pattern] : shared_sentences) {
        facts.set(name, fill(pattern, facts, assessment.vendor));
    }
    return facts;
}

} // namespace

std::span<const Wording> verdict_wordings() {
    return verdict_table;
}

std::string_view meaning(Verdict verdict) {
    constexpr auto meanings = std::to_array<std::string_view>({
        "the chip is full, and arithmetic is the limit",
        "the chip is full, and its memory's speed is the limit",
        "the video encoder or decoder is the limit",
        "the GPU is the limit",
        "kernels run all the time, on a small part of the chip",
        "launching many small kernels is the limit",
        "copies between host and GPU are the limit",
        "exchanging data between GPUs is the limit",
        "GPUs wait for another GPU of the job",
        "the GPU waits for CPU work",
        "the GPU waits for storage",
        "the GPU waits while the job sleeps",
        "neither the GPU nor the CPU is doing anything",
        "the readings do not show what the limit is",
    });
    return meanings.at(static_cast<std::size_t>(verdict));
}

std::string_view label(Use use) {
    constexpr auto labels = std::to_array<std::string_view>({"GPU worked", "copied", "waited for the CPU",
                                                             "waited for storage", "other waits", "unknown", "start-up",
                                                             "shut-down", "at a prompt", "no program on it"});
    return labels.at(static_cast<std::size_t>(use));
}

std::string_view label(Category category) {
    switch (category) {
    case Category::small_kernels:
        return "ran small kernels";
    case Category::video:
        return "coded video";
    case Category::collective:
        return "exchanged data with other GPUs";
    case Category::launches:
        return "waited for launches";
    case Category::sleep:
        return "waited while the job slept";
    case Category::other_gpu:
        return "waited for another GPU";
    case Category::inactive:
        return "did nothing";
    case Category::other_program:
        return "worked for other programs";
    case Category::hang:
        return "hung";
    case Category::requests:
        return "waited for requests";
    case Category::unexplained:
        return "idle for an unknown reason";
    case Category::unreadable:
    case Category::gap:
        return "no readings";
    default:
        return label(info_of(category).use);
    }
}

std::string headline(const Assessment& assessment) {
    std::string title = fill(wording_of(assessment).title, facts_of(assessment), assessment.vendor);
    const Finding* const cause = assessment.main_cause.get();
    if (cause == nullptr || assessment.facts.has("others_percent")) {
        return title;
    }
    const bool says_more =
        assessment.verdict > Verdict::underfilled && cause->rule != nullptr && cause->rule->is_of_kernels();
    return title + (is_healthy(assessment.verdict) ? ", but it could be faster"
                    : says_more                    ? ". It could also compute faster"
                                                   : "");
}

std::string evidence(const Assessment& assessment) {
    const Facts facts = facts_of(assessment);
    return phrase::sentences(
        {fill("[For nearly as much of the time, {rival}. ][This is about {gpu}.]", facts),
         fill(wording_of(assessment).evidence, facts, assessment.vendor),
         fill("[Over the whole time, it was busy for {overall_percent}. ]"
              "[{?brief}The work was too short to be sure. ]"
              "[{?warm_up}Nearly all of the wait is in the first half of the profile, so it may be only a warm-up. ]"
              "[Most of the wait was in step \"{step}\". ][{differing_gpus} had another verdict.]",
              facts)});
}

std::string headline(const Diagnosis& diagnosis) {
    return diagnosis.is_of_healthy_job() ? "The job looks healthy" : headline(diagnosis.assessment);
}

std::string evidence(const Diagnosis& diagnosis) {
    const Assessment& assessment = diagnosis.assessment;
    return phrase::sentences({diagnosis.is_of_healthy_job() ? headline(assessment) + "." : "", evidence(assessment)});
}

std::string pace(const Assessment& assessment) {
    const std::optional<Iteration>& each = assessment.iteration;
    return each ? formatted("Each {} took {}.", each->name.starts_with("epoch") ? "epoch" : "iteration",
                            traced_time_text(each->seconds))
                : "";
}

std::string advice(const Assessment& assessment) {
    if (assessment.main_cause) {
        return advice(*assessment.main_cause);
    }
    if (assessment.facts.has("shared")) {
        return remedy_text(Remedy::own_gpu, assessment.frameworks, assessment.under_slurm, assessment.vendor);
    }
    const std::string own = fill(wording_of(assessment).advice, facts_of(assessment), assessment.vendor);
    return own.empty() ? how_to_see_more(assessment) : own;
}

std::string how_to_see_more(const Assessment& assessment) {
    if (assessment.verdict <= Verdict::underfilled) {
        return fill("[{!traced}{!shared}{!failed}If you need more speed, "
                    "[{?nvidia}record the job with `gpuscope run --trace`]"
                    "[{!nvidia}{?pytorch}give `gpuscope report` a trace from `torch.profiler`]"
                    "[{?amd}{!pytorch}run the job under `rocprofv3 --kernel-trace --stats`]"
                    "[{?intel}{!pytorch}run the job under `unitrace --device-timing`]"
                    ", which times each GPU function (kernel).]",
                    Facts(assessment.facts).flag("pytorch", assessment.frameworks.has(Framework::pytorch)),
                    assessment.vendor);
    }
    if (assessment.verdict == Verdict::unknown || assessment.facts.has("without_gpu") ||
        info_of(assessment.category).use >= Use::startup) {
        return "";
    }
    return fill("[{?lacks_lines}To see the code, use `torch.profiler` with `with_stack=True`, or record the job with "
                "`gpuscope run`.]"
                "[{?live}To see the line of code, run `gpuscope why PID` on the process.]"
                "[{?lacks_stacks}To see the line of code, record Python with `gpuscope run`"
                "[{?nvidia}, and compiled code with `gpuscope run --trace`].]",
                assessment.facts, assessment.vendor);
}

std::string gain(const Assessment& assessment) {
    constexpr double least_gain = 0.05;
    const Ledger& ledger = assessment.ledger;
    const Use wait = ledger.largest_wait();
    Facts facts;
    facts
        .number("gain_seconds", ledger.share(wait) >= least_gain && !assessment.facts.has("no_gpu")
                                    ? assessment.gain_seconds()
                                    : Reading())
        .number("greatest_speedup", ledger.greatest_speedup())
        .set("wait", ledger.largest(wait) == Category::collective  ? "the exchanges between GPUs"
                     : ledger.largest(wait) == Category::other_gpu ? "the wait for another GPU"
                     : wait == Use::copying                        ? "the copies"
                     : wait == Use::cpu_wait                       ? "the wait for the CPU"
                     : wait == Use::storage_wait                   ? "the wait for storage"
                                                                   : "the pauses");
    return fill(
        "[Removing {wait} could save up to {gain_seconds}, and make the work {greatest_speedup} times as fast.]",
        facts);
}

std::string aside(const Diagnosis& diagnosis) {
    return fill("[Start-up took {startup_seconds} ({startup_percent} of the time)[{?on_cpu}, mostly on the CPU]"
                "[{?on_storage}, mostly waiting for storage][{?on_copies}, mostly copying][{?asleep}, mostly asleep]. "
                "It is left out of the verdict. [{?outlasts_work}Start-up took longer than the work itself. ]]"
                "[{!serves}The job waited at a prompt for {prompt_seconds}, which is left out of the verdict.]"
                "[{?serves}The server waited for requests for {prompt_seconds}. The verdict is about its bursts.]",
                diagnosis.aside);
}

} // namespace gpuscope::wording
