#pragma once

// Under Yama's scope 1, Ubuntu's default, only an ancestor may open a process's memory or see its system calls. The
// recorder of `run` is the job's sibling, so their parent does these two things for it. It does so on every kernel, so
// that there is one way and every test takes it.

#include <memory>
#include <mutex>

#include "platform/helper.hpp"
#include "platform/host_root.hpp"

namespace gpuscope::stacks {

/// Any thread may use it, or a copy. Its calls may block.
class Access {
public:
    /// `ancestor` is what `serve_access` gave. Without it, this process asks the kernel itself.
    explicit Access(HostRoot root, Descriptor ancestor = {})
        : root_(std::move(root)), ancestor_(std::make_shared<Channel>(std::move(ancestor))) {}

    [[nodiscard]] const HostRoot& root() const { return root_; }
    /// A process may always open its own memory, and pass it to a recorder that it starts.
    void take_memory(int pid, int memory) { lent_ = {pid, memory}; }
    /// /proc/PID/mem, or the errno.
    [[nodiscard]] tl::expected<Descriptor, int> open_memory(int pid) const;
    /// The text of /proc/PID/task/TID/syscall. Empty if it cannot be read.
    [[nodiscard]] std::string system_call(int pid, int tid) const;
    /// Why `open_memory` is refused, and what would allow it. `is_worker` says that its parent can be read.
    [[nodiscard]] Failure refusal(int pid, bool is_worker = false) const;

private:
    HostRoot root_;
    std::shared_ptr<const Channel> ancestor_;
    /// An answer must go to the thread that asked for it.
    std::shared_ptr<std::mutex> asking_ = std::make_shared<std::mutex>();
    std::pair<int, int> lent_{0, -1}; ///< a PID, and a descriptor that stays open
};

/// Answers for this process's descendants, and for no others, until the other end of the returned socket is closed.
/// That takes a thread of its own, which gets no signals and which nothing waits for. Without one the socket is
/// invalid.
Descriptor serve_access(const HostRoot& root);

} // namespace gpuscope::stacks
