// Reads real interpreters, and compares with what they say of themselves in job.py.

#include <csignal>
#include <filesystem>

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/text.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "stacks/memory.hpp"
#include "stacks/python/layout.hpp"
#include "stacks/python/line_table.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

namespace python = stacks::python;

constexpr std::string_view job_script = SOURCE_FOLDER "/tests/stacks/python/job.py";

/// Under `./dev test arm`, this program and the Pythons are Arm's, but the kernel is that of x86-64.
bool is_emulated() {
    return environment_variable("QEMU_LD_PREFIX").has_value();
}

/// A shell command that prints lines. What has not ended by itself is killed.
class PythonJob {
public:
    explicit PythonJob(const std::string& command)
        // NOLINTNEXTLINE(bugprone-command-processor): the tests write the command
        : output_(popen(("echo $$; export PYTHONDONTWRITEBYTECODE=1; exec " + command).c_str(), "r")),
          pid(std::stoi(line())) {}

    PythonJob(const PythonJob&) = delete;
    PythonJob& operator=(const PythonJob&) = delete;

    ~PythonJob() {
        kill(pid, SIGKILL);
        pclose(output_);
    }

    /// Empty at the end.
    std::string line() {
        std::string text;
        for (int letter = 0; (letter = std::fgetc(output_)) != EOF && letter != '\n';) {
            text += static_cast<char>(letter);
        }
        return text;
    }

private:
    std::FILE* output_;

public:
    const int pid;
};

