#include "stacks/traceback_bell.hpp"

#include <array>

#include <sys/inotify.h>
#include <unistd.h>

#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// Answers may take 0.1% of a core in the long run, and this much in advance: all ranks may fail at once.
constexpr int answer_price = 1000;
constexpr Duration answer_credit = answer_price * 200ms;

} // namespace

void TracebackBell::add_script(const std::string& path) {
    if (!events_.valid()) {
        events_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    }
    inotify_add_watch(events_.get(), path.c_str(), IN_OPEN);
}

void TracebackBell::watch(PollSet& poll) const {
    if (paid_at_ <= now() + answer_credit) {
        poll.watch(events_.get());
    }
}

bool TracebackBell::has_rung(const PollSet& poll) {
    std::array<char, 4096> events{};
    return poll.ready(events_.get()) && read(events_.get(), events.data(), events.size()) > 0;
}

void TracebackBell::pay(Duration cost) {
    paid_at_ = std::max(paid_at_, now()) + (cost * answer_price);
}

} // namespace gpuscope::stacks
