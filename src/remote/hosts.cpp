#include "remote/hosts.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "platform/clock.hpp"
#include "platform/helper.hpp"
#include "remote/session.hpp"
#include "remote/ssh.hpp"

namespace gpuscope::remote {
namespace {

constexpr Duration first_pause = 1s;
constexpr Duration longest_pause = 10s;
/// fail2ban bans after five failed logins in ten minutes. These pauses allow four.
constexpr Duration first_rare_pause = 10s;
constexpr Duration longest_rare_pause = 10min;
constexpr int rare_pause_growth = 4;
constexpr Duration quick_pause = 250ms;
constexpr int most_quick_retries = 5;
/// What a host may be late by, beyond a second interval, before its last readings no longer count as present.
constexpr Duration allowed_delay = 3s;
/// After a sample, no host is read for a tenth of the interval, or for this long. Waking up for each of many hosts
/// would cost more than all the rest, and one that floods us could take all our time.
constexpr Duration longest_rest = 100ms;
/// Starting an ssh takes milliseconds, and keys must be answered in between.
constexpr int most_starts_at_once = 2;

/// Keeps the GPUs' names, and nothing that could be taken for their present state.
void forget_readings(Sample& sample, Failure why, Instant time) {
    sample.failure = std::move(why);
    sample.host.fill(Reason::stale);
    for (GpuSample& gpu : sample.gpus) {
        gpu = {.device = gpu.device,
               .status = GpuStatus::stale,
               .problem = {"its host sends no readings"},
               .read_at = gpu.read_at,
               .silent_since = gpu.read_at.value_or(time),
               .processes_unknown = Reason::stale};
        gpu.readings.fill(Reason::stale);
    }
}

} // namespace

class Hosts::Link {
public:
    Link(RemoteHost& host, const Options& options) : host_(host), options_(options) {}

    void watch(PollSet& poll) const {
        if (connection_) {
            connection_->ssh.watch(poll);
            poll.wake_by(std::min({host_.status < HostStatus::slow ? slow_at() : never, give_up_at(), next_request()}));
        }
        poll.wake_by(repeat_at());
    }

    [[nodiscard]] Instant connect_at() const { return connection_ ? never : retry_at_; }

    /// True if it has failed at once, and so has a new sample.
    bool connect(Instant time) {
        connection_ = std::make_unique<Connection>(options_.interval, time);
        const auto started = connection_->ssh.start(host_.name, remote_command(options_), options_.timeout);
        return !started && end({started.error()}, time);
    }

    /// True if the host has a new sample.
    bool advance(const PollSet& poll, Instant time) {
        if (connection_ && take_news(poll, time)) {
            return true;
        }
        if (time < repeat_at()) {
            return false;
        }
        host_.sample.time = time;
        return true;
    }

    void retry_now() { retry_at_ = {}; }

private:
    struct Connection {
        Connection(Duration interval, Instant time) : session(interval), started_at(time) {}

        Ssh ssh;
        Session session;
        Instant started_at;
        std::optional<Instant> sampled_at;
    };

    [[nodiscard]] Instant slow_at() const {
        const auto& sampled_at = connection_->sampled_at;
        return sampled_at ? *sampled_at + (2 * options_.interval) + allowed_delay
                          : connection_->started_at + options_.timeout;
    }
    [[nodiscard]] Instant give_up_at() const { return slow_at() + options_.timeout; }
    [[nodiscard]] Instant next_request() const {
        const Decoder* const decoder = connection_->session.decoder();
        return decoder != nullptr && !options_.once ? decoder->next_request() : never;
    }
    [[nodiscard]] Instant repeat_at() const {
        return host_.status == HostStatus::up ? never : host_.sample.time + options_.interval;
    }

    bool take_news(const PollSet& poll, Instant time) {
        Connection& connection = *connection_;
        // If we were suspended since the wait, the silence is ours.
        const std::string_view output = connection.ssh.read(poll, time >= slow_at());
        const auto has_sample = connection.session.take(output, time, host_);
        if (!has_sample) {
            return end({has_sample.error(), Refusal::Retry::rarely}, time);
        }
        if (*has_sample) {
            host_.status = HostStatus::up;
            connection.sampled_at = time;
            if (options_.once && has_answered(host_)) {
                connection_.reset();
                retry_at_ = never;
            }
            return true;
        }
        if (connection.ssh.has_ended()) {
            return end(why_ended(), time);
        }
        if (time >= next_request()) {
            connection.ssh.send_empty_line();
            connection.session.decoder()->requested();
        }
        if (time >= give_up_at()) {
            return end({why_silent(time)}, time);
        }
        if (time >= slow_at() && host_.status < HostStatus::slow) {
            return set_status(HostStatus::slow, why_silent(time), time);
        }
        return false;
    }

