#include "platform/instruction_sampler.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <span>

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/environment.hpp"

namespace gpuscope {
namespace {

using Detail = InstructionSampler::Detail;

/// DWARF has no number for it on every processor.
constexpr int program_counter = -1;

struct RegisterNumbers {
    unsigned perf;
    int dwarf;
};

/// In the order of perf's numbers, in which the kernel writes them.
std::vector<RegisterNumbers> registers_for([[maybe_unused]] Detail detail) {
    std::vector<RegisterNumbers> numbers;
#ifdef __x86_64__
    if (detail == Detail::address) {
        return {{PERF_REG_X86_CX, 2}};
    }
    numbers = {{PERF_REG_X86_AX, 0}, {PERF_REG_X86_BX, 3}, {PERF_REG_X86_CX, 2},
               {PERF_REG_X86_DX, 1}, {PERF_REG_X86_SI, 4}, {PERF_REG_X86_DI, 5},
               {PERF_REG_X86_BP, 6}, {PERF_REG_X86_SP, 7}, {PERF_REG_X86_IP, program_counter}};
    for (unsigned i = 0; i < 8; ++i) {
        numbers.push_back({PERF_REG_X86_R8 + i, static_cast<int>(8 + i)});
    }
#elif defined(__aarch64__)
    if (detail == Detail::address) {
        return {{PERF_REG_ARM64_X8, PERF_REG_ARM64_X8}, {PERF_REG_ARM64_LR, PERF_REG_ARM64_LR}};
    }
    for (unsigned i = 0; i <= PERF_REG_ARM64_PC; ++i) {
        numbers.push_back({i, i == PERF_REG_ARM64_PC ? program_counter : static_cast<int>(i)});
    }
#endif
    return numbers;
}

std::size_t stack_bytes_for(Detail detail) {
    return detail == Detail::stack ? InstructionSampler::copied_stack_bytes : sizeof(std::uint64_t);
}

std::size_t page_bytes() {
    return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t data_bytes(Detail detail) {
    constexpr std::size_t other_words = 6; // the header, the address, the time, the ABI, and two sizes of the stack
    const std::size_t hit =
        ((other_words + registers_for(detail).size()) * sizeof(std::uint64_t)) + stack_bytes_for(detail);
    const std::size_t hits =
        detail == Detail::stack ? InstructionSampler::capacity_with_stacks : InstructionSampler::capacity;
    return std::max(page_bytes(), std::bit_ceil(hits * hit));
}

/// Gives 0 where the bytes end.
std::uint64_t take_record_word(std::string_view& bytes) {
    std::uint64_t word = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
    return word;
}

/// Of what follows a sample's header.
InstructionSampler::Hit parse_hit(std::string_view record, Detail detail) {
    InstructionSampler::Hit hit{.address = take_record_word(record)};
    if (detail == Detail::stack) {
        hit.time = Instant(Duration(take_record_word(record) / 1000));
    }
    if (take_record_word(record) == PERF_SAMPLE_REGS_ABI_64) {
        for (const RegisterNumbers& each : registers_for(detail)) {
            hit.registers[each.dwarf] = take_record_word(record);
        }
        if (const auto in_user_space = hit.registers.extract(program_counter)) {
            hit.address = in_user_space.mapped();
        }
        const std::size_t room = take_record_word(record);
        const std::string_view stack = record.substr(0, room);
        record.remove_prefix(stack.size());
        hit.stack = stack.substr(0, take_record_word(record));
    }
    return hit;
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

std::uint64_t InstructionSampler::Hit::caller_of_stub() const {
#ifdef __aarch64__
    // The number of the call stays in x8, and the stub leaves its return address in the link register.
    const auto call = registers.find(PERF_REG_ARM64_X8);
    return call != registers.end() && call->second == SYS_sched_yield ? registers.at(PERF_REG_ARM64_LR) : 0;
#else
    // `syscall` leaves its own address in rcx, and a stub such as sched_yield's pushes nothing.
    constexpr std::uint64_t stub_bytes = 16;
    const auto rcx = registers.find(2);
    std::string_view top = stack;
    return rcx != registers.end() && std::max(address, rcx->second) - std::min(address, rcx->second) <= stub_bytes
               ? take_record_word(top)
               : 0;
#endif
}

bool InstructionSampler::is_switched_off() {
    return !environment_variable("GPUSCOPE_NO_PERF").value_or("").empty();
}

tl::expected<InstructionSampler, int> InstructionSampler::open(int tid, Duration period, Detail detail) {
    if (static const bool fatal = asking_is_fatal(); fatal) {
        return tl::unexpected(EPERM);
    }
    perf_event_attr wanted{};
    wanted.size = sizeof wanted;
    wanted.type = PERF_TYPE_SOFTWARE;
    wanted.config = PERF_COUNT_SW_TASK_CLOCK;
    wanted.sample_period = static_cast<std::uint64_t>(std::chrono::nanoseconds(period).count());
    wanted.sample_type = PERF_SAMPLE_IP;
    if (detail == Detail::stack) {
        wanted.sample_type |= PERF_SAMPLE_TIME;
        wanted.use_clockid = 1;
        wanted.clockid = CLOCK_BOOTTIME;
    }
    wanted.exclude_hv = 1;
    for (const RegisterNumbers& each : registers_for(detail)) {
        wanted.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        wanted.sample_regs_user |= std::uint64_t{1} << each.perf;
        wanted.sample_stack_user = static_cast<std::uint32_t>(stack_bytes_for(detail));
    }
    const auto ask = [&](bool in_kernel_too) {
        wanted.exclude_kernel = in_kernel_too ? 0U : 1U;
        return Descriptor(static_cast<int>(syscall(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    };
    // A hit in the kernel has the stack that made the system call, but most machines allow that only to root.
    Descriptor event = detail == Detail::stack ? ask(true) : Descriptor();
    if (!event.valid()) {
        event = ask(false);
    }
    if (!event.valid()) {
        return tl::unexpected(errno);
    }
    const std::size_t bytes = page_bytes() + data_bytes(detail);
    void* const ring = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (ring == MAP_FAILED) {
        return tl::unexpected(ENOMEM); // The user's share of locked memory is taken for now, which it calls EPERM.
    }
    return InstructionSampler(Ring(ring, [bytes](void* mapped) { munmap(mapped, bytes); }), detail);
}

std::vector<InstructionSampler::Hit> InstructionSampler::take() {
    auto& control = *static_cast<perf_event_mmap_page*>(ring_.get());
    const std::span data(static_cast<const char*>(ring_.get()) + page_bytes(), data_bytes(detail_));
    const auto copy = [&](void* to, std::uint64_t position, std::size_t size) {
        const std::span until_end = data.subspan(position % data.size());
        const std::size_t first = std::min(size, until_end.size());
        std::memcpy(to, until_end.data(), first);
        std::memcpy(static_cast<char*>(to) + first, data.data(), size - first);
    };
    const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    std::vector<Hit> hits;
    std::string record;
    perf_event_header header{};
    for (std::uint64_t at = control.data_tail; at < head; at += std::max<std::size_t>(header.size, sizeof header)) {
        copy(&header, at, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE && header.size > sizeof header) {
            record.resize(header.size - sizeof header);
            copy(record.data(), at + sizeof header, record.size());
            hits.push_back(parse_hit(record, detail_));
        }
    }
    std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
    return hits;
}

} // namespace gpuscope
