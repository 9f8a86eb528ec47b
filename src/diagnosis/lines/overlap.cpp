#include "diagnosis/lines/overlap.hpp"

#include <algorithm>
#include <cmath>

namespace gpuscope::lines {
namespace {

/// A wait proves that the GPU was busy just before it. But a very short one may be only the call's own cost, so it
/// speaks for no more than this many times its length.
constexpr double reach_of_a_wait = 10;
/// A download first waits for the GPU and then copies, and the readings miss much of a slow copy. So if it has surely
/// copied for some time, it may have copied for up to this many times as long again, instead of waiting.
constexpr double reach_of_a_copy = 3;

bool drains_gpu(Role role) {
    return role == Role::wait || role == Role::download;
}

class Loop {
public:
    Loop(std::vector<Stay>& stays, double busy_seconds) : stays_(stays), busy_(busy_seconds) {}

    [[nodiscard]] double open(std::initializer_list<Role> roles) const {
        double seconds = 0;
        for (const Stay& stay : stays_) {
            seconds += std::ranges::count(roles, stay.role) > 0 ? stay.lost_seconds : 0;
        }
        return seconds;
    }

    /// The time of these roles that is too much to have run beside the GPU.
    [[nodiscard]] double excess(std::initializer_list<Role> roles) const { return std::max(open(roles) - busy_, 0.0); }

    /// Gives the stays of these roles as much of the busy time as they have room for, evenly.
    void fill(std::initializer_list<Role> roles, double most = HUGE_VAL) {
        const double all = open(roles);
        const double share = all > 0 ? std::min(std::min(busy_, most) / all, 1.0) : 0;
        for (Stay& stay : stays_) {
            give(stay, std::ranges::count(roles, stay.role) > 0 ? share * stay.lost_seconds : 0);
        }
    }

    /// Gives busy time to the stays next to each anchor, in one direction, until the GPU is known to have run dry. The
    /// anchors share it by their weights, and each has at most `reach` times its weight.
    void spread(const std::vector<double>& weights, bool forward, double reach) {
        double all = 0;
        for (const double weight : weights) {
            all += weight;
        }
        const double each = all > 0 ? std::min(busy_ / all, reach) : 0;
        const std::size_t count = stays_.size();
        double carried = 0;
        for (std::size_t step = 0; step < 2 * count; ++step) { // The second round is for what crosses the loop's end.
            const std::size_t at = forward ? step % count : count - 1 - (step % count);
            carried = drains_gpu(stays_[at].role) && (forward || weights[at] == 0) ? 0 : carried;
            carried -= give(stays_[at], carried);
            carried += step < count ? each * weights[at] : 0;
        }
    }

private:
    double give(Stay& stay, double most) {
        const double given = std::clamp(std::min(most, busy_), 0.0, stay.lost_seconds);
        stay.lost_seconds -= given;
        busy_ -= given;
        return given;
    }

    std::vector<Stay>& stays_;
    double busy_;
};

} // namespace

// The busy time goes first to calls that wait for the GPU, then to the code just before them, then to calls that launch
// work, then to the code just after those, and last to all other code. What is left of a stay is its cost.
//
// For example, a loop launches kernels, logs for 50 ms, waits in `.item()` for 20 ms and scores for 30 ms, and the GPU
// is 70% busy. The wait takes 20 ms of the busy time and the logging the other 50, so only the scoring is blamed.
void find_lost_time(std::vector<Stay>& loop, double busy_seconds, double copy_seconds) {
    using enum Role;
    double in_copies = 0;
    for (const Stay& stay : loop) {
        in_copies += stay.role == download || stay.role == upload ? stay.seconds : 0;
    }
    // The calls that copy are to blame for the copies. What is left of their time, they wait. Copies that take longer
    // than their calls run in the background, like kernels.
    const double copying = in_copies > 0 ? std::min(copy_seconds / in_copies, 1.0) : 0;
    const auto copied = [&](const Stay& stay) {
        return stay.role == download || stay.role == upload ? copying * stay.seconds : 0;
    };
    double downloaded = 0;
    for (Stay& stay : loop) {
        stay.lost_seconds = stay.seconds - copied(stay);
        downloaded += stay.role == download ? copied(stay) : 0;
    }
    const auto busy_time_of = [&](auto is_anchor) {
        std::vector<double> seconds;
        seconds.reserve(loop.size());
        for (const Stay& stay : loop) {
            seconds.push_back(is_anchor(stay.role) ? stay.seconds - copied(stay) - stay.lost_seconds : 0);
        }
        return seconds;
    };
    // From what is surest to have run beside the GPU, to what is least so.
    Loop time(loop, busy_seconds + std::max(copy_seconds - in_copies, 0.0));
    time.fill({wait});
    time.fill({launch}, reach_of_a_copy * (downloaded + time.excess({download})));
    time.fill({download, peer});
    time.spread(busy_time_of(drains_gpu), false, reach_of_a_wait);
    time.fill({upload, launch});
    time.fill({native_call});
    time.spread(busy_time_of([](Role role) { return role == launch || role == native_call; }), true, HUGE_VAL);
    time.fill({interpreter, host});
    for (Stay& stay : loop) {
        stay.lost_seconds += copied(stay);
    }
}

bool comes_before(Frames one, Frames other) {
    // On one line, an expression is evaluated before the longer one that it is part of, and before a library is called.
    const auto order = [](const Frame* frame) {
        return std::tuple<const std::string&, int, bool, std::size_t>(
            frame->file, frame->line, frame->expression.empty(), frame->expression.size());
    };
    return std::ranges::lexicographical_compare(one, other, {}, order, order);
}

} // namespace gpuscope::lines
