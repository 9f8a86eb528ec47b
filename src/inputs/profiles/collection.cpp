#include "inputs/profiles/collection.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope::profiles {
namespace {

constexpr std::int64_t most_events = 200'000'000;
constexpr std::size_t most_name_bytes = std::size_t{32} << 20U;
constexpr std::size_t most_threads = 16'384; // in one file
constexpr std::size_t most_lanes = 1024;
/// Later copies are still counted, but a thread's time in them is not told apart by direction.
constexpr std::size_t most_routes = 500'000;

/// What PyTorch's profiler adds to a thread's time for each event. docs/reference/cost.md has the method.
double overhead_of(Kind kind) {
    return kind == Kind::python ? 0.4e-6 : kind >= Kind::kernel ? 0 : 3e-6;
}

} // namespace

std::size_t Collection::process(int pid) {
    std::vector<ProfileFile::Process>& all = file().processes;
    const auto found = std::ranges::find(all, pid, &ProfileFile::Process::pid);
    if (found != all.end()) {
        return static_cast<std::size_t>(found - all.begin());
    }
    all.push_back({.pid = pid});
    return all.size() - 1;
}

std::uint32_t Collection::thread(std::size_t process, std::int64_t tid) {
    const auto [known, is_new] = threads_.try_emplace({process, tid}, file().threads.size());
    if (is_new) {
        file().threads.push_back({process, tid});
    }
    return known->second;
}

std::uint32_t Collection::lane(std::size_t process, int gpu) {
    std::vector<ProfileFile::Lane>& all = file().lanes;
    const auto found =
        std::ranges::find_if(all, [&](const auto& each) { return each.process == process && each.gpu == gpu; });
    if (found != all.end()) {
        return static_cast<std::uint32_t>(found - all.begin());
    }
    ++lane_count_;
    all.push_back({process, gpu});
    return static_cast<std::uint32_t>(all.size() - 1);
}

void Collection::add(Event event, std::string_view name) {
    // CUPTI gives a time of 0 to work that it could not time.
    constexpr Nanos minute = 60'000'000'000;
    const Extent& others = file().of_threads;
    const bool is_untimed = event.start == 0 && (event.end == 0 || (!others.empty() && others.start > minute));
    if (event.start < -latest_time || event.end < event.start || event.end > latest_time || is_untimed) {
        bad_events += event.is_on_gpu() ? 1 : 0;
        return;
    }
    ProfileFile& own = file();
    event.name = names.number_of(event.kind, name);
    Name& meaning = names[event.name];
    event.kind = meaning.kind;
    if (event.is_on_gpu()) {
        own.of_gpus.add(event.start, event.end);
        own.has_kernels = own.has_kernels || event.kind == Kind::kernel;
        if (event.kind == Kind::copy && name != "fill" && route_count_++ < most_routes) {
            own.routes[call_key(own.lanes[event.place].process, event.correlation)] = event.name;
        }
    } else {
        ProfileFile::Thread& thread = own.threads[event.place];
        // Python calls that were under way when the profiler stopped may end long after everything else.
        own.of_threads.add(event.start, event.kind == Kind::python ? event.start : event.end);
        own.has_python_calls = own.has_python_calls || event.kind == Kind::python;
        own.processes[thread.process].overhead_seconds += overhead_of(event.kind);
        thread.launches += meaning.call == Call::launch ? 1 : 0;
        if (event.kind == Kind::range) {
            thread.has_iterations = thread.has_iterations || meaning.text == profiled_iteration;
            meaning.count += 1;
            meaning.seconds += static_cast<double>(event.end - event.start) / 1e9;
        }
    }
    ++event_count_;
    events.add(event);
}

Result<void> Collection::check_limits() const {
    const ProfileFile& own = files.back();
    const auto too_much = [&](const std::string& what) {
        return fail(formatted("With {}, the profile has more than {}.", own.path, what),
                    "Profile fewer iterations, or give fewer of its files.");
    };
    if (event_count_ > most_events) {
        return too_much(formatted("{} million events", most_events / 1'000'000));
    }
    if (names.bytes() > most_name_bytes) {
        return too_much(formatted("{} MiB of different names", most_name_bytes >> 20U));
    }
    if (own.threads.size() > most_threads) {
        return too_much(formatted("{} threads in one file", most_threads));
    }
    if (std::max({lane_count_, own.gpus.size(), own.processes.size()}) > most_lanes) {
        return too_much(formatted("{} GPUs or processes", most_lanes));
    }
    return {};
}

Result<void> Collection::close_file() {
    threads_.clear();
    return events.take_runs().map([&](std::vector<EventSorter::Run> runs) { file().runs = std::move(runs); });
}

} // namespace gpuscope::profiles
