#pragma once

#include <mutex>

#include "stacks/python/interpreter.hpp"

namespace gpuscope::injected {

using PythonPlaces = std::vector<std::shared_ptr<const stacks::python::Place>>;

/// Reads the Python stacks of this process. It neither takes the GIL nor changes anything. Any thread may use it.
class PythonStack {
public:
    PythonStack();

    /// Whether the process runs Python, even one that cannot be read.
    [[nodiscard]] bool exists() const { return own_thread_state_ != nullptr; }
    /// The calling thread's, the outermost frame first. If the thread works for a Python thread that waits for it, as
    /// PyTorch's autograd threads do, that thread's frames come first.
    PythonPlaces read();

private:
    PythonPlaces places_of(const stacks::python::Thread& thread);
    PythonPlaces places_of_waiter(std::uint64_t own_state);

    void* (*own_thread_state_)() = nullptr;
    std::mutex mutex_;
    std::unique_ptr<stacks::python::Interpreter> interpreter_;
};

} // namespace gpuscope::injected
