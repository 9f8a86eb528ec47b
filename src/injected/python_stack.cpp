#include "injected/python_stack.hpp"

#include <algorithm>
#include <array>

#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace gpuscope::injected {
namespace {

struct WaitingFunction {
    std::string_view file; ///< the end of its path
    std::string_view name;
};

/// A thread whose innermost function is one of these waits for a framework's own threads. Any other thread may have
/// gone on to a line that has nothing to do with their work.
constexpr auto waiting_functions = std::to_array<WaitingFunction>({
    {"/torch/autograd/graph.py", "_engine_run_backward"},
    {"/torch/autograd/__init__.py", "backward"},
    {"/torch/autograd/__init__.py", "grad"},
    {"/jax/_src/compiler.py", "backend_compile"},
    {"/jax/_src/compiler.py", "backend_compile_and_load"},
    {"/tensorflow/python/eager/execute.py", "quick_execute"},
    {"/tensorflow/python/client/session.py", "_call_tf_sessionrun"},
});

bool waits_for_framework(const PythonPlaces& places) {
    return !places.empty() && std::ranges::any_of(waiting_functions, [&](const WaitingFunction& waiting) {
        return places.back()->function.ends_with(waiting.name) && places.back()->file.ends_with(waiting.file);
    });
}

/// The kernel does the copying, so a bad address is an error and not a crash.
std::size_t read_own_memory(std::uint64_t address, std::span<std::byte> into) {
    const iovec to{into.data(), into.size()};
    const iovec from{reinterpret_cast<void*>(address), into.size()}; // NOLINT(performance-no-int-to-ptr)
    return static_cast<std::size_t>(std::max<ssize_t>(process_vm_readv(getpid(), &to, 1, &from, 1, 0), 0));
}

} // namespace

PythonStack::PythonStack() {
    // Python allows both calls without the GIL.
    const auto has_started = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
    if (has_started != nullptr && has_started() != 0) {
        own_thread_state_ = reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
        interpreter_ = stacks::python::Interpreter::find("/proc/self", read_own_memory).value_or(nullptr);
    }
    dlerror(); // What we have left there is not the job's error.
}

PythonPlaces PythonStack::places_of(const stacks::python::Thread& thread) {
    auto stack = interpreter_->stack(thread);
    return stack ? std::move(stack->places) : PythonPlaces();
}

PythonPlaces PythonStack::places_of_waiter(std::uint64_t own_state) {
    PythonPlaces found;
    for (const auto& thread : interpreter_->threads().value_or(std::vector<stacks::python::Thread>())) {
        PythonPlaces places = thread.address == own_state ? PythonPlaces() : places_of(thread);
        if (!waits_for_framework(places)) {
            continue;
        }
        const auto value = [](const auto& place) -> const auto& { return *place; };
        if (!found.empty() && !std::ranges::equal(found, places, {}, value, value)) {
            return {}; // The work may be either thread's.
        }
        found = std::move(places);
    }
    return found;
}

PythonPlaces PythonStack::read() {
    if (!interpreter_) {
        return {};
    }
    const auto state = reinterpret_cast<std::uintptr_t>(own_thread_state_());
    const auto tid = static_cast<int>(syscall(SYS_gettid));
    const std::scoped_lock lock(mutex_);
    PythonPlaces own = state == 0 ? PythonPlaces() : places_of({state, tid});
    if (own.empty() && state != 0 && interpreter_->threads()) { // It may have known the state as an earlier thread's.
        own = places_of({state, tid});
    }
    if (!own.empty() && (tid == getpid() || own.front()->file.ends_with("/threading.py"))) {
        return own; // Python started this thread.
    }
    PythonPlaces places = places_of_waiter(state);
    places.insert(places.end(), own.begin(), own.end());
    return places;
}

} // namespace gpuscope::injected
