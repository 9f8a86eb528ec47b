#include "record/signal_listener.hpp"

#include <numeric>

#include "platform/clock.hpp"
#include "platform/poll_set.hpp"
#include "platform/signals.hpp"
#include "platform/wire.hpp"

namespace gpuscope::record {
namespace {

constexpr Duration timeout = 1s;
/// An older signal was not the one that is asked about.
constexpr Duration lately = 1s;

} // namespace

SignalListener::SignalListener() {
    if (auto helper = Helper::start(signal_listener_role, Helper::Group::ours)) {
        pid_ = helper->pid();
        helper_ = std::move(*helper);
        helper_->release(); // It ends with its channel.
    }
}

std::optional<SignalSet> SignalListener::ask() {
    if (!helper_ || !helper_->channel().send("?")) {
        return std::nullopt;
    }
    if (!helper_->channel().ready_within(timeout)) {
        helper_.reset(); // Its late answer would be taken for the next one.
        return std::nullopt;
    }
    return decode<SignalSet>(helper_->channel().receive().value_or(""));
}

void signal_listener_main() {
    const Channel channel = become_helper(signal_listener_role);
    std::array<int, SIGSYS> all{};
    std::iota(all.begin(), all.end(), 1);
    const SignalQueue signals(all);
    std::array<Instant, NSIG> seen_at{};
    while (true) {
        PollSet poll;
        poll.watch(channel.fd());
        poll.watch(signals.fd());
        poll.wait();
        while (const auto signal = signals.take()) {
            seen_at.at(static_cast<std::size_t>(*signal)) = now();
        }
        if (poll.ready(channel.fd())) {
            SignalSet seen;
            for (std::size_t signal = 1; signal < seen.size(); ++signal) {
                seen[signal] = now() - std::exchange(seen_at[signal], {}) < lately;
            }
            if (!channel.receive() || !channel.send(encode(seen))) {
                std::_Exit(0);
            }
        }
    }
}

} // namespace gpuscope::record
