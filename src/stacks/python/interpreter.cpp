#include "stacks/python/interpreter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "stacks/python/cpython.hpp"
#include "stacks/python/symbols.hpp"

namespace gpuscope::stacks::python {
namespace {

/// The 12 of Python 3.12. It is 0 for all before 3.9, and where there is no Python.
int minor_version(const Symbols& symbols, const ReadMemory& read) {
    if (const Address version = symbols.find("Py_Version")) {
        return read_value<std::uint8_t>(read, version + 2).value_or(0);
    }
    // Before 3.11 the version is only text, so a function that was new in each stands for it.
    if (symbols.find("Py_NewRef") != 0) {
        return 10;
    }
    return symbols.find("PyFrame_GetCode") != 0 ? 9 : 0;
}

tl::unexpected<Failure> cannot_read(const std::string& python) {
    return fail("The stacks of " + python + " cannot be read.",
                "To see lines of code, use a standard build of CPython 3." + std::to_string(Layout::oldest) + " to 3." +
                    std::to_string(Layout::newest) + ".");
}

enum class Fit : std::uint8_t { fits, not_started, differs };

/// Whether the memory looks as the offsets say it should.
Fit check_fit(const CPython::Found& found, const ReadMemory& read) {
    const Layout& layout = found.layout;
    const auto pointer = [&](Address base, std::size_t offset) {
        return base == 0 ? 0 : read_value(read, base + offset).value_or(0);
    };
    const Address interpreter = pointer(found.runtime, layout.runtime_interpreters);
    const Address owner = pointer(pointer(interpreter, layout.interpreter_threads), Layout::thread_interpreter);
    const Address gil =
        layout.minor < 12 ? found.runtime + layout.runtime_gil : pointer(interpreter, layout.interpreter_gil);
    const auto locked = read_value<int>(read, gil + Layout::gil_locked);
    const auto code_size = read_value(read, found.code_type + Layout::type_size);
    if (owner == 0 || !locked || !code_size) {
        return Fit::not_started;
    }
    return owner == interpreter && *locked >= -1 && *locked <= 1 && code_size == layout.code_end ? Fit::fits
                                                                                                 : Fit::differs;
}

} // namespace

Result<std::unique_ptr<Interpreter>> Interpreter::find_in_maps(std::string_view maps, ReadMemory read) {
    const Symbols symbols(maps, read);
    if (symbols.find("PyPy_GetVersion") != 0) {
        return cannot_read("PyPy");
    }
    const int minor = minor_version(symbols, read);
    const Address runtime = symbols.find("_PyRuntime");
    const Address code_type = symbols.find("PyCode_Type");
    if (code_type == 0) { // It is looked up last, so that a process that has just ended does not seem an old Python.
        return nullptr;
    }
    if (minor < Layout::oldest) {
        return cannot_read("a Python older than 3." + std::to_string(Layout::oldest));
    }
    const std::string name = "Python 3." + std::to_string(minor);
    if (minor > Layout::newest) {
        return cannot_read(name);
    }
    constexpr std::size_t free_threaded_flag = 16; // in _Py_DebugOffsets
    const auto layout = Layout::of(minor, read, runtime);
    const auto flag = read_value(read, runtime + free_threaded_flag);
    if (!flag) {
        return nullptr;
    }
    if (minor >= 13 && flag == 1U) {
        return cannot_read("free-threaded " + name);
    }
    const CPython::Found found{layout.value_or(Layout()), runtime, code_type,
                               contains(maps, "/libc.so.6") || contains(maps, "/libc-2.")};
    // A thread that ends just then can make one check fail.
    for (int attempt = 0; layout && attempt < 3; ++attempt) {
        const Fit fit = check_fit(found, read);
        if (fit == Fit::not_started) {
            return nullptr;
        }
        if (fit == Fit::fits) {
            auto python = std::make_unique<CPython>(found, std::move(read));
            python->threads(); // so that it knows the GIL
            return python;
        }
    }
    return cannot_read("this build of " + name + ", whose memory is laid out in an unusual way");
}

Result<std::unique_ptr<Interpreter>> Interpreter::find(const std::string& proc_folder, ReadMemory read) {
    std::string maps;
    if (const int file = open((proc_folder + "/maps").c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
        std::array<char, 4096> buffer{};
        for (ssize_t size = 0; (size = ::read(file, buffer.data(), buffer.size())) > 0;) {
            maps.append(buffer.data(), static_cast<std::size_t>(size));
        }
        close(file);
    }
    return find_in_maps(maps, std::move(read));
}

} // namespace gpuscope::stacks::python
