#include "server/workers.hpp"

#include <system_error>
#include <utility>

namespace gpuscope::server {

bool Workers::submit(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (unfinished_ >= threads_.size() && threads_.size() < most_threads_) {
        try {
            threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
        } catch (const std::system_error&) { // A login node may limit threads.
            if (threads_.empty()) {
                return false;
            }
        }
    }
    if (unfinished_ >= most_threads_ + most_waiting_) {
        return false;
    }
    ++unfinished_;
    waiting_.push_back(std::move(job));
    changed_.notify_one();
    return true;
}

void Workers::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
        std::function<void()> job = std::move(waiting_.front());
        waiting_.pop_front();
        lock.unlock();
        std::exchange(job, {})();
        lock.lock();
        --unfinished_;
    }
}

} // namespace gpuscope::server