Result<std::unique_ptr<python::Interpreter>>
find_python(int pid, const std::function<void(std::span<std::byte>)>& spoil = [](auto) {}) {
    const std::string folder = formatted("/proc/{}", pid);
    const auto memory = std::make_shared<Descriptor>(open((folder + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
    const auto read = [memory, spoil](std::uint64_t address, std::span<std::byte> into) {
        const ssize_t size = pread(memory->get(), into.data(), into.size(), static_cast<off_t>(address));
        spoil(into);
        return static_cast<std::size_t>(std::max<ssize_t>(size, 0));
    };
    if (!is_emulated()) {
        return python::Interpreter::find(folder, read);
    }
    std::string maps = stacks::read_maps({}, pid);
    // QEMU does not map the program's code as executable, and the process's executable is QEMU itself.
    for (const auto& [seen, meant] : {std::pair(" r--p ", " r-xp "), std::pair("/renamed", "/python")}) {
        for (std::size_t at = 0; (at = maps.find(seen, at)) != std::string::npos;) {
            maps.replace(at, std::string_view(seen).size(), meant);
        }
    }
    return python::Interpreter::find_in_maps(maps, read);
}

/// The first argument of a system call, if a thread is in that call.
std::optional<std::uint64_t> argument_in_call(int pid, int tid, int call) {
    if (is_emulated()) {
        call = std::map<int, int>{{SYS_rt_sigtimedwait, 128}, {SYS_futex, 202}}.at(call);
    }
    const std::string text = read_value(formatted("/proc/{}/task/{}/syscall", pid, tid));
    const auto words = split(text, ' ');
    return words.size() > 1 && parse_number<int>(words[0]) == call ? parse_number<std::uint64_t>(words[1].substr(2), 16)
                                                                   : std::nullopt;
}

std::string position_of(const python::Place& place) {
    return formatted("{} {} {} {}", place.line, place.end_line, place.column, place.end_column);
}

std::optional<python::Stack> stack_of(python::Interpreter& interpreter, int tid) {
    const auto threads = interpreter.threads().value_or(std::vector<python::Thread>());
    if (std::ranges::count(threads, tid, &python::Thread::tid) != 1) {
        return std::nullopt;
    }
    return interpreter.stack(*std::ranges::find(threads, tid, &python::Thread::tid));
}

void expect_frames(const python::Stack& stack, std::vector<std::string> expected) {
    ASSERT_FALSE(stack.places.empty());
    EXPECT_EQ(stack.places.back()->function, "stop");
    std::vector<std::string> seen;
    for (const auto& place : std::span(stack.places).first(stack.places.size() - 1)) {
        const bool is_known = seen.size() >= expected.size() || expected[seen.size()] != "?";
        seen.push_back(is_known ? formatted("{} {} {}", place->function, place->file, position_of(*place)) : "?");
    }
    if (expected.size() > 256) {
        expected.erase(expected.begin() + 129, expected.end() - 127);
        expected[128] = "[more frames]  0 0 0 0";
    }
    EXPECT_EQ(seen, expected);
}

/// Follows job.py to its end. Each stop gets one look, by a reader that has seen all the stops before.
void expect_every_stop(PythonJob& job, const std::function<void()>& at_first_stop = [] {}) {
    std::map<int, std::unique_ptr<python::Interpreter>> interpreters;
    std::set<std::string> labels;
    for (std::string line; !(line = job.line()).empty() && !testing::Test::HasFailure();) {
        const auto words = split(line, '\t');
        SCOPED_TRACE(words.at(0));
        if (labels.empty()) {
            at_first_stop();
        }
        labels.emplace(words[0]);
        const int pid = parse_number<int>(words.at(1)).value();
        const int tid = parse_number<int>(words.at(2)).value();
        const int gil_waiter = parse_number<int>(words.at(3)).value();
        const std::shared_ptr<void> go_on(nullptr, [pid](void*) { kill(pid, SIGUSR1); });
        ASSERT_TRUE(eventually([&] { return argument_in_call(pid, tid, SYS_rt_sigtimedwait).has_value(); }));
        auto& interpreter = interpreters[pid];
        if (!interpreter) {
            interpreter = find_python(pid).value();
            ASSERT_NE(interpreter, nullptr);
        }
        std::optional<python::Stack> stack; // Another thread may be ending, and so changing their list.
        ASSERT_TRUE(eventually([&] { return (stack = stack_of(*interpreter, tid)).has_value(); }));
        expect_frames(*stack, {words.begin() + 4, words.end()});
        EXPECT_EQ(stack->holds_gil, gil_waiter != 0);
        EXPECT_FALSE(interpreter->is_gil(argument_in_call(pid, tid, SYS_rt_sigtimedwait).value()));
        if (gil_waiter != 0) {
            EXPECT_TRUE(eventually(
                [&] { return interpreter->is_gil(argument_in_call(pid, gil_waiter, SYS_futex).value_or(0)); }));
            EXPECT_FALSE(stack_of(*interpreter, gil_waiter).value().holds_gil);
        }
    }
    EXPECT_THAT(labels, testing::IsSupersetOf({"generated", "holding the GIL", "forked", "sub-interpreter", "end"}));
}

/// The parameter names an environment that tools/pythons.sh makes.
class CondaPython : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        if (!exists(program) && !environment_variable("GPUSCOPE_NO_SKIP")) {
            GTEST_SKIP() << program << " is missing. `./dev setup` installs it.";
        }
    }

    std::string folder =
        (is_emulated() ? SOURCE_FOLDER "/build/pythons-arm/" : SOURCE_FOLDER "/build/pythons/") + GetParam();
    std::string program = folder + "/bin/python";
};

std::string python_test_name(const testing::TestParamInfo<std::string>& each) {
    return "v" + join(split(each.param, '.'), "_");
}

std::vector<std::string> readable_versions() {
    std::vector<std::string> versions;
    for (int minor = python::Layout::oldest; minor <= python::Layout::newest; ++minor) {
        versions.push_back(formatted("3.{}", minor));
    }
    return versions;
}

class ReadablePython : public CondaPython {};

INSTANTIATE_TEST_SUITE_P(Each, ReadablePython, testing::ValuesIn(readable_versions()), python_test_name);

TEST_P(ReadablePython, GivesItsHandledAndItsUncaughtExceptions) {
    PythonJob job(program + " " SOURCE_FOLDER "/tests/stacks/python/errors.py");
    std::unique_ptr<python::Interpreter> interpreter;
    const auto text_of = [](const std::optional<python::Error>& error) {
        const auto place = [](const auto& each) { return formatted("{}:{}", each->function, each->line); };
        return error
                   ? join(std::vector{error->type, error->message, error->cause, join(error->places, " ", place)}, "|")
                   : "none";
    };
    std::vector<std::string> seen;
    while (job.line() == "stopped") {
        ASSERT_TRUE(eventually([&] { return argument_in_call(job.pid, job.pid, SYS_rt_sigtimedwait).has_value(); }));
        interpreter = interpreter ? std::move(interpreter) : find_python(job.pid).value();
        const python::Thread thread = interpreter->threads().value().at(0);
        seen.push_back(text_of(interpreter->handled_error(thread)) + ", " + text_of(interpreter->uncaught_error()));
        kill(job.pid, SIGUSR1);
    }
    EXPECT_THAT(seen, testing::ElementsAre(
                          "none, none", "KeyError|'ferret'||<module>:32 look_up:20, none",
                          "FileNotFoundError|[Errno 2] No such file or directory: '/no/such/file'||<module>:36, none",
                          "none, Refused|größer als 2 GiB|the cause, 7|<module>:39 fail:24", "none, none"));
}

TEST_P(ReadablePython, GivesItsOwnStacksThoughItsExecutableWasDeleted) {
    const Sandbox sandbox;
    std::filesystem::copy_file(program, sandbox.path("/renamed"));
    PythonJob job(formatted("env 'PYTHONHOME={}' '{}' '{}'", folder, sandbox.path("/renamed"), job_script));
    expect_every_stop(job, [&] { sandbox.remove("/renamed"); });
}

TEST_P(ReadablePython, HasTheSameLineAndColumnsForEachInstruction) {
    PythonJob job(formatted("'{}' '{}' tables", program, job_script));
    const int minor = std::stoi(GetParam().substr(2));
    std::size_t instructions = 0;
    for (std::string line; !(line = job.line()).empty();) {
        const auto words = split(line, '\t');
        std::string table;
        for (std::size_t digit = 0; digit < words.at(1).size(); digit += 2) {
            table += static_cast<char>(parse_number<int>(words[1].substr(digit, 2), 16).value());
        }
        for (std::int64_t index = 0; const std::string_view expected : std::span(words).subspan(2)) {
            ASSERT_EQ(position_of(python::locate(minor, table, parse_number<int>(words[0]).value(), index++)),
                      expected);
            ++instructions;
        }
    }
    EXPECT_GT(instructions, 2000);
}

TEST_P(ReadablePython, ItsLoopsCountersAreReadAndNoDamageToThemDoesHarm) {
    PythonJob job(formatted("'{}' -u '{}/tests/stacks/python/loops.py'", program, SOURCE_FOLDER));
    std::unique_ptr<python::Interpreter> interpreter;
    std::size_t countdown = 0; // to the read that is spoilt
    const auto spoil = [&](std::span<std::byte> bytes) {
        if (std::exchange(countdown, std::max<std::size_t>(countdown, 1) - 1) == 1) {
            std::ranges::fill(bytes, std::byte{0xFF});
        }
    };
    std::map<std::string, std::vector<std::int64_t>> values;
    for (std::string line; !(line = job.line()).empty(); kill(job.pid, SIGUSR1)) {
        ASSERT_TRUE(eventually([&] { return argument_in_call(job.pid, job.pid, SYS_rt_sigtimedwait).has_value(); }));
        interpreter = interpreter ? std::move(interpreter) : find_python(job.pid, spoil).value();
        const python::Stack stack = stack_of(*interpreter, job.pid).value();
        const python::LiveFrame& frame = stack.frames.at(stack.frames.size() - 3); // It called stop and sigwait.
        const std::string_view what = split(line, ' ').back();
        const auto depth = parse_number<std::size_t>(what);
        const python::Counter counter{depth ? "" : what, depth.value_or(0)};
        if (const auto count = interpreter->count(frame, counter)) {
            values[line].push_back(count->value);
        }
        for (std::size_t read = 1; read < 30; ++read) {
            const auto other = find_python(job.pid, spoil).value();
            countdown = read;
            EXPECT_GE(other->count(frame, counter).value_or(python::Count()).value, 0);
            countdown = 0;
        }
    }
    std::vector<std::string> counted;
    for (const auto& [name, seen] : values) {
        counted.emplace_back(split(name, ' ').front());
        ASSERT_EQ(seen.size(), 3) << name;
        EXPECT_EQ(seen[1] - seen[0], 1) << name;
        EXPECT_EQ(seen[2] - seen[1], 1) << name;
    }
    EXPECT_THAT(
        counted,
        testing::UnorderedElementsAreArray(split(
            "range list tuple enumerate zip count islice loader wide-loader bar nested local cell global attribute",
            ' ')));
}

TEST_P(ReadablePython, AThreadThatRunsOnlyCHasAnEmptyStack) {
    PythonJob job(formatted("'{}' -uc 'import _thread, time; _thread.start_new_thread(time.sleep, (600,)); print(1); "
                            "time.sleep(600)'",
                            program));
    ASSERT_EQ(job.line(), "1");
    const auto interpreter = find_python(job.pid).value();
    ASSERT_NE(interpreter, nullptr);
    const auto tids = list_directory(formatted("/proc/{}/task", job.pid)).value();
    ASSERT_EQ(tids.size(), 2);
    for (const std::string& name : tids) {
        const int tid = std::stoi(name);
        EXPECT_TRUE(eventually([&] {
            const auto stack = stack_of(*interpreter, tid);
            return stack && !stack->holds_gil && stack->places.size() == (tid == job.pid ? 1U : 0U);
        }));
    }
}

TEST_P(ReadablePython, ANameThatChangedWhileItWasReadIsNotBelieved) {
    PythonJob job(formatted("'{}' -uc 'import time; print(1); time.sleep(600)'", program));
    ASSERT_EQ(job.line(), "1");
    bool has_spoilt = false;
    const auto spoil = [&](std::span<std::byte> bytes) { // as if it had been freed, and its memory used again
        const auto name = std::ranges::search(bytes, std::as_bytes(std::span(std::string_view("<string>"))));
        if (!name.empty() && bytes.size() <= 256 && !std::exchange(has_spoilt, true)) {
            name.front() = std::byte{'?'};
        }
    };
    const auto interpreter = find_python(job.pid, spoil).value();
    EXPECT_EQ(stack_of(*interpreter, job.pid).value().places.at(0)->file, "<string>");
    EXPECT_TRUE(has_spoilt);
}

class EmbeddedPython : public CondaPython {};

INSTANTIATE_TEST_SUITE_P(Each, EmbeddedPython, testing::Values("3.9", "3.12", "3.14"), python_test_name);

TEST_P(EmbeddedPython, IsFoundOnceAProgramHasLoadedIt) {
    PythonJob job(formatted("'{}' '{}/lib/libpython{}.so' '{}' '{}'", PYTHON_HOST_PROGRAM, folder, GetParam(), program,
                            job_script));
    ASSERT_EQ(job.line(), std::to_string(job.pid));
    EXPECT_EQ(find_python(job.pid).value(), nullptr);
    kill(job.pid, SIGUSR1);
    expect_every_stop(job);
}

class UnreadablePython : public CondaPython {};

INSTANTIATE_TEST_SUITE_P(Each, UnreadablePython, testing::Values("3.8", "3.14t"), python_test_name);

TEST_P(UnreadablePython, IsRefusedWithTheReason) {
    PythonJob job(formatted("'{}' -c 'import time; print(1, flush=True); time.sleep(600)'", program));
    ASSERT_EQ(job.line(), "1");
    const auto found = find_python(job.pid);
    ASSERT_FALSE(found);
    EXPECT_THAT(found.error().cause, HasSubstr(GetParam() == "3.8" ? "older than 3.9" : "free-threaded Python 3.14"));
    EXPECT_THAT(found.error().remedy, HasSubstr("CPython 3.9 to"));
}

/// GPUSCOPE_TEST_PYTHON names another one to try.
TEST(SystemPython, GivesItsOwnStacks) {
    const std::string program = environment_variable("GPUSCOPE_TEST_PYTHON").value_or("/usr/bin/python3");
    PythonJob version(formatted("'{}' -c 'import sys; print(sys.version_info >= (3, 9))'", program));
    if (version.line() != "True" && !environment_variable("GPUSCOPE_NO_SKIP")) {
        GTEST_SKIP() << program << " is missing, or older than 3.9";
    }
    PythonJob job(formatted("'{}' '{}'", program, job_script));
    expect_every_stop(job);
}

TEST(NoPython, IsNoFailure) {
    EXPECT_EQ(find_python(getpid()).value(), nullptr);
    EXPECT_EQ(find_python(0).value(), nullptr);
}

} // namespace
} // namespace gpuscope::test
