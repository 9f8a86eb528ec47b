#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>
#include <span>

#include "platform/file.hpp"

namespace gpuscope {

/// Turns signals into input for an event loop, for as long as it lives.
class SignalQueue {
public:
    SignalQueue(std::initializer_list<int> signals) : SignalQueue(std::span(signals)) {}
    explicit SignalQueue(std::span<const int> signals);
    ~SignalQueue();

    [[nodiscard]] int fd() const { return queue_.get(); }
    [[nodiscard]] std::optional<int> take() const;
    [[nodiscard]] const sigset_t& mask_before() const { return before_; }

private:
    sigset_t before_{};
    Descriptor queue_;
};

bool is_ignored(int signal);

/// Does what a queued signal does by default. After SIGTSTP it returns when the process is continued.
void take_default_action(int signal);

} // namespace gpuscope
