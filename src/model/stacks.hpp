#pragma once

// Where a job's threads were, and what they were doing. docs/reference/diagnosis.md explains it to users.

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/time.hpp"
#include "model/frame.hpp"
#include "model/trace.hpp"

namespace gpuscope {

/// What a thread was doing. The numbers are stored.
enum class ThreadState : std::uint8_t {
    unknown,
    running,
    queued,   ///< It is ready to run, and waits for a CPU.
    sleeping, ///< for a set time
    storage,
    lock,    ///< It waits for another thread of its process, as for a mutex or a queue.
    gil,     ///< It waits for Python's global interpreter lock.
    network, ///< It waits for a network socket.
    pipe,    ///< It waits for another process on this machine: on a pipe or a local socket, or for a child to end.
    blocked, ///< It waits for something else, or the kernel does not say for what.
};

inline constexpr auto thread_state_ids = std::to_array<std::string_view>(
    {"unknown", "running", "queued", "sleeping", "storage", "lock", "gil", "network", "pipe", "blocked"});

constexpr std::string_view thread_state_id(ThreadState state) {
    return thread_state_ids.at(static_cast<std::size_t>(state));
}

struct SampledThread {
    int pid = 0;
    int parent_pid = 0;
    int tid = 0; ///< equal to `pid` for the main thread
    std::string name;
    std::optional<int> rank; ///< as in ProcessIdentity
    int host = 0;            ///< as in ProcessKey

    auto operator<=>(const SampledThread&) const = default;
};

/// A place in StackTable::nodes. 0 is the empty stack.
using StackId = std::uint32_t;

/// All that samples refer to by number. It only grows.
struct StackTable {
    /// A stack is its innermost frame and the stack of its callers, which has a lower number.
    struct Node {
        StackId caller = 0;
        std::uint32_t frame = 0;

        auto operator<=>(const Node&) const = default;
    };

    std::vector<Frame> frames;
    std::vector<Node> nodes{Node()};
    std::vector<SampledThread> threads;
    std::map<std::string, std::string> sources; ///< the masked text of the user's own files, by Frame::file

    /// The outermost first.
    [[nodiscard]] std::vector<const Frame*> frames_of(StackId stack) const;
};

/// One look at one thread.
struct StackSample {
    Instant time;
    Duration span{};          ///< the time up to `time` that it stands for
    std::uint32_t thread = 0; ///< a place in StackTable::threads
    StackId stack = 0;
    ThreadState state = ThreadState::unknown;
    bool holds_gil = false;
};

/// What `run --trace` found for the CUDA calls that came from one stack, between two times and while exactly the given
/// steps were open. The numbers are estimates for all such calls, scaled up from a sample of them.
///
/// A profile has no StackSample. It has sums of the kind `budget` instead: the seconds that a process spent in a stack
/// while its GPU was in that part of the budget, or in `launch_gaps_name`.
struct CallSum {
    TraceKind kind = TraceKind::kernel; ///< kernel, collective, copy, blocked, setup or budget
    std::string name;                   ///< as in a TraceSum of that kind
    Instant from;
    Instant to;
    std::vector<std::string> steps; ///< their names, sorted
    std::uint32_t thread = 0;       ///< a place in StackTable::threads
    StackId stack = 0;
    double count = 0;
    double seconds = 0; ///< on the GPU for kernels and copies, and otherwise in the call
};

/// The part of "gaps" in which the GPU had been idle for no longer than a launch takes.
inline constexpr std::string_view launch_gaps_name = "launch_gaps";
/// The Frame::library of a profile's calls to CUDA, and of PyTorch's operations.
inline constexpr std::string_view cuda_call_library = "CUDA";
inline constexpr std::string_view operation_library = "PyTorch";

/// How far a loop of the user's got between two looks at its counter. The rows of a loop follow without a gap.
struct LoopTurns {
    Instant from;
    Instant to;
    std::uint32_t thread = 0; ///< a place in StackTable::threads
    StackId stack = 0;        ///< Its only frame is the loop's first line.
    double turns = 0;
    double looks = 0;
    double restarts = 0;  ///< the looks which found that the loop had begun anew
    Duration uncounted{}; ///< the time before each of those, whose turns are unknown
};

/// What a thread that has stood in one place for some seconds is waiting on.
struct Wait {
    /// The numbers are stored.
    enum class Kind : std::uint8_t {
        unknown,
        file_lock,
        socket,   ///< one that is connected
        listener, ///< It waits for a client to come.
        pipe,
        file,
        child,
        timer,
        lock,   ///< in memory, as a mutex, a queue or a semaphore is
        signal, ///< Its process is stopped, as by SIGSTOP or a debugger.
    };

    Instant from;             ///< when the wait began, which may be before the recording did
    Instant to;               ///< when it was looked at
    std::uint32_t thread = 0; ///< a place in StackTable::threads
    StackId stack = 0;
    Kind kind = Kind::unknown;
    std::string object; ///< a file's path, or the address of a socket's peer
    std::string mount;  ///< that the file lies on
    int other_pid = 0;  ///< the lock's holder, the other end, or the child; 0 if it is unknown
    std::string other_name;
    bool other_has_ended = false;
    Duration timer{}; ///< how long a timer was set for; zero if that is unknown
};

/// How one of a job's processes ended. Unknown text is empty.
struct ProcessEnd {
    Instant from;             ///< when it was first seen to fail, or else the same as `to`
    Instant to;               ///< when it was gone
    std::uint32_t thread = 0; ///< its main thread, as a place in StackTable::threads
    StackId stack = 0;        ///< where its error was raised; 0 if that is unknown
    std::optional<int> exit_code;
    std::optional<int> signal;
    std::string error_type;
    std::string error_message;
};

/// Each may be empty. Samples come in the order of their times, to within a second.
struct StackVisitor {
    std::function<void(const StackSample&)> sample;
    std::function<void(const CallSum&)> calls;
    // Of these three, those whose `to` lies in the time that is asked for.
    std::function<void(const LoopTurns&)> turns;
    std::function<void(const Wait&)> waits;
    std::function<void(const ProcessEnd&)> ends;
};

/// Fills a table, and gives equal things the same number.
class StackInterner {
public:
    std::uint32_t frame(const Frame& frame);
    std::uint32_t thread(const SampledThread& thread);
    StackId stack(StackId caller, std::uint32_t frame);
    [[nodiscard]] bool has(StackId caller, std::uint32_t frame) const { return nodes_.contains({caller, frame}); }
    /// The outermost frame comes first.
    StackId stack(std::span<const Frame> frames);

    StackTable table;

private:
    std::map<Frame, std::uint32_t> frames_;
    std::map<StackTable::Node, StackId> nodes_;
    std::map<SampledThread, std::uint32_t> threads_;
};

} // namespace gpuscope
