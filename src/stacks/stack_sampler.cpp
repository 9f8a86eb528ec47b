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
    Shared(Access access, TakeSample take)
        : schedule(
              std::move(access), std::move(take),
              [this](const std::string& text) {
                  const std::scoped_lock lock(mutex);
                  notes.push_back(text);
              },
              [this](int pid, Variables found) {
                  const std::scoped_lock lock(mutex);
                  variables[pid] = std::move(found);
              }) {}

    // With glibc 2.28, a condition variable would wait by the wall clock, which can be set back.
    void serve() {
        while (!stopped) {
            PollSet poll;
            const Duration pause = schedule.advance();
            poll.watch(bell.get());
            poll.wake_by(now() + pause);
            poll.wait();
            if (eventfd_t rings = 0; poll.ready(bell.get()) && eventfd_read(bell.get(), &rings) == 0) {
                std::unique_lock lock(mutex);
                auto [pids, on_gpus] = job;
                lock.unlock();
                schedule.follow(pids, std::move(on_gpus));
            }
        }
    }

    Schedule schedule;
    Descriptor bell{eventfd(0, EFD_CLOEXEC)};
    std::atomic<bool> stopped = false;
    std::mutex mutex;
    std::pair<std::vector<int>, std::set<int>> job;
    std::vector<std::string> notes;
    std::map<int, Variables> variables;
};

StackSampler::StackSampler(Access access, TakeSample take)
    : shared_(std::make_shared<Shared>(std::move(access), std::move(take))) {
    std::ignore = try_detached([shared = shared_] { shared->serve(); }); // The job may have used up the user's threads.
}

StackSampler::~StackSampler() {
    shared_->stopped = true;
    eventfd_write(shared_->bell.get(), 1);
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
