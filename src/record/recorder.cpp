#include "record/recorder.hpp"

#include <algorithm>

#include <sys/resource.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/provenance.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "record/files.hpp"
#include "record/neighbours.hpp"

namespace gpuscope::record {
namespace {

/// A kill loses what has gathered since the last commit, and what has not been read yet.
constexpr Duration flush_period = 900ms;
constexpr std::size_t flush_bytes = std::size_t{2} << 20U;
/// The energy counter takes 4 ms a GPU. Between its readings, power shares it out among the steps.
constexpr Duration least_energy_period = 2s;
/// A job's exit waits no longer than this for the driver's last word.
constexpr Duration last_sample_timeout = 1s;

RecordingInfo describe(const Plan& plan) {
    RecordingInfo info{.subject = plan.subject,
                       .command = plan.command,
                       .marks_path = plan.marks_path,
                       .injected = std::string(trim(plan.injection.options)),
                       .start = plan.start,
                       .end = plan.start.instant,
                       .interval = plan.sampler.interval};
    read_provenance(plan.sampler.root, plan.root.pid, plan.root.reaper_pid != 0, info);
    return info;
}

std::optional<JobTree> tree_for(const Plan& plan, const MapReaders& maps) {
    if (plan.subject == Subject::machine) {
        return std::nullopt;
    }
    JobRoot root = plan.root;
    root.start = plan.start.instant;
    root.excluded.push_back(getpid());
    const Assignment own = own_assignment();
    root.neighbours = own.is_one_of_several() ? own.neighbours : 1;
    return JobTree(plan.sampler.root, std::move(root), maps);
}

} // namespace

Recorder::Recorder(Plan plan, Say say, Descriptor ancestor)
    : plan_(std::move(plan)), say_(std::move(say)), info_(describe(plan_)), tree_(tree_for(plan_, maps_)),
      sampler_(plan_.sampler, {.continuous = true, .recording = true, .follows_job = tree_.has_value(), .xids = true},
               maps_),
      steps_(plan_.marks_path, plan_.start.instant, plan_.root.pid, tree_ ? &*tree_ : nullptr), output_(plan_, say_),
      flushed_at_(plan_.start.instant - flush_period) {
    sampler_.want_properties();
    if (tree_) {
        attribution_.emplace(plan_.sampler.root, info_.environment);
    }
    if (tree_ && !plan_.no_stacks) {
        samplers_.emplace(plan_, std::move(ancestor), *tree_, stacks_);
    }
    if (!plan_.injection.options.empty()) {
        trace_.emplace(plan_, output_.encoder(), stacks_, [this](const std::string& text) { note(text); });
    }
    if (tree_ && plan_.tells_of_hangs) {
        hangs_.emplace(plan_, say_);
    }
    if (plan_.rotation.period > 0s) {
        rotate_at_ = plan_.start.instant + plan_.rotation.period;
    }
    for (const std::string& text : plan_.notes) {
        note(text);
    }
    if (plan_.marks_path.empty()) {
        note("Steps cannot be marked, because gpuscope cannot write to TMPDIR, /tmp or /dev/shm. Set TMPDIR to a "
             "writable folder.");
    }
}

Result<std::unique_ptr<Recorder>> Recorder::start(Plan plan, Say say, Descriptor ancestor) {
    auto recorder = std::make_unique<Recorder>(std::move(plan), std::move(say), std::move(ancestor));
    recorder->sampler_.advance(PollSet()); // The driver starts while the file is made.
    run_detached([] {                      // A /tmp may have a million names.
        std::ranges::for_each(marks::folders(false), marks::sweep);
    });
    return recorder->output_.open(recorder->info_).map([&] { return std::move(recorder); });
}

void Recorder::note(const std::string& text) {
    constexpr std::size_t most_notes = 50;
    if (std::ranges::count(info_.notes, text) == 0 && info_.notes.size() < most_notes) {
        info_.notes.push_back(text);
        say_({News::Kind::warning, text});
    }
}

bool Recorder::driver_answered() const {
    const Sample& sample = sampler_.sample();
    return sample.failure || (!sample.gpus.empty() && std::ranges::none_of(sample.gpus, is_opening));
}

void Recorder::watch(PollSet& poll) const {
    sampler_.watch(poll);
    if (!output_.full()) {
        steps_.reader().watch(poll);
        if (trace_) {
            trace_->tail().watch(poll);
        }
    }
    if (samplers_) {
        samplers_->watch(poll);
    }
    if (hangs_) {
        hangs_->watch(poll);
    }
    poll.wake_by(flush_at_);
}

void Recorder::advance(const PollSet& poll) {
    const bool full = output_.full();
    bool gathered = false;
    if (!full && steps_.reader().due(poll)) {
        steps_.read();
        gathered = true;
    }
    if (!full && trace_ && trace_->tail().due(poll)) {
        read_trace();
        gathered = true;
    }
    if (samplers_) {
        samplers_->advance(poll);
    }
    if (hangs_) {
        hangs_->advance(poll);
    }
    if (const Instant marked = steps_.marked_at(); marked - energy_asked_at_ >= least_energy_period) {
        sampler_.want_energy(energy_asked_at_ = marked);
    }
    const bool sampled = sampler_.advance(poll);
    if (sampled && full) {
        ++dropped_samples_;
    } else if (sampled) {
        take_sample(sampler_.sample().time, false);
    }
    const Instant time = now();
    if (gathered || sampled) {
        add_steps(steps_.take_changes());
        // With a timer a little later than the period, it is mostly a sample that brings the commit.
        flush_at_ = std::min(flush_at_, std::max(time, flushed_at_ + flush_period + 300ms));
    }
    if (sampled && time >= rotate_at_) {
        rotate_at_ += plan_.rotation.period * (1 + ((time - rotate_at_) / plan_.rotation.period));
        start_next_file(time);
    } else if (sampled && output_.is_cut()) {
        const std::string lost = formatted("Another program emptied {}, so what was recorded before {} is lost.",
                                           output_.path(), utc_text(info_.start.to_unix(time)));
        start_next_file(time);
        note(lost);
    } else if (full) {
        flush_at_ = never;
    } else if (time >= flush_at_ || (sampled && time - flushed_at_ >= flush_period) ||
               output_.encoder().bytes() > flush_bytes) {
        flush(time);
    }
}

void Recorder::add_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
        output_.encoder().add(step);
    }
    if (trace_) {
        trace_->follow_marks(steps);
    }
}

