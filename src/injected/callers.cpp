#include "injected/callers.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include <sys/stat.h>

namespace gpuscope::injected {
namespace {

constexpr std::size_t most_known_calls = std::size_t{1} << 17U;
constexpr std::size_t longest_function = 300;
/// What is returned in place of a number once there are too many.
constexpr std::int64_t unnumbered = -1;

/// Returns the key's number. A new key gets the next one, which `announce` is called with.
std::int64_t number_in(auto& numbers, const auto& key, std::size_t most, const auto& announce) {
    if (const auto found = numbers.find(key); found != numbers.end()) {
        return found->second;
    }
    if (numbers.size() >= most) {
        return unnumbered;
    }
    const std::int64_t number = std::ssize(numbers);
    announce(number);
    return numbers.emplace(key, number).first->second;
}

} // namespace

Callers::Number Callers::python_frame(const stacks::python::Place& place) {
    return number_in(python_frames_, std::tie(place.line, place.function, place.file), trace::most_frames,
                     [&](Number number) {
                         std::string function = place.function.substr(0, longest_function);
                         std::ranges::replace(function, '\t', ' ');
                         outbox_.line("python", {number, place.line}, function + '\t' + place.file);
                     });
}

Callers::Number Callers::object(const LoadedObject& loaded) {
    return number_in(objects_, loaded.name, trace::most_objects, [&](Number number) {
        const std::string name = loaded.name.empty() ? "/proc/self/exe" : loaded.name;
        struct stat file{};
        stat(name.c_str(), &file);
        std::error_code error;
        const std::string path = std::filesystem::canonical(name, error);
        outbox_.line("object", {number, loaded.name.empty() ? 1 : 0, file.st_size, file.st_mtime}, error ? name : path);
    });
}

Callers::Number Callers::native_frame(std::uintptr_t address) {
    return number_in(native_frames_, address, trace::most_frames, [&](Number number) {
        const std::uintptr_t call = address - 1; // The return address may belong to the next line.
        const auto loaded = object_at(call);
        outbox_.line("native", {number, loaded ? object(*loaded) : unnumbered,
                                loaded ? static_cast<std::int64_t>(call - loaded->bias) : 0});
    });
}

Callers::Number Callers::stack(const SampledCall& call) {
    std::vector<std::int32_t> frames;
    for (const auto& place : std::span(call.python).last(std::min(call.python.size(), trace::deepest_stack))) {
        frames.push_back(static_cast<std::int32_t>(python_frame(*place)));
    }
    for (const std::uintptr_t address : call.native | std::views::reverse) {
        frames.push_back(static_cast<std::int32_t>(native_frame(address)));
    }
    if (std::ranges::count(frames, unnumbered) > 0) {
        return unnumbered;
    }
    return number_in(stacks_, frames, trace::most_stacks, [&](Number number) {
        std::string members;
        for (const std::int32_t frame : frames) {
            members.append(std::to_string(frame)).append(1, ' ');
        }
        outbox_.line("stack", {number}, members);
    });
}

void Callers::add(const SampledCall& call) {
    if (calls_.size() < most_known_calls && call.correlation != 0) {
        calls_.try_emplace(call.correlation, Known{call.time, {{call.tid, stack(call)}, call.weight}});
    }
}

const WeightedCaller* Callers::find(std::uint32_t correlation) const {
    const auto found = calls_.find(correlation);
    return found == calls_.end() ? nullptr : &found->second.caller;
}

void Callers::forget(Nanos before) {
    std::erase_if(calls_, [&](const auto& entry) { return entry.second.time < before; });
}

} // namespace gpuscope::injected
