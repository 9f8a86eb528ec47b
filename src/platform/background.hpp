#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <type_traits>

#include "base/time.hpp"

namespace gpuscope {

/// Runs `work` on a thread that nobody joins and that takes no signals. Where no thread can be
/// made, it runs at once instead.
void run_detached(const std::function<void()>& work);

/// The same, but where no thread can be made, it does not run and this gives false.
bool try_detached(const std::function<void()>& work);

/// From Linux 6.12, this thread then gets a busy CPU soon after it wakes. It gets no more CPU time than before.
void ask_for_short_turns();

/// Runs `work` on this thread and on others, `count` in all, and waits for them. Fewer do it if no more can be made.
void run_on_threads(std::size_t count, const std::function<void()>& work);

/// The answer to a question that may never come: a directory service, or a file under /proc of a
/// process that is stuck. Nothing waits for it unless asked to, not even the destructor, so the
/// question must own all that it uses.
template <class T> class Pending {
public:
    Pending() = default;

    template <class Question>
        requires std::is_invocable_r_v<T, Question>
    explicit Pending(Question question) {
        const auto task = std::make_shared<std::packaged_task<T()>>(std::move(question));
        answer_ = task->get_future();
        run_detached([task] { (*task)(); });
    }

    /// Whether a question was asked whose answer has not been taken.
    [[nodiscard]] bool open() const { return answer_.valid(); }

    /// The answer, once, if it comes within `patience`.
    std::optional<T> take(Duration patience = 0s) {
        if (!open() || answer_.wait_for(patience) != std::future_status::ready) {
            return std::nullopt;
        }
        return answer_.get();
    }

private:
    std::future<T> answer_;
};

} // namespace gpuscope
