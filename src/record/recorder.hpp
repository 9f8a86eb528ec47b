#pragma once

#include <memory>

#include "record/attribution.hpp"
#include "record/hang_watch.hpp"
#include "record/output.hpp"
#include "record/stack_samplers.hpp"
#include "record/step_recorder.hpp"
#include "record/trace_recorder.hpp"
#include "sampler/sampler.hpp"

namespace gpuscope::record {

/// Records what a plan asks for. It is one part of its user's event loop, like the Sampler.
class Recorder {
public:
    /// Fails if the file cannot be made. `ancestor` is as in stacks::Access.
    static Result<std::unique_ptr<Recorder>> start(Plan plan, Say say, Descriptor ancestor = {});
    Recorder(Plan plan, Say say, Descriptor ancestor);

    void watch(PollSet& poll) const;
    void advance(const PollSet& poll);
    /// Whether the process that it follows has ended, and all its descendants.
    [[nodiscard]] bool subject_ended() const { return tree_ && tree_->pids().empty(); }
    /// Whether the driver has shown its GPUs, or failed to.
    [[nodiscard]] bool driver_answered() const;
    [[nodiscard]] const std::string& path() const { return output_.path(); }
    /// Warns the user, and stores the text in the recording.
    void note(const std::string& text);
    /// Takes the last readings and closes the file, whose name it gives. Without an ending the file stays incomplete.
    Result<std::string> finish(const std::optional<Ending>& ending);

private:
    void take_sample(Instant time, bool last);
    void add_steps(const std::vector<Step>& steps);
    void read_trace();
    void apply_gpu_option(Sample& sample);
    void leave_out_bystanders(Sample& sample);
    void take_last_sample(Instant end);
    void flush(Instant time);
    void start_next_file(Instant time);
    [[nodiscard]] RecorderHealth health_so_far() const;

    Plan plan_;
    Say say_;
    RecordingInfo info_;
    MapReaders maps_;
    std::optional<JobTree> tree_;
    std::optional<Attribution> attribution_;
    Sampler sampler_;
    StepRecorder steps_;
    Output output_;
    std::shared_ptr<StackRecorder> stacks_ = std::make_shared<StackRecorder>(plan_.sampler.root);
    std::optional<StackSamplers> samplers_;
    std::optional<TraceRecorder> trace_;
    std::optional<HangWatch> hangs_;

    Instant flush_at_ = never;
    Instant flushed_at_;
    Instant rotate_at_ = never;
    Instant energy_asked_at_;
    bool gpu_option_applied_ = false;
    std::optional<VisibleDevices> only_gpus_;
    std::set<int> recorded_gpus_;
    std::int64_t dropped_samples_ = 0;
    RecorderHealth before_this_file_;
};

} // namespace gpuscope::record
