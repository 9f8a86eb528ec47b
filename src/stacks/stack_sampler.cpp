#include "stacks/stack_sampler.hpp"

#include <atomic>
#include <mutex>

#include <sys/eventfd.h>

#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "platform/poll_set.hpp"
#include "stacks/schedule.hpp"

namespace gpuscope::stacks {

struct StackSampler::Shared {
    Shared(Access access, EndWatch end_watch, TakeSample take)
        : ends(std::move(end_watch)),
          schedule(std::move(access), ends, std::move(take), std::bind_front(&Shared::keep_note, this),
                   std::bind_front(&Shared::keep_variables, this)) {}

    void keep_note(const std::string& text) {
        const std::scoped_lock lock(mutex);
        notes.push_back(text);
    }

    void keep_variables(int pid, Variables found) {
        const std::scoped_lock lock(mutex);
        variables[pid] = std::move(found);
    }

    // With glibc 2.28, a condition variable would wait by the wall clock, which can be set back.
    void serve() {
        ask_for_short_turns(); // A small script frees its exception within a millisecond.
        while (!stopped) {
            PollSet poll;
            const Duration pause = schedule.advance();
            poll.watch(bell.get());
            ends.watch(poll);
            poll.wake_by(now() + pause);
            poll.wait();
            if (ends.bell.has_rung(poll)) {
                schedule.seek_errors();
            }
            ends.advance(poll);
            if (eventfd_t rings = 0; poll.ready(bell.get()) && eventfd_read(bell.get(), &rings) == 0) {
                std::unique_lock lock(mutex);
                auto [pids, on_gpus] = job;
                lock.unlock();
                schedule.follow(pids, std::move(on_gpus));
            }
        }
        ends.finish(root_status);
        eventfd_write(done.get(), 1);
    }

    EndWatch ends;
    Schedule schedule;
    Descriptor done{eventfd(0, EFD_CLOEXEC)};
    std::optional<int> root_status; ///< It is set before `stopped`.
    Descriptor bell{eventfd(0, EFD_CLOEXEC)};
    std::atomic<bool> stopped = false;
    std::mutex mutex;
    std::pair<std::vector<int>, std::set<int>> job;
    std::vector<std::string> notes;
    std::map<int, Variables> variables;
};

StackSampler::StackSampler(Access access, EndWatch ends, TakeSample take)
    : shared_(std::make_shared<Shared>(std::move(access), std::move(ends), std::move(take))) {
    std::ignore = try_detached([shared = shared_] { shared->serve(); }); // The job may have used up the user's threads.
}

StackSampler::~StackSampler() {
    shared_->stopped = true;
    eventfd_write(shared_->bell.get(), 1);
}

void StackSampler::finish(std::optional<int> root_status) {
    // The job's exit waits for this. Only a thread that is stuck, or could not be started, takes so long.
    constexpr Duration patience = 1s;
    shared_->root_status = root_status;
    shared_->stopped = true;
    eventfd_write(shared_->bell.get(), 1);
    PollSet poll;
    poll.watch(shared_->done.get());
    poll.wake_by(now() + patience);
    poll.wait();
}

void StackSampler::follow(std::vector<int> pids, std::set<int> on_gpus) {
    const std::scoped_lock lock(shared_->mutex);
    if (pids != shared_->job.first || on_gpus != shared_->job.second) {
        shared_->job = {std::move(pids), std::move(on_gpus)};
        eventfd_write(shared_->bell.get(), 1);
    }
}

std::vector<std::string> StackSampler::take_notes() {
    const std::scoped_lock lock(shared_->mutex);
    return std::exchange(shared_->notes, {});
}

std::map<int, Variables> StackSampler::take_variables() {
    const std::scoped_lock lock(shared_->mutex);
    return std::exchange(shared_->variables, {});
}

} // namespace gpuscope::stacks
