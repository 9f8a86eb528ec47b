// usage: python_host LIBPYTHON PYTHON ARGUMENTS...
// Loads Python late, as R's reticulate does. First it prints its PID, and waits for SIGUSR1.

#include <csignal>
#include <cstdio>

#include <dlfcn.h>
#include <unistd.h>

int main(int count, char** arguments) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    sigwaitinfo(&signals, nullptr);
    void* const library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    _exit(reinterpret_cast<int (*)(int, char**)>(dlsym(library, "Py_BytesMain"))(count - 2, arguments + 2));
}
