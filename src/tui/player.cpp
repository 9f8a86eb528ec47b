#include "tui/player.hpp"

#include <algorithm>
#include <cmath>

#include "tui/state.hpp"

namespace gpuscope::tui {
namespace {

constexpr int slowest = -2;
constexpr int fastest = 12; // a week in two and a half minutes
constexpr Duration refresh_period = 1s;
/// Between two looks at the keyboard.
constexpr int samples_per_read = 1024;
/// After a jump, what is read seldom is unknown for a while. That while must lie before the window.
constexpr Duration lead_in = 15s;
/// More than this between two calls means that we were suspended, which is no time to play.
constexpr Duration longest_frame = 1s;
constexpr std::ptrdiff_t most_events = 256;

std::vector<Event> events_until(const std::vector<Event>& all, Instant time) {
    const auto end = std::ranges::upper_bound(all, time, {}, &Event::time);
    return {end - std::min(end - all.begin(), most_events), end};
}

} // namespace

const StepIndex* Data::steps() const {
    return replay != nullptr && !replay->steps().empty() ? &replay->steps() : nullptr;
}

Player::Player(const Excerpt& excerpt, std::string name)
    : excerpt_(excerpt), name_(std::move(name)), steps_(excerpt.recording.steps()), timeline_(interval()),
      history_(excerpt.recording) {
    find_first_sample();
    position_ = first_;
    forget_history(start());
    while (loading()) {
        load(first_ - start());
    }
}

Duration Player::interval() const {
    return info().interval > 0s ? std::max<Duration>(info().interval, 1ms) : 1s;
}

double Player::speed() const {
    return std::exp2(doublings_);
}

bool Player::growing() const {
    return !settled() && since_growth_ && *since_growth_ < 10s + (2 * interval());
}

/// The driver may take seconds to start, and a replay should not open on that.
void Player::find_first_sample() {
    const Instant limit = std::min(end(), start() + lead_in + interval());
    std::optional<Instant> any;
    std::optional<Instant> with_gpus;
    note(excerpt_.recording.read(start(), limit, [&](const Sample& sample) {
        any = any.value_or(sample.time);
        if (!with_gpus &&
            std::ranges::any_of(sample.gpus, [](const GpuSample& gpu) { return gpu.read_at.has_value(); })) {
            with_gpus = sample.time;
        }
    }));
    first_ = with_gpus.value_or(any.value_or(start()));
}

Duration Player::stride(Stride size, Duration window) const {
    constexpr int small_strides_per_window = 12;
    if (size == Stride::small) {
        return std::max(window / small_strides_per_window, interval());
    }
    return std::max(size == Stride::window ? window : (end() - start()) / 10, interval());
}

void Player::seek(Instant time) {
    position_ = std::clamp(time, std::min(first_, end()), end());
}

void Player::seek_step(int direction, std::size_t levels) {
    // Ranks begin the same step moments apart. And while it plays, going back must gain on it.
    const Duration near = std::min<Duration>(interval(), 1s) / 2;
    const Duration played = paused_ ? 0s : from_seconds(speed());
    const auto step =
        direction > 0 ? steps_.after(position_ + near, levels) : steps_.before(position_ - near - played, levels);
    if (step) {
        seek(steps_[*step].start);
    } else {
        seek(direction > 0 ? end() : start());
    }
}

void Player::control(Action action, Duration window) {
    failure_.reset();
    switch (action.verb) {
    case Verb::pause:
        paused_ = !paused_;
        if (!paused_ && at_end() && settled()) {
            seek(start());
        }
        break;
    case Verb::seek_back:
        seek(position_ - stride(static_cast<Stride>(action.argument), window));
        break;
    case Verb::seek_forward:
        seek(position_ + stride(static_cast<Stride>(action.argument), window));
        break;
    case Verb::seek_to:
        seek(action.argument >= whole_recording
                 ? end()
                 : start() + from_seconds(to_seconds(end() - start()) * action.argument / whole_recording));
        break;
    case Verb::seek_step:
        seek_step(action.argument, StepTracker::deepest);
        break;
    case Verb::seek_outer_step:
        seek_step(action.argument, 1);
        break;
    case Verb::change_speed:
        doublings_ = std::clamp(doublings_ + action.argument, slowest, fastest);
        break;
    default:
        break;
    }
}

bool Player::advance(Duration elapsed, Duration window) {
    bool changed = follow(elapsed);
    // It waits for the reading, so a speed that the disk cannot keep up with is only slower.
    if (!paused_ && !loading()) {
        const Instant before = position_;
        seek(position_ + from_seconds(to_seconds(std::min(elapsed, longest_frame)) * speed()));
        paused_ = at_end() && settled();
        changed = changed || position_ != before || paused_;
    }
    // Half a history is not worth drawing: at a high speed it would flicker.
    return (load(window) || changed) && !loading();
}

std::optional<Duration> Player::next_work() const {
    if (loading()) {
        return 0s;
    }
    if (!paused_ && (!at_end() || settled())) {
        return std::clamp<Duration>(from_seconds(to_seconds(interval()) / speed()), 100ms, 250ms);
    }
    return settled() ? std::nullopt : std::optional(refresh_period - since_refresh_);
}

/// Takes in what a recorder has added.
bool Player::follow(Duration elapsed) {
    since_refresh_ += elapsed;
    if (settled() || since_refresh_ < refresh_period) {
        return false;
    }
    const bool was_growing = growing();
    const Duration waited = std::exchange(since_refresh_, 0s);
    const Result<bool> grew = excerpt_.recording.refresh();
    note(grew.map([](bool) {}));
    if (grew == false) {
        since_growth_ = since_growth_ ? std::optional(*since_growth_ + waited) : std::nullopt;
        return growing() != was_growing;
    }
    steps_ = StepIndex(excerpt_.recording.steps());
    since_growth_ = grew ? std::optional<Duration>(0s) : std::nullopt;
    seek(position_);
    return true;
}

void Player::forget_history(Instant from) {
    timeline_ = Timeline(interval());
    history_ = WindowDiagnosis(excerpt_.recording);
    sample_ = {.time = position_, .anchor = info().start, .hostname = info().hostname, .driver = info().driver};
    has_sample_ = false;
    read_from_ = from;
    read_to_ = from - 1us;
}

bool Player::load(Duration window) {
    const Instant from = std::max(position_ - window - lead_in - interval(), start());
    if (position_ < read_to_ || from < read_from_ || from > read_to_ + 1us) {
        forget_history(from);
    }
    if (!loading()) {
        return false;
    }
    const Instant to = std::min(position_, read_to_ + (interval() * samples_per_read));
    note(excerpt_.recording.read(read_to_ + 1us, to, [&](const Sample& sample) {
        timeline_.add(sample);
        history_.add(sample);
        sample_ = sample;
        has_sample_ = true;
    }));
    read_to_ = to;
    sample_.events = events_until(excerpt_.recording.events(), to);
    return true;
}

/// A damaged part stops the replay, but does not end it: the rest may be sound.
void Player::note(const Result<void>& result) {
    if (!result) {
        failure_ = result.error();
        paused_ = true;
    }
}

} // namespace gpuscope::tui
