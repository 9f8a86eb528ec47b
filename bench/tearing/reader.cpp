// usage: stack-reader PID LOOKS LOOKS_A_SECOND
// Looks at the main thread of a Python process. Prints a line of counts, and then folded stacks as py-spy does.

#include <cstdio>
#include <map>
#include <random>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "stacks/python/interpreter.hpp"

int main(int count, char** arguments) {
    using namespace gpuscope::stacks::python;
    using Clock = std::chrono::steady_clock;
    using Seconds = std::chrono::duration<double>;
    if (count != 4) {
        std::fputs("usage: stack-reader PID LOOKS LOOKS_A_SECOND\n", stderr);
        return 2;
    }
    const std::string folder = std::string("/proc/") + arguments[1];
    const int looks = std::stoi(arguments[2]);
    const int memory = open((folder + "/mem").c_str(), O_RDONLY);
    long reads = 0;
    const auto python = Interpreter::find(folder, [&](std::uint64_t address, std::span<std::byte> into) {
        ++reads;
        return static_cast<std::size_t>(
            std::max<ssize_t>(pread(memory, into.data(), into.size(), static_cast<off_t>(address)), 0));
    });
    const auto threads = python && *python ? (*python)->threads() : std::nullopt;
    if (!threads || threads->empty()) {
        std::fprintf(stderr, "%s\n", python ? "No Python is running there." : python.error().message().c_str());
        return 1;
    }
    reads = 0;
    int dropped = 0;
    Seconds spent{};
    std::map<std::string, int> stacks;
    std::minstd_rand random(std::random_device{}());
    std::uniform_real_distribution pause(0.0, 2 / std::stod(arguments[3]));
    auto due = Clock::now(); // The times do not depend on how long a look takes, which would be a bias.
    for (int look = 0; look < looks; ++look) {
        due += std::chrono::duration_cast<Clock::duration>(Seconds(pause(random)));
        std::this_thread::sleep_until(due);
        const auto start = Clock::now();
        const auto stack = (*python)->stack(threads->front());
        spent += Clock::now() - start;
        if (!stack) {
            ++dropped;
            continue;
        }
        std::string text;
        for (const auto& place : stack->places) {
            text.append(text.empty() ? "" : ";").append(place->function).append(" (").append(place->file);
            text.append(":").append(std::to_string(place->line)).append(")");
        }
        ++stacks[text];
    }
    std::printf("{\"dropped\": %d, \"reads\": %ld, \"seconds\": %f}\n", dropped, reads, spent.count());
    for (const auto& [text, times] : stacks) {
        std::printf("%s %d\n", text.c_str(), times);
    }
}