void Recorder::read_trace() {
    trace_->read();
    if (trace_->asked()) {
        const Instant time = now();
        for (const off_t size = steps_.reader().size(); steps_.reader().offset() < size && steps_.read();) {
        }
        add_steps(steps_.take_changes());
        trace_->answer(time);
    }
}

void Recorder::apply_gpu_option(Sample& sample) {
    if (!gpu_option_applied_ && !sample.gpus.empty() && std::ranges::none_of(sample.gpus, is_opening)) {
        gpu_option_applied_ = true;
        const auto named = selected_devices({.gpus = plan_.gpus}, sample);
        if (!named) {
            note(named.error().message() + " --gpu is ignored.");
        } else if (attribution_) {
            attribution_->override_gpus(*named);
        } else {
            only_gpus_ = *named;
        }
    }
    if (!attribution_ && (!gpu_option_applied_ || only_gpus_)) {
        const auto left_out = [&](int index) { return !only_gpus_ || !only_gpus_->includes({index}); };
        std::erase_if(sample.gpus, [&](const GpuSample& gpu) { return left_out(gpu.device.index); });
        std::erase_if(sample.events, [&](const Event& event) { return left_out(event.gpu_index); });
    }
}

/// Integrated graphics beside another GPU is recorded only once it has been asked for, or has had a part in the work.
void Recorder::leave_out_bystanders(Sample& sample) {
    for (const GpuSample& gpu : sample.gpus) {
        if (recorded_gpus_.contains(gpu.device.index)) {
            continue;
        }
        // In a job's recording, another program's work on it does not count.
        const GpuSample ours{.device = gpu.device, .processes = tree_ ? std::vector<Process>() : gpu.processes};
        const bool is_known = gpu.device.vendor == Vendor::nvidia || !gpu.device.name.empty();
        if (is_known && (only_gpus_ || gpu.used_by_job || !is_bystander(ours, sample))) {
            recorded_gpus_.insert(gpu.device.index);
        }
    }
    std::erase_if(sample.gpus, [&](const GpuSample& gpu) { return !recorded_gpus_.contains(gpu.device.index); });
}

