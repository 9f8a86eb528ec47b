#pragma once

// Merges the samples that several tasks took at about the same time into one sample.

#include "inputs/tasks/task_index.hpp"

namespace gpuscope::tasks {

class SampleMerger {
public:
    explicit SampleMerger(const TaskIndex& index);

    /// Takes in a member's next sample, whose times are its own.
    void take(std::size_t member, const Sample& sample);
    /// The merged sample for the span that ends at `time`. The hosts and the single processes are read less
    /// often than the rest: they are renewed only `with_all`. It lasts until the next call.
    const Sample& merge(Instant from, Instant time, bool with_all);

private:
    /// A member's latest readings, with the team's times and names.
    struct View {
        std::vector<GpuSample> gpus;
        std::optional<Instant> host_read_at;
        HostReadings host;
        JobSample job;
        std::map<std::shared_ptr<const ProcessIdentity>, std::shared_ptr<const ProcessIdentity>> identities;
        std::string cpus; ///< the list of those that it may use
        double host_cpus = 0;
        bool present = false; ///< in the span that is being merged
    };
    using Members = std::vector<std::size_t>;

    void find_groups();
    void adopt(std::size_t member, std::shared_ptr<const ProcessIdentity>& identity);
    void take_gpu(std::size_t member, const GpuSample& read, GpuSample& kept);
    void merge_gpu(const SharedGpu& shared, Instant time, GpuSample& gpu);
    void settle_owner(const SharedGpu& shared, const std::vector<Process>& before, Process& process);
    void merge_processes(Instant time);
    [[nodiscard]] std::optional<JobReadings> job_of(const Members& members) const;
    [[nodiscard]] std::optional<HostReadings> hosts_of(const Members& members) const;
    void merge_groups();
    void merge_memory_by_host();

    const TaskIndex& index_;
    std::vector<View> views_;
    Members everyone_;            ///< by host, like each of `groups_`
    std::vector<Members> groups_; ///< as in JobSample::groups
    Sample sample_;
    std::size_t events_seen_ = 0;
};

} // namespace gpuscope::tasks
