#include "inputs/profiles/event_sorter.hpp"

#include <algorithm>
#include <tuple>

#include <unistd.h>

#include "base/text.hpp"

namespace gpuscope::profiles {
namespace {

bool comes_first(const Event& one, const Event& other) {
    return std::tie(one.start, other.end, one.kind) < std::tie(other.start, one.end, other.kind);
}

/// The events of one run that have not been visited yet.
struct RunReader {
    EventSorter::Run unread;
    std::vector<Event> events;
    std::size_t next = 0;

    /// False if the file cannot be read.
    bool fill(int file) {
        constexpr std::size_t events_at_once = 4096;
        events.resize(std::min(events_at_once, unread.end - unread.first));
        next = 0;
        const std::size_t bytes = events.size() * sizeof(Event);
        const auto offset = static_cast<off_t>(unread.first * sizeof(Event));
        unread.first += events.size();
        return std::cmp_equal(pread(file, events.data(), bytes, offset), bytes);
    }
};

tl::unexpected<Failure> scratch_failure(std::string_view cause) {
    return fail(formatted("The profile's events could not be sorted in a temporary file: {}.", cause),
                "Set TMPDIR to a folder with more free space.");
}

} // namespace

Result<EventSorter> EventSorter::create(std::size_t run_length) {
    return Draft::create(temporary_name("events"), IfExists::replace).map([&](Draft file) {
        unlink(file.temporary_path().c_str()); // Nothing is left behind then, however the process ends.
        return EventSorter(std::move(file), run_length);
    });
}

void EventSorter::add(const Event& event) {
    waiting_.push_back(event);
    if (waiting_.size() >= run_length_) {
        write_run();
    }
}

// Events with equal times keep their order, because a profiler writes a caller before what it calls.
void EventSorter::write_run() {
    std::ranges::stable_sort(waiting_, comes_first);
    const std::string_view bytes(reinterpret_cast<const char*>(waiting_.data()), waiting_.size() * sizeof(Event));
    write_error_ = write_error_ != 0 ? write_error_ : write_all(file_.fd(), bytes);
    runs_.push_back({written_, written_ + waiting_.size()});
    written_ += waiting_.size();
    waiting_.clear();
}

Result<std::vector<EventSorter::Run>> EventSorter::take_runs() {
    if (!waiting_.empty()) {
        write_run();
    }
    waiting_.shrink_to_fit();
    if (write_error_ != 0) {
        return scratch_failure(error_text(write_error_));
    }
    return std::exchange(runs_, {});
}

Result<void> EventSorter::read(std::span<const Run> runs, const std::function<void(const Event&)>& visit) const {
    std::vector<RunReader> readers;
    for (const Run& run : runs) {
        if (!readers.emplace_back(run).fill(file_.fd())) {
            return scratch_failure("it cannot be read");
        }
    }
    const auto comes_later = [](const RunReader& one, const RunReader& other) {
        return comes_first(other.events[other.next], one.events[one.next]);
    };
    std::ranges::make_heap(readers, comes_later);
    while (!readers.empty()) {
        std::ranges::pop_heap(readers, comes_later);
        RunReader& reader = readers.back();
        visit(reader.events[reader.next++]);
        if (reader.next == reader.events.size() && !reader.fill(file_.fd())) {
            return scratch_failure("it cannot be read");
        }
        if (reader.events.empty()) {
            readers.pop_back();
        } else {
            std::ranges::push_heap(readers, comes_later);
        }
    }
    return {};
}

} // namespace gpuscope::profiles
