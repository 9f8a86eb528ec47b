#include "stacks/python/cpython.hpp"

#include <algorithm>
#include <set>

#include <pthread.h>

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t most_interpreters = 256;
constexpr std::size_t most_thread_states = 8192;
constexpr std::ptrdiff_t frames_kept_at_each_end = 128;
constexpr int attempts_at_a_stack = 6;
constexpr std::size_t gil_bytes = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));

/// Where glibc keeps the kernel's id of a thread, in what its pthread_t points to.
#ifdef __x86_64__
constexpr std::size_t pthread_tid = 720;
#else
constexpr std::size_t pthread_tid = 208;
#endif

} // namespace

bool CPython::list_states(Address interpreter, std::vector<State>& states) const {
    const Layout& layout = found_.layout;
    for (Address address = read_value(read_, interpreter + layout.interpreter_threads).value_or(0); address != 0;) {
        const Copy state(read_, address, std::max(layout.thread_pthread, layout.thread_tid) + sizeof(Address));
        if (state.at(Layout::thread_interpreter) != interpreter || states.size() == most_thread_states) {
            return false;
        }
        // Python has no such id before 3.11, and may keep the parent's after a fork. The kernel keeps glibc's right.
        const Address pthread = state.at(layout.thread_pthread);
        int tid = layout.minor >= 11 ? state.at<int>(layout.thread_tid) : 0;
        if (found_.has_glibc) {
            tid = read_value<int>(read_, pthread + pthread_tid).value_or(0);
        }
        states.push_back({address, pthread, std::max(tid, 0)});
        address = state.at(Layout::thread_next);
    }
    return true;
}

std::optional<std::vector<Thread>> CPython::threads() {
    const Layout& layout = found_.layout;
    std::vector<State> states;
    std::set<Address> gils;
    auto interpreter = read_value(read_, found_.runtime + layout.runtime_interpreters);
    for (std::size_t count = 0; interpreter != 0U; ++count) {
        if (!interpreter || count == most_interpreters || !list_states(*interpreter, states)) {
            return std::nullopt;
        }
        gils.insert(layout.minor < 12 ? found_.runtime + layout.runtime_gil
                                      : read_value(read_, *interpreter + layout.interpreter_gil).value_or(0));
        main_interpreter_ = *interpreter; // It is the last of the list.
        interpreter = read_value(read_, *interpreter + layout.interpreter_next);
    }
    gils.erase(0);
    gils_.assign(gils.begin(), gils.end());
    states_.assign(states.rbegin(), states.rend());
    std::vector<Thread> threads;
    std::set<Address> seen{0}; // A thread that has not started has no pthread_t yet.
    for (const State& state : states_) {
        if (seen.insert(state.pthread).second) {
            threads.push_back({state.address, state.tid});
        }
    }
    return threads;
}

bool CPython::is_gil(std::uint64_t address) const {
    return std::ranges::any_of(gils_, [&](Address gil) { return address - gil < gil_bytes; });
}

bool CPython::holds_gil(std::span<const Address> states) const {
    return std::ranges::any_of(gils_, [&](Address address) {
        const Copy gil(read_, address, Layout::gil_locked + sizeof(int));
        return gil.at<int>(Layout::gil_locked) == 1 && std::ranges::count(states, gil.at(Layout::gil_holder)) > 0;
    });
}

bool CPython::append_places(Address state, Stack& stack) {
    static const auto gap = std::make_shared<const Place>(Place{.function = "[more frames]"});
    const TearCheck::Walk walk = [&](Address outermost) { return walk_frames(read_, found_.layout, state, outermost); };
    const auto frames = walk(0);
    if (!frames || frames->empty()) {
        return frames.has_value();
    }
    const auto sound = std::span(*frames).first(tears_.sound_frames(*frames, walk));
    auto places = places_.of(sound);
    if (places.size() < sound.size()) { // New code was read right if it is still running, and reads the same again.
        const std::size_t running = frames_in_common(sound, walk(0).value_or(std::vector<RawFrame>()));
        if (running > places.size()) {
            places = places_.of(sound.first(running));
        }
    }
    if (places.empty()) {
        return false;
    }
    stack.frames.reserve(places.size());
    for (std::size_t at = 0; at < std::min<std::size_t>(places.size(), frames_kept_at_each_end); ++at) {
        stack.frames.push_back({places[at].get(), sound[at].address, sound[at].code});
    }
    std::erase(places, nullptr);
    if (std::ssize(places) > 2 * frames_kept_at_each_end) {
        places.insert(places.erase(places.begin() + frames_kept_at_each_end, places.end() - frames_kept_at_each_end),
                      gap);
    }
    std::ranges::move(places, std::back_inserter(stack.places));
    return true;
}

std::optional<Stack> CPython::stack(const Thread& thread) {
    const auto pthread_of = [&](Address state) { return read_value(read_, state + found_.layout.thread_pthread); };
    const auto pthread = pthread_of(thread.address);
    const auto listed = std::ranges::find(states_, thread.address, &State::address);
    if (!pthread || (listed != states_.end() && listed->pthread != pthread)) {
        return std::nullopt;
    }
    std::vector<Address> states{thread.address};
    for (const State& state : states_) {
        if (state.pthread == pthread && state.address != thread.address && pthread_of(state.address) == pthread) {
            states.push_back(state.address);
        }
    }
    for (int attempt = 0; attempt < attempts_at_a_stack; ++attempt) {
        Stack stack{.holds_gil = holds_gil(states)};
        if (std::ranges::all_of(states, [&](Address state) { return append_places(state, stack); })) {
            return stack;
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::stacks::python
