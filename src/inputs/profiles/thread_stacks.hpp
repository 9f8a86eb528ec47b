#pragma once

#include "inputs/profiles/collection.hpp"
#include "model/stacks.hpp"

namespace gpuscope::profiles {

/// Follows the call stacks of one process's threads, as their events begin in the order of time.
class ThreadStacks {
public:
    ThreadStacks(const ProfileFile& file, std::size_t process, Names& names, StackInterner& stacks);

    /// The thread that runs the job's loop, as a place in the file's `threads`. None if the process has no events.
    [[nodiscard]] std::optional<std::uint32_t> main_thread() const { return main_; }
    void enter(const Event& event);
    /// What the process is doing. While its main thread waits for another that launches kernels, as in PyTorch's
    /// backward pass, the other's stack is put on top.
    StackId stack_at(Nanos time);
    /// The stack of the call that has just been entered.
    StackId stack_of(const Event& call);

private:
    struct Open {
        Nanos end = 0;
        std::uint32_t name = 0;
        std::uint32_t callers = 0; ///< a name, or 0
        std::uint32_t route = 0;   ///< of the copy that it starts; a name, or 0
        bool has_line = true;
        std::optional<StackId> stack; ///< up to and with this one; kept only for the main thread
    };
    using Stack = std::vector<Open>;

    Stack& open_at(std::uint32_t thread, Nanos time);
    StackId put_on(StackId stack, const Open& call);
    StackId with_frames(StackId stack, std::uint32_t name, bool has_line);
    StackId main_stack(Nanos time);
    StackId on_top_of(StackId stack, const Stack& open);

    const ProfileFile& file_;
    std::size_t process_;
    Names& names_;
    StackInterner& stacks_;
    std::optional<std::uint32_t> main_;
    std::vector<std::uint32_t> helpers_; ///< other threads that launch many kernels
    std::map<std::uint32_t, Stack> open_;
    std::map<std::pair<std::uint32_t, bool>, std::vector<std::uint32_t>> frames_; ///< by name and `has_line`
    std::optional<Nanos> first_start_;                                            ///< of the main thread's Python calls
    bool has_returned_ = false; ///< A call of the main thread has ended.
};

} // namespace gpuscope::profiles
