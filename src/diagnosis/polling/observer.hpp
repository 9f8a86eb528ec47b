#pragma once

#include <optional>
#include <set>
#include <vector>

#include "diagnosis/polling/card.hpp"
#include "diagnosis/polling/serving.hpp"
#include "model/recording.hpp"
#include "stats/alignment.hpp"

namespace gpuscope::evidence {

/// The evidence of one sample.
struct Moment {
    Instant from; ///< It stands for the time after this.
    Instant to;
    std::vector<Signals> gpus; ///< as in Observer::cards
    std::vector<Counts> counts;
    Signals without_gpu; ///< of a job that uses none
    /// The GPU begins to work after a pause, or stops shortly before the job's end.
    bool turns = false;

    /// Threads are read less often, so these have a span of their own. Mostly there are none.
    std::vector<ThreadUse> threads;
    Instant threads_from;

    [[nodiscard]] double seconds() const { return to_seconds(to - from); }
};

/// Turns a stream of samples into evidence.
class Observer {
public:
    Observer(const RecordingInfo& info, bool from_the_start, Serving serving = {});

    /// Null if the sample brings nothing new. The result lasts until the next call.
    const Moment* observe(const Sample& sample);

    /// In the order of their coming.
    [[nodiscard]] const std::vector<Card>& cards() const { return cards_; }
    /// Of the whole job.
    [[nodiscard]] Frameworks frameworks() const { return frameworks_; }
    [[nodiscard]] bool has_job() const { return has_job_; }
    [[nodiscard]] Subject subject() const { return subject_; }

private:
    /// What the threads of a group of tasks, or of the whole job, were last seen to do.
    struct Threads {
        Reading hottest_helper;
        Reading in_driver;
        Instant sampled_at;
        double helpers = 0;
        /// The job's total is read less often than its processes on GPUs, so theirs is summed until it comes.
        double on_gpu_cpu_seconds = 0;
        double seconds = 0;
        Reading off_gpu_cores;
    };

    void find_places(const Sample& sample);
    void read_job(const Sample& sample);
    void read_job_threads(const Sample& sample);
    void read_host_side(const Sample& sample, const TaskGroup& group, Threads& threads, bool is_whole);
    [[nodiscard]] bool waits_for_a_person(const JobReadings& job, double busy);
    void read_processes(const GpuSample& gpu, std::size_t card);

    Subject subject_;
    bool has_job_;
    bool from_the_start_;
    Serving serving_;
    Instant end_;
    ReadingSpans times_;
    GpuPlaces numbers_;
    std::vector<Card> cards_;
    std::vector<CardWatcher> watchers_;
    std::vector<std::size_t> places_; ///< of the last sample's GPUs
    Frameworks frameworks_;
    Moment moment_;
    std::optional<Instant> worked_at_;

    // Between two readings of the job's threads.
    ReadingSpans thread_times_;
    std::set<ProcessKey> acting_;     ///< the processes among the threads of this moment, where there is no job
    std::vector<ProcessKey> on_gpus_; ///< the job's processes there, sorted, without their starts
    double busy_seconds_ = 0;
    double seconds_ = 0;
    std::optional<Instant> totals_read_at_;
    bool at_prompt_ = false;
    bool left_prompt_ = false; ///< The job has been seen not to be at a prompt.
    double quiet_seconds_ = 0;
    TaskGroup whole_;
    std::vector<Threads> threads_; ///< of each group, and then of the whole job
};

} // namespace gpuscope::evidence
