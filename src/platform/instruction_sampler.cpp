#include "platform/instruction_sampler.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <span>

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuscope {
namespace {

/// What follows a sample's header.
struct PerfSample {
    std::uint64_t address;
    std::uint64_t abi;
    std::uint64_t rcx;
    std::uint64_t stack_bytes_asked;
    std::uint64_t top_of_stack;
    std::uint64_t stack_bytes;
};

std::size_t page_bytes() {
    return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t data_bytes() {
    return std::max(page_bytes(),
                    std::bit_ceil(InstructionSampler::capacity * (sizeof(perf_event_header) + sizeof(PerfSample))));
}

/// On x86-64 `syscall` leaves its own address in rcx, and a stub such as sched_yield's pushes nothing.
std::uint64_t caller_of_stub(const PerfSample& record) {
    constexpr std::uint64_t stub_bytes = 16;
    const bool in_stub = std::max(record.address, record.rcx) - std::min(record.address, record.rcx) <= stub_bytes;
    return in_stub && record.abi == PERF_SAMPLE_REGS_ABI_64 && record.stack_bytes > 0 ? record.top_of_stack : 0;
}

/// A system call filter, such as systemd's, may kill whoever asks. So a child asks first.
bool asking_is_fatal() {
    if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER) {
        return false;
    }
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_perf_event_open, nullptr, 0, -1, -1, 0);
        _exit(0);
    }
    int status = -1;
    return child < 0 || waitpid(child, &status, 0) != child || status != 0;
}

} // namespace

tl::expected<InstructionSampler, int> InstructionSampler::open(int tid, Duration period) {
    if (static const bool fatal = asking_is_fatal(); fatal) {
        return tl::unexpected(EPERM);
    }
    perf_event_attr wanted{};
    wanted.size = sizeof wanted;
    wanted.type = PERF_TYPE_SOFTWARE;
    wanted.config = PERF_COUNT_SW_TASK_CLOCK;
    wanted.sample_period = static_cast<std::uint64_t>(std::chrono::nanoseconds(period).count());
    wanted.sample_type = PERF_SAMPLE_IP;
    wanted.exclude_kernel = 1; // More takes privileges.
    wanted.exclude_hv = 1;
#ifdef __x86_64__
    wanted.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    wanted.sample_regs_user = 1U << PERF_REG_X86_CX;
    wanted.sample_stack_user = sizeof(PerfSample::top_of_stack);
#endif
    const Descriptor event(static_cast<int>(syscall(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event.valid()) {
        return tl::unexpected(errno);
    }
    void* const ring = mmap(nullptr, page_bytes() + data_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (ring == MAP_FAILED) {
        return tl::unexpected(ENOMEM); // The user's share of locked memory is taken for now, which it calls EPERM.
    }
    return InstructionSampler(Ring(ring, [](void* mapped) { munmap(mapped, page_bytes() + data_bytes()); }));
}

std::vector<InstructionSampler::Hit> InstructionSampler::take() {
    auto& control = *static_cast<perf_event_mmap_page*>(ring_.get());
    const std::span data(static_cast<const char*>(ring_.get()) + page_bytes(), data_bytes());
    const auto copy = [&](void* to, std::uint64_t position, std::size_t size) {
        const std::span until_end = data.subspan(position % data.size());
        const std::size_t first = std::min(size, until_end.size());
        std::memcpy(to, until_end.data(), first);
        std::memcpy(static_cast<char*>(to) + first, data.data(), size - first);
    };
    const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    std::vector<Hit> hits;
    perf_event_header header{};
    for (std::uint64_t at = control.data_tail; at < head; at += std::max<std::size_t>(header.size, sizeof header)) {
        copy(&header, at, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE && header.size > sizeof header) {
            PerfSample record{};
            copy(&record, at + sizeof header, std::min(sizeof record, header.size - sizeof header));
            hits.push_back({record.address, caller_of_stub(record)});
        }
    }
    std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
    return hits;
}

} // namespace gpuscope