void Recorder::take_sample(Instant time, bool last) {
    Sample sample = sampler_.sample();
    sample.time = time;
    info_.driver = sample.driver.version.empty() ? info_.driver : sample.driver;
    if (sample.failure && sample.failure->message() != info_.driver_failure) {
        info_.driver_failure = sample.failure->message();
        const bool were_read = std::ranges::any_of(
            sample.gpus, [&](const GpuSample& gpu) { return gpu.read_at && !is_bystander(gpu, sample); });
        note((were_read ? formatted("The GPUs' readings have a gap that begins at {:.1f} s. ", info_.seconds_at(time))
                        : "GPUs are not being recorded. ") +
             info_.driver_failure);
    }
    if (!last && steps_.restore_file()) {
        note("The file that the job writes its marks to was removed. Any steps that were marked while it was gone are "
             "missing.");
    }
    if (!plan_.gpus.empty()) {
        apply_gpu_option(sample);
    }
    if (tree_) {
        tree_->read(time, last);
        if (tree_->sample().read_at > plan_.start.instant) { // Before that, it only has the counts to start from.
            sample.job = tree_->sample();
            if (plan_.no_prompt) {
                sample.job.readings["prompt_percent"] = 0;
            }
        }
        for (const GpuSample& gpu : sample.gpus) {
            if (trace_ && trace_->gpus_used().contains(gpu.device.uuid)) {
                attribution_->note_use(gpu.device.index);
            }
        }
        attribution_->apply(sample, *tree_);
        steps_.framework_memory.apply(sample);
        sampler_.read_rarely(left_to_others(sample));
        steps_.follow_processes(time);
        if (samplers_) {
            std::ranges::for_each(samplers_->follow(sample, info_.environment), std::bind_front(&Recorder::note, this));
        }
        if (attribution_->needs_cuda(sample)) {
            sampler_.want_cuda();
        }
    }
    leave_out_bystanders(sample);
    for (const GpuSample& gpu : sample.gpus) {
        const bool never_answered = !gpu.read_at && (gpu.status == GpuStatus::stale || gpu.status == GpuStatus::lost);
        const bool anothers = !gpu.given_to_job && std::ranges::any_of(sample.gpus, &GpuSample::given_to_job);
        if (never_answered && !anothers && !sample.failure) {
            note(formatted("GPU {} is not being recorded, because the driver is not answering queries about it. "
                           "`gpuscope doctor` may say why.",
                           gpu.device.index));
        }
    }
    if (hangs_) {
        hangs_->take(sample, output_.path());
    }
    forget_outsiders(info_, sample);
    output_.encoder().add(sample);
}

RecorderHealth Recorder::health_so_far() const {
    rusage reaped{};
    getrusage(RUSAGE_CHILDREN, &reaped);
    Duration cpu = cpu_time(0) + sampler_.helper_cpu_time();
    for (const timeval& part : {reaped.ru_utime, reaped.ru_stime}) {
        cpu += std::chrono::seconds(part.tv_sec) + Duration(part.tv_usec);
    }
    RecorderHealth health{.ticks = sampler_.ticks(),
                          .late_ticks = sampler_.late_ticks(),
                          .dropped_samples = dropped_samples_,
                          .ignored_marks = steps_.ignored(),
                          .cpu_seconds = to_seconds(cpu)};
    for (const GpuSample& gpu : sampler_.sample().gpus) {
        health.dropped_readings += static_cast<std::int64_t>(gpu.dropped_readings);
    }
    return health;
}

