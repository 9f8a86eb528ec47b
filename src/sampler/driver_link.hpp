#pragma once

#include <optional>
#include <vector>

#include "gpu/backend.hpp"
#include "model/host_facts.hpp"
#include "model/sample.hpp"
#include "platform/helper.hpp"
#include "platform/poll_set.hpp"
#include "sampler/gpu_list.hpp"
#include "sampler/options.hpp"
#include "sampler/schedule.hpp"

namespace gpuscope {

/// Keeps a back end's helper process running, asks it for readings, and is the watchdog on its answers.
/// No call here ever waits for the driver.
class DriverLink {
public:
    DriverLink(const gpu::Backend& backend, SamplerOptions options, std::shared_ptr<int> next_index);

    /// Asks every GPU that is awake and has answered its last request.
    void ask(Instant tick, const Demand& demand);
    void want_properties();

    void watch(PollSet& poll) const;
    /// Takes in an answer if there is one, and marks what is overdue. True if anything changed.
    bool advance(const PollSet& poll, Instant time, Reading host_memory_bytes);
    /// Whether an answer is expected that is not overdue yet.
    [[nodiscard]] bool waiting() const { return next_deadline() != never; }

    [[nodiscard]] Duration helper_cpu_time() const;
    /// Adds its GPUs and its new events to `sample`, with its driver's version and, if it is the first, its failure.
    void add_to(Sample& sample);

    /// Whether it knows how many GPUs it has, or has failed to find out.
    [[nodiscard]] bool has_counted() const { return failure_ || !gpus_.all().empty(); }
    [[nodiscard]] bool has_failed_from_the_start() const { return failure_ && gpus_.all().empty() && !helper_; }
    [[nodiscard]] bool has_gpus_of(Vendor vendor) const { return backend_.vendor == vendor && !gpus_.all().empty(); }
    /// If it has failed, this keeps indices free for the GPUs that it may find later.
    void reserve_indices() { gpus_.reserve(failure_ ? pci_gpus_.size() : 0); }

private:
    [[nodiscard]] bool sleeps(const std::string& pci_address) const;
    [[nodiscard]] bool needs_restart(Instant time) const;
    [[nodiscard]] Instant deadline_of(const TrackedGpu& tracked) const;
    [[nodiscard]] Instant next_deadline() const;
    void start_helper(Instant time);
    void lose_helper(Instant time, Failure failure);
    void send_requests(Instant time);
    void receive(Instant time, Reading host_memory_bytes);
    void accept_hello(gpu::Hello hello, Instant time);

    const gpu::Backend& backend_;
    SamplerOptions options_;
    std::vector<PciGpu> pci_gpus_;
    std::optional<Helper> helper_;
    bool has_hello_ = false;
    Instant progress_at_; ///< when the helper last got further with starting up
    BackOff restarts_;
    GpuList gpus_;
    DriverInfo driver_;
    std::optional<Failure> failure_;
    bool start_overdue_ = false;
    Instant tick_;
    Demand demand_;
    bool properties_wanted_ = false;
};

} // namespace gpuscope
