#include "injected/agent.hpp"

#include <memory>

#include <pthread.h>

#include "injected/link.hpp"
#include "injected/python_memory.hpp"
#include "injected/tracer.hpp"

namespace gpuscope::injected {
namespace {

constexpr Nanos round_period = 250 * millisecond;
constexpr Nanos exit_timeout = 3 * second;

bool asked_for(const char* option) {
    return variable(trace::options_variable).find(option) != std::string::npos;
}

bool asked_to_trace() {
    return asked_for(trace::trace_option);
}

/// All that we are in one process. It is never destroyed: the job's threads may call it to the very end.
class Agent {
public:
    void start_thread() {
        if (!started_ && !started_.exchange(true) && !run_on_new_thread([this] { run(); })) {
            finished_.set();
        }
    }

    /// Within the job's cuInit.
    void enter_cuda() {
        const bool traces = asked_to_trace() && !finished_.is_set();
        const bool blocks = asked_for(trace::blocking_option);
        if (traces) {
            report_python_memory();
        }
        std::string problem;
        cupti_ = traces || blocks ? Cupti::find(problem) : std::nullopt;
        if (!cupti_) {
            if (traces || blocks) {
                outbox_.note((traces ? "A process is not traced: " : "--blocking-sync has no effect: ") + problem);
            }
            return;
        }
        const CUptiResult blocking = blocks ? make_waits_block(*cupti_) : CUPTI_ERROR_NOT_INITIALIZED;
        if (blocks && blocking != CUPTI_SUCCESS) {
            outbox_.note(
                "--blocking-sync has no effect: " +
                (blocking == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                     ? "another profiler in the job is using CUPTI, and only one tool can use it at a time. Run the "
                       "job without that profiler."
                     : "CUPTI reports " + cupti_->text(blocking) + ". Check that its version matches the driver."));
        }
        if (traces) {
            tracer_ = new Tracer(*cupti_, blocking == CUPTI_SUCCESS, !asked_for(trace::no_stacks_option), sums_,
                                 outbox_, exiting_);
        }
        exiting_.nudge();
    }

    /// Waits for the last round.
    void leave() {
        if (started_ && !exiting_.is_set()) {
            exiting_.set();
            finished_.wait(exit_timeout);
        }
    }

    /// The same, in a process that goes on.
    void end_early() {
        ending_ = true;
        exiting_.nudge();
        if (started_) {
            last_round_sent_.wait(exit_timeout);
        }
    }

    Ranges* ranges() { return finished_.is_set() ? nullptr : &ranges_; }

private:
    void round(Tracer* tracer, bool last) {
        if (tracer != nullptr) {
            tracer->collect(last);
        }
        const Nanos time = now();
        ranges_.report(sums_, last);
        if (tracer != nullptr) {
            link_.fetch_marks(sums_.marks, exiting_);
            tracer->account(time);
        }
        sums_.send(outbox_);
        link_.send(outbox_.take() + (last ? "bye\n" : ""));
    }

    void run() {
        CallSampler::ignore_this_thread();
        Tracer* tracer = nullptr;
        const bool has_news = asked_for(trace::nvtx_option) || asked_to_trace(); // Otherwise there is a note at most.
        try {
            for (bool last = false; !last && !link_.dead();) {
                // Migration must be asked for before the first context is made, so a new tracer cuts the wait short.
                exiting_.wait(has_news ? round_period : 0, [&] { return tracer != tracer_ || ending_; });
                if (tracer != tracer_) {
                    (tracer = tracer_)->find_gpus();
                }
                last = exiting_.is_set() || ending_ || !has_news;
                round(tracer, last);
            }
            last_round_sent_.set();
            if (tracer != nullptr && !exiting_.is_set()) {
                tracer->stop();
            }
        } catch (const std::exception&) {
            link_.send("note\tTracing has stopped in a process that ran out of memory.\n");
        }
        finished_.set();
    }

    Outbox outbox_;
    Link link_;
    Sums sums_;
    Ranges ranges_{outbox_};
    std::optional<Cupti> cupti_;
    std::atomic<Tracer*> tracer_ = nullptr;
    std::atomic<bool> started_ = false;
    std::atomic<bool> ending_ = false;
    Latch exiting_;
    Latch last_round_sent_;
    Latch finished_;
};

std::atomic<Agent*> present = nullptr;

void leave() {
    if (Agent* const agent = present) {
        agent->leave();
    }
}

Agent& agent() {
    Agent* known = present;
    if (known == nullptr) {
        auto made = std::make_unique<Agent>();
        if (present.compare_exchange_strong(known, made.get())) {
            known = made.release();
            // A forked child has neither the thread nor a use for the parent's state, whose locks may be held.
            pthread_atfork(nullptr, nullptr, [] { present = nullptr; });
            std::atexit(leave);
        }
    }
    return *known;
}

} // namespace

Ranges* ranges() {
    Agent& ours = agent();
    ours.start_thread();
    return ours.ranges();
}

} // namespace gpuscope::injected

/// The Python package calls this when its recording ends before the process does.
extern "C" [[gnu::visibility("default")]] void gpuscope_end_trace() {
    if (auto* const agent = gpuscope::injected::present.load()) {
        agent->end_early();
    }
}

/// The CUDA driver calls this within cuInit, since CUDA_INJECTION64_PATH names this library.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
    using namespace gpuscope::injected;
    try {
        agent().enter_cuda();
        agent().start_thread();
        std::atexit(leave); // Again, so that it comes before CUPTI's own.
    } catch (const std::exception&) {
        return 1; // Out of memory. The job goes on untraced.
    }
    return 1;
}