void Recorder::flush(Instant time) {
    if (steps_.reader().ran_out_of_room()) {
        note(formatted(
            "Steps may be missing: the disk that holds {} was full. Set TMPDIR to a folder that has free space.",
            plan_.marks_path.substr(0, plan_.marks_path.rfind('/'))));
    }
    if (trace_) {
        trace_->store(time);
    }
    stacks_->store(output_.encoder().stacks());
    info_.end = time;
    info_.health = health_so_far();
    info_.health.add(before_this_file_, -1);
    output_.flush(info_);
    flushed_at_ = time;
    flush_at_ = never;
}

void Recorder::start_next_file(Instant time) {
    add_steps(steps_.cut(time));
    info_.complete = true;
    flush(time);
    info_.complete = false;
    RecordingInfo next = info_;
    next.start = {time, info_.start.to_unix(time)};
    next.machine.erase("uptime_seconds");
    next.health = {};
    if (const auto opened = output_.open(next); !opened) {
        note(opened.error().message() + " The recording continues in the previous file.");
        return;
    }
    before_this_file_.add(info_.health);
    info_ = std::move(next);
    sampler_.want_energy(time);
}

void Recorder::take_last_sample(Instant end) {
    const auto is_behind = [&](const GpuSample& gpu) { return gpu.status == GpuStatus::ok && gpu.read_at < end; };
    const Instant limit = now() + last_sample_timeout;
    sampler_.read_rarely({});
    sampler_.want_energy(end);
    sampler_.next_tick_after(0s);
    // An answer to an earlier request may come first, without the energy counter.
    for (int fresh_rounds = sampler_.waiting() ? 2 : 1; fresh_rounds > 0 && now() < limit;) {
        PollSet poll;
        sampler_.watch(poll);
        poll.wake_by(limit);
        poll.wait();
        if (sampler_.advance(poll)) {
            const Sample& sample = sampler_.sample();
            const bool answered =
                (sample.failure || !sample.gpus.empty()) && std::ranges::none_of(sample.gpus, is_behind);
            fresh_rounds -= answered ? 1 : 0;
            sampler_.next_tick_after(answered ? 0s : 20ms);
        }
    }
    if (sampler_.sample().gpus.empty() && !sampler_.sample().failure) {
        note("No GPU was recorded: the GPU driver had not answered by the end of the recording. `gpuscope doctor` "
             "may say why.");
    }
    take_sample(end, true);
}

Result<std::string> Recorder::finish(const std::optional<Ending>& ending) {
    // A tick may have come between the end and the news of it. Open steps must still reach to the last sample.
    const Instant end = std::max(ending ? ending->time : now(), output_.encoder().earliest_sample_time());
    hangs_.reset();
    if (ending) {
        if (trace_) {
            trace_->read(); // A short job tells only at its exit which GPUs it used.
        }
        steps_.read(end); // The frameworks' last figures belong in the last sample.
        take_last_sample(end);
    }
    if (samplers_) {
        samplers_->finish(ending.value_or(Ending()));
        samplers_.reset();
    }
    // Orphans may go on marking, so only what is there now is read.
    for (const off_t size = steps_.reader().size(); steps_.read(end) && steps_.reader().offset() < size;) {
        add_steps(steps_.take_changes());
        flush(end);
        say_({News::Kind::working});
        output_.wait_for_room();
    }
    if (trace_) {
        trace_->finish(end, ending.has_value());
    }
    if (ending) {
        steps_.finish(end);
        info_.complete = true;
        info_.exit_code = ending->exit_code;
        info_.signal = ending->signal;
    }
    add_steps(steps_.take_changes());
    info_.marks_path.clear();
    flush(end);
    return output_.close().map([&] { return output_.path(); });
}

} // namespace gpuscope::record