    [[nodiscard]] Refusal why_ended() const {
        const std::string& errors = connection_->ssh.errors();
        if (connection_->session.decoder() == nullptr) {
            return explain_refusal(errors, connection_->session.banner(), host_.name);
        }
        return {{"The connection was lost." + last_message(errors), formatted("Try `ssh {}`.", host_.name)}};
    }

    [[nodiscard]] Failure why_silent(Instant time) const {
        if (connection_->sampled_at) {
            const Duration silence = time - *connection_->sampled_at;
            return {formatted("It has sent nothing since {}.", local_time_text(anchor_now().unix_time - silence)),
                    "The host may be overloaded, or the network may be down."};
        }
        const bool has_begun = connection_->session.decoder() != nullptr;
        return {formatted("It {} within {:g} s.", has_begun ? "gave no readings" : "did not answer",
                          to_seconds(options_.timeout)),
                formatted("Try `ssh {}{}`, or give a longer --timeout.{}", host_.name, has_begun ? " nvidia-smi" : "",
                          last_message(connection_->ssh.errors()))};
    }

    /// Closes the connection, and plans the next. True unless that is too soon for the user to be told.
    bool end(Refusal why, Instant time) {
        if (connection_->sampled_at && *connection_->sampled_at - connection_->started_at > longest_pause) {
            pause_ = {};
            quick_retries_ = 0;
        }
        connection_.reset();
        if (why.retry == Refusal::Retry::at_once && quick_retries_ < most_quick_retries) {
            retry_at_ = time + (quick_pause * ++quick_retries_);
            return false;
        }
        pause_ = why.retry == Refusal::Retry::rarely
                     ? std::clamp<Duration>(pause_ * rare_pause_growth, first_rare_pause, longest_rare_pause)
                     : std::clamp<Duration>(pause_ * 2, first_pause, longest_pause);
        retry_at_ = options_.once ? never : time + pause_;
        return set_status(HostStatus::down, std::move(why.failure), time);
    }

    bool set_status(HostStatus status, Failure why, Instant time) {
        host_.status = status;
        host_.sample.time = time;
        forget_readings(host_.sample, std::move(why), time);
        return true;
    }

    RemoteHost& host_;
    const Options& options_;
    std::unique_ptr<Connection> connection_;
    Instant retry_at_;
    Duration pause_{};
    int quick_retries_ = 0;
};

Hosts::Hosts(Options options) : options_(std::move(options)), hosts_(options_.hosts.size()) {
    allow_many_open_files(); // Each host takes two.
    const Anchor start = anchor_now();
    for (std::size_t i = 0; RemoteHost& host : hosts_) {
        host.name = options_.hosts[i++];
        host.sample = {.time = start.instant, .anchor = start, .hostname = host.name};
        host.sample.failure = {"gpuscope is connecting to it."};
        links_.push_back(std::make_unique<Link>(host, options_));
    }
}

Hosts::~Hosts() = default;

void Hosts::watch(PollSet& poll) {
    is_resting_ = now() < rests_until_;
    poll.wake_by(is_resting_ ? rests_until_ : never);
    for (const auto& link : links_) {
        poll.wake_by(link->connect_at());
        if (!is_resting_) {
            link->watch(poll);
        }
    }
}

std::vector<std::size_t> Hosts::advance(const PollSet& poll) {
    const Instant time = now();
    std::vector<std::size_t> changed;
    for (std::size_t i = 0; i < links_.size() && !is_resting_; ++i) {
        if (links_[i]->advance(poll, time)) {
            changed.push_back(i);
        }
    }
    if (!changed.empty() && !options_.once) {
        rests_until_ = time + std::min(options_.interval / 10, longest_rest);
    }
    int starts = 0;
    for (std::size_t i = 0; i < links_.size() && starts < most_starts_at_once; ++i) {
        if (time >= links_[i]->connect_at()) {
            ++starts;
            if (links_[i]->connect(time)) {
                changed.push_back(i);
            }
        }
    }
    collect_helpers();
    return changed;
}

void Hosts::retry_now() {
    std::ranges::for_each(links_, &Link::retry_now);
}

bool has_answered(const RemoteHost& host) {
    const Sample& sample = host.sample;
    return host.status != HostStatus::connecting &&
           (sample.failure || (!sample.gpus.empty() && std::ranges::none_of(sample.gpus, is_opening)));
}

std::vector<RemoteHost> read_once(Options options) {
    options.once = true;
    const Instant deadline = now() + options.timeout + 1s; // Each host's own time-out comes first.
    Hosts hosts(std::move(options));
    while (now() < deadline && !std::ranges::all_of(hosts.all(), has_answered)) {
        PollSet poll;
        poll.wake_by(deadline);
        hosts.watch(poll);
        poll.wait();
        hosts.advance(poll);
    }
    return hosts.all();
}

} // namespace gpuscope::remote
