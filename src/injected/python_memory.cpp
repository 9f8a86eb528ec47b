#include "injected/python_memory.hpp"

#include <csignal>

#include <dlfcn.h>
#include <pthread.h>

// C++20 has no #embed, and the assembler does it without a generated source file. The path is from src/.
asm(".pushsection .rodata\n"
    "gpuscope_memory_source:\n"
    ".incbin \"../python/gpuscope/_memory.py\"\n"
    ".byte 0\n"
    ".popsection\n");

// NOLINTNEXTLINE(modernize-avoid-c-arrays): its length is the assembler's.
extern "C" [[gnu::visibility("hidden")]] const char gpuscope_memory_source[];

namespace gpuscope::injected {
namespace {

template <class Function> Function* python_function(const char* name) {
    void* const address = dlsym(RTLD_DEFAULT, name);
    dlerror(); // What we have left there is not the job's error.
    return reinterpret_cast<Function*>(address);
}

/// All of these are in Python's stable ABI.
struct PythonCalls {
    int (*has_started)() = python_function<int()>("Py_IsInitialized");
    int (*call_later)(int (*)(void*), void*) = python_function<int(int (*)(void*), void*)>("Py_AddPendingCall");
    void* (*compile)(const char*, const char*,
                     int) = python_function<void*(const char*, const char*, int)>("Py_CompileString");
    void* (*loaded_module)(const char*) = python_function<void*(const char*)>("PyImport_AddModule");
    void* (*attribute)(void*, const char*) = python_function<void*(void*, const char*)>("PyObject_GetAttrString");
    void* (*call_method)(void*, const char*, const char*,
                         ...) = python_function<void*(void*, const char*, const char*, ...)>("PyObject_CallMethod");
    void (*release)(void*) = python_function<void(void*)>("Py_DecRef");
    void (*clear_error)() = python_function<void()>("PyErr_Clear");

    [[nodiscard]] bool are_there() const {
        return has_started != nullptr && call_later != nullptr && compile != nullptr && loaded_module != nullptr &&
               attribute != nullptr && call_method != nullptr && release != nullptr && clear_error != nullptr;
    }
};

/// Python calls this on its main thread, with the GIL. It runs no bytecode there, which could swallow a Ctrl-C, stop in
/// a debugger, or be compiled by `torch.compile`.
int start_python_thread(void* calls) {
    constexpr int file_input = 257; // Py_file_input
    const PythonCalls& python = *static_cast<PythonCalls*>(calls);
    void* const code = python.compile(gpuscope_memory_source, "<traced>/gpuscope/_memory.py", file_input);
    void* const builtins = code != nullptr ? python.loaded_module("builtins") : nullptr;
    void* const exec = builtins != nullptr ? python.attribute(builtins, "exec") : nullptr;
    if (void* const threads = exec != nullptr ? python.loaded_module("_thread") : nullptr) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before); // The thread inherits the mask.
        python.release(python.call_method(threads, "start_new_thread", "O(O{ss})", exec, code, "__name__",
                                          "gpuscope in a traced job"));
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }
    python.clear_error();
    python.release(exec);
    python.release(code);
    return 0;
}

} // namespace

void report_python_memory() {
    static PythonCalls python;
    if (python.are_there() && python.has_started() != 0) {
        python.call_later(start_python_thread, &python);
    }
}

} // namespace gpuscope::injected
