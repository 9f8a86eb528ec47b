#include "stacks/stack_sampler.hpp"

#include <condition_variable>
#include <mutex>

#include "platform/background.hpp"
#include "stacks/schedule.hpp"

namespace gpuscope::stacks {

struct StackSampler::Shared {
    Shared(Access access, TakeSample take)
        : schedule(std::move(access), std::move(take), [this](const std::string& text) {
              const std::scoped_lock lock(mutex);
              notes.push_back(text);
          }) {}

    void serve() {
        for (std::unique_lock lock(mutex); !stopped;) {
            const auto taken = std::exchange(news, std::nullopt);
            lock.unlock();
            if (taken) {
                schedule.follow(taken->first, taken->second);
            }
            const auto next = std::chrono::steady_clock::now() + schedule.advance();
            lock.lock();
            changed.wait_until(lock, next, [&] { return stopped || news; });
        }
    }

    Schedule schedule;
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<std::pair<std::vector<int>, std::set<int>>> news;
    std::vector<std::string> notes;
    bool stopped = false;
};

StackSampler::StackSampler(Access access, TakeSample take)
    : shared_(std::make_shared<Shared>(std::move(access), std::move(take))) {
    std::ignore = try_detached([shared = shared_] { shared->serve(); }); // The job may have used up the user's threads.
}

StackSampler::~StackSampler() {
    const std::scoped_lock lock(shared_->mutex);
    shared_->stopped = true;
    shared_->changed.notify_one();
}

void StackSampler::follow(std::vector<int> pids, std::set<int> on_gpus) {
    if (pids != told_.first || on_gpus != told_.second) {
        const std::scoped_lock lock(shared_->mutex);
        shared_->news = told_ = {std::move(pids), std::move(on_gpus)};
        shared_->changed.notify_one();
    }
}

std::vector<std::string> StackSampler::take_notes() {
    const std::scoped_lock lock(shared_->mutex);
    return std::exchange(shared_->notes, {});
}

} // namespace gpuscope::stacks
