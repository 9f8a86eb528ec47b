#pragma once

// Reads the stacks of a running CPython from its memory. Nothing that it reads is trusted.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/failure.hpp"

namespace gpuscope::stacks::python {

/// Copies bytes from an address of the process. Returns how many it got, which is fewer where the memory ends.
using ReadMemory = std::function<std::size_t(std::uint64_t address, std::span<std::byte> into)>;

/// What one instruction of a function stands for.
struct Place {
    std::string function;
    std::string file;
    int line = 0;
    /// Where its expression ends, and its columns in bytes. All are 0 if they are unknown, as before Python 3.11.
    int end_line = 0;
    int column = 0;
    int end_column = 0;

    auto operator<=>(const Place&) const = default;
};

struct Thread {
    std::uint64_t address = 0; ///< of its thread state
    int tid = 0;               ///< in the process's own PID namespace; 0 if it is unknown
};

/// Where a frame was in memory.
struct LiveFrame {
    const Place* place = nullptr;
    std::uint64_t address = 0;
    std::uint64_t code = 0;
};

/// A local or global variable, or an attribute of one such as `self.step`. Without that, it is the iterator of the
/// `for` loop that lies in `depth` others of its function.
struct Counter {
    std::string_view variable;
    std::size_t depth = 0;
};

struct Count {
    std::uint64_t iterator = 0; ///< its address; 0 for a variable
    std::int64_t value = 0;     ///< It is not negative. An iterator's rises by 1 with each item, from any start.
};

struct Stack {
    /// The outermost first. A place that recurs is mostly the same object. Calls that ended while they were read are
    /// left off the end. Of a very deep stack both ends are kept, around one place that has no file.
    std::vector<std::shared_ptr<const Place>> places;
    bool holds_gil = false;
    std::vector<LiveFrame> frames; ///< of the outer places
    /// Reads a counter in the frame of a place. A sampler sets it for the samples in which loops are to be counted.
    std::function<std::optional<Count>(const Place&, const Counter&)> count;
};

/// An exception. Its texts are not masked yet.
struct Error {
    std::string type;
    std::string message;
    std::string cause; ///< the message of the exception that it was raised `from`
    /// Its traceback, the outermost first. That begins where it was caught.
    std::vector<std::shared_ptr<const Place>> places;
};

/// One thread at a time may use it.
class Interpreter {
public:
    /// Looks for CPython among the files that a process has mapped. `proc_folder` is such as "/proc/12". Gives null if
    /// it has none, or none that has started yet. Fails for one that cannot be read, and says why.
    static Result<std::unique_ptr<Interpreter>> find(const std::string& proc_folder, ReadMemory read);
    /// The same, from the text of the process's `maps` file.
    static Result<std::unique_ptr<Interpreter>> find_in_maps(std::string_view maps, ReadMemory read);

    virtual ~Interpreter() = default;

    /// The threads that have a thread state now, each once. None if the list changed while it was read.
    virtual std::optional<std::vector<Thread>> threads() = 0;
    /// None if the stack changed too much each time that it was read, or the thread has ended.
    virtual std::optional<Stack> stack(const Thread& thread) = 0;
    /// None unless it is a whole number, or an iterator that knows its position.
    virtual std::optional<Count> count(const LiveFrame& frame, const Counter& counter) = 0;
    /// None unless the variable is a str.
    virtual std::optional<std::string> path_in(const LiveFrame& /*frame*/, std::string_view /*variable*/) { return {}; }
    /// The last exception that nothing caught. Python keeps it from just before it prints it until its exit handlers
    /// have run.
    virtual std::optional<Error> uncaught_error() = 0;
    /// The exception in whose `except` block the thread is.
    virtual std::optional<Error> handled_error(const Thread& thread) = 0;
    /// Whether a futex at this address is part of the global interpreter lock.
    [[nodiscard]] virtual bool is_gil(std::uint64_t address) const = 0;
};

} // namespace gpuscope::stacks::python
