#include "present/wording/thread_words.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuscope::wording {
namespace {

/// Parts of the names of kernel functions, which differ between releases. The first row that matches counts.
constexpr auto kernel_waits = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"kfd_wait dma_fence_ drm_syncobj_ i915_request_wait xe_wait_user_fence", "the GPU"},
    {"kfd_ amdgpu_", "the AMD driver"},
    {"i915_", "the Intel driver"},
    {"nanosleep", "a timer (it sleeps)"},
    {"futex", "a lock or another thread"},
    {"pipe_ unix_stream", "another process"},
    {"do_wait", "a child process to end"},
    {"poll select", "a pipe, a socket or a device"},
    {"sk_wait sk_stream inet_ tcp_", "the network"},
    {"nfs rpc_ ptlrpc cl_sync fuse request_wait_answer", "a file server"},
    {"folio_ on_page io_schedule blk_ rq_qos jbd2 xlog_ balance_dirty", "storage"},
    {"os_acquire nv_ uvm_", "the NVIDIA driver"},
    {"tty_read", "the keyboard"},
    {"signal_stop ptrace_stop", "a signal to continue"},
});

} // namespace

std::string_view state_word(const ThreadUse& thread) {
    return thread.state == 'R'                          ? "running"
           : thread.state == 'D'                        ? "blocked"
           : thread.state == 'T' || thread.state == 't' ? "stopped"
                                                        : "waiting";
}

std::string_view waits_for(const ThreadUse& thread) {
    for (const auto& [parts, meaning] : kernel_waits) {
        if (std::ranges::any_of(split(parts, ' '), [&](auto part) { return contains(thread.waits_in, part); })) {
            return meaning;
        }
    }
    return "";
}

} // namespace gpuscope::wording
