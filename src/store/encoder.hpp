#pragma once

#include <map>
#include <set>

#include "model/recording.hpp"
#include "store/batch.hpp"
#include "store/facts.hpp"
#include "store/gpu_state.hpp"
#include "store/stack_encoder.hpp"
#include "store/trace.hpp"

namespace gpuscope::store {

/// Turns one recording's samples into rows, leaving out what an earlier row has said. No I/O.
class Encoder {
public:
    explicit Encoder(Instant start) : start_(start), stacks_(start) {}

    /// Only the parts that were read since the last sample are stored.
    void add(const Sample& sample);
    /// One that is added again replaces itself.
    void add(const Step& step);
    void add(const TraceSum& sum) { trace_.add(sum, start_, batch_); }
    StackEncoder& stacks() { return stacks_; }
    /// Each sample takes a millisecond of its own, so one that is earlier than this is stored as of this time.
    [[nodiscard]] Instant earliest_sample_time() const { return start_ + ((time_ms_ + 1) * 1ms); }
    [[nodiscard]] std::size_t bytes() const { return batch_.bytes() + stacks_.bytes(); }
    /// Of the GPUs that the job has used, or of all if it has used none.
    [[nodiscard]] std::set<Vendor> job_vendors() const;
    /// All that was added since the last call, and the facts that have changed.
    Batch take(RecordingInfo info);
    /// After `take`: goes on for a new file, which knows nothing yet. Readings that are stored stay so.
    void restart(Instant start);

private:
    struct Gpu {
        /// Its device, `given_to_job`, `used_by_job` and properties, as in the table `gpus`.
        std::optional<std::tuple<Device, bool, bool, std::shared_ptr<const Properties>>> description;
        GpuState state;
        std::optional<Instant> read_at;
        Reading energy_counter;
    };
    struct Known {
        std::int64_t id = 0;
        std::int64_t seen_ms = 0;
        std::string name;
        std::shared_ptr<const ProcessIdentity> identity;
        Frameworks frameworks;
        std::optional<int> rank;
        bool has_context = false;
        bool is_task = false; ///< It was seen as a process of the job, and not only on a GPU.
    };

    void add_gpu(const GpuSample& gpu);
    void describe_gpu(const GpuSample& gpu, Gpu& known);
    void add_tasks(const std::vector<JobProcess>& processes);
    void add_events(const std::vector<Event>& events);
    /// Gives the place of its first metric.
    std::size_t append(Packed table, std::int64_t slot, std::initializer_list<double> fixed,
                       std::span<const Reading> readings);
    double process_id(int pid, const std::shared_ptr<const ProcessIdentity>& identity, bool is_task = false);
    double thread_id(double process, const BusyThread& thread);
    [[nodiscard]] double seconds(Instant time) const { return to_seconds(time - start_); }

    Instant start_;
    std::int64_t time_ms_ = -1;
    std::int64_t slot_ = 0;
    Batch batch_;
    Facts facts_;
    TraceEncoder trace_;
    StackEncoder stacks_;
    std::map<int, Gpu> gpus_;
    std::map<ProcessKey, Known> processes_;
    std::map<std::pair<double, int>, Known> threads_;
    std::int64_t last_id_ = 0;
    std::optional<Instant> host_read_at_;
    std::optional<Instant> job_read_at_;
    std::optional<Instant> tasks_read_at_;
    std::vector<Event> events_;
};

} // namespace gpuscope::store
