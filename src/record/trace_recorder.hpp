#pragma once

#include <set>

#include "platform/tail.hpp"
#include "record/call_recorder.hpp"
#include "record/plan.hpp"
#include "record/trace/decoder.hpp"
#include "record/trace/sum_merger.hpp"
#include "store/encoder.hpp"

namespace gpuscope::record {

/// The recorder's side of what was loaded into a job: takes its sums and ranges, and tells it the marked steps.
class TraceRecorder {
public:
    using Note = std::function<void(const std::string&)>;

    TraceRecorder(const Plan& plan, store::Encoder& encoder, std::shared_ptr<StackRecorder> stacks, Note note);
    TraceRecorder(const TraceRecorder&) = delete;
    TraceRecorder& operator=(const TraceRecorder&) = delete;

    [[nodiscard]] const Tail& tail() const { return tail_; }
    /// Reads some. True if there is more.
    bool read();
    /// Of the marked steps that began or ended.
    void follow_marks(const std::vector<Step>& changes);
    /// Whether a process waits to be told of them.
    [[nodiscard]] bool asked() const { return asked_; }
    /// All marks up to `time` have been followed.
    void answer(Instant time);
    /// The UUIDs of the GPUs on which the job has run a kernel.
    [[nodiscard]] const std::set<std::string>& gpus_used() const { return gpus_used_; }
    /// Gives the encoder the sums whose period has ended.
    void store(Instant time);
    void finish(Instant time, bool job_ended);

private:
    using Names = std::vector<std::string>;

    void take_sum(TraceSum sum, std::uint64_t marks, const trace::CallerShares& callers);
    void take_step(Step step, bool is_new);
    std::uint64_t number_of_open_steps();

    Instant start_;
    std::string main_writer_;
    std::string options_;
    store::Encoder& encoder_;
    Note note_;
    std::optional<CallRecorder> calls_; ///< none with --no-stacks
    Tail tail_;
    trace::Decoder decoder_;
    trace::SumMerger fine_;
    trace::SumMerger coarse_;
    Instant steps_paid_until_;
    std::int64_t garbled_ = 0;
    bool asked_ = false;
    std::set<std::string> gpus_used_;

    Descriptor edges_file_;
    std::uint64_t edges_written_ = 0;
    std::vector<trace::Edge> edges_;
    std::set<std::int64_t> open_ids_;
    std::map<std::string, int> open_names_;
    std::map<Names, std::uint64_t> numbers_;
    std::map<std::uint64_t, Names> names_;
    std::uint64_t last_number_ = 0;
};

} // namespace gpuscope::record
