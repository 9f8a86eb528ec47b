#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuscope::server {

/// A few threads for one kind of work, so that it holds up no other kind. They start when they are first needed.
class Workers {
public:
    Workers(std::size_t most_threads, std::size_t most_waiting)
        : most_threads_(most_threads), most_waiting_(most_waiting) {}

    /// False if too much is waiting already.
    bool submit(std::function<void()> job);

private:
    void work(const std::stop_token& stop);

    std::size_t most_threads_;
    std::size_t most_waiting_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<std::function<void()>> waiting_;
    std::size_t unfinished_ = 0;
    std::vector<std::jthread> threads_; ///< Last, so that they have ended before the rest is destroyed.
};

} // namespace gpuscope::server
