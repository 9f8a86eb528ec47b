#pragma once

#include <map>

#include "model/step.hpp"
#include "record/trace/stack_decoder.hpp"
#include "record/trace/wire.hpp"

namespace gpuscope::trace {

/// Turns the lines of wire.hpp into the model. It trusts none of them. No I/O.
class Decoder {
public:
    struct Sink {
        /// A sum of one second, whose `steps` are only its NVTX ranges, the number of its marks, and its callers.
        std::function<void(TraceSum, std::uint64_t, CallerShares)> sum;
        /// When it begins or ends; `is_new` the first time. Its writer is a process.
        std::function<void(Step, bool is_new)> step;
        std::function<void(const std::string&)> note;
        std::function<void()> ask;
        /// A file that frames will be in. May be empty.
        std::function<void(const stacks::native::ObjectId&)> object;
    };

    /// Above those of marked steps.
    static constexpr std::int64_t first_step_id = std::int64_t{1} << 40U;

    explicit Decoder(Sink sink) : sink_(std::move(sink)) {}

    /// False if the line is malformed.
    bool take(std::string_view line);
    /// Ends the steps of processes that did not send `bye`. Their last sums are missing, and count as dropped.
    void finish(Instant time);
    [[nodiscard]] bool received_any() const { return heard_any_; }
    /// The name of the process whose lines these are.
    [[nodiscard]] std::string process_name() const {
        return speaker_ == processes_.end() ? "" : speaker_->second.lane.process_name;
    }

private:
    struct Text {
        std::string plain;
        std::string demangled; ///< as a kernel's name, once that was needed
        std::string masked;    ///< as a range's name, once that was needed

        const std::string& as_range();
    };
    struct Process {
        TraceLane lane;
        Instant heard_at;
        bool traced = false; ///< and has not sent its last round
        std::map<std::int64_t, Text> texts;
        std::map<std::int64_t, TraceLane> gpus;
        std::map<std::int64_t, std::vector<std::int64_t>> range_sets;
        std::map<std::int64_t, Step> open_steps;
        StackDecoder stacks;
    };
    using Processes = std::map<std::string, Process, std::less<>>;

    bool take_process(std::string_view rest);
    bool take_definition(Process& process, std::string_view word, std::string_view rest);
    bool take_sum(Process& process, std::string_view rest);
    bool take_step(Process& process, std::string_view rest);
    void forget(Processes::iterator process, Instant end);

    Sink sink_;
    Processes processes_;
    Processes::iterator speaker_ = processes_.end();
    std::int64_t last_step_id_ = first_step_id;
    bool heard_any_ = false;
};

} // namespace gpuscope::trace
