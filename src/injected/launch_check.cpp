#include "injected/launch_check.hpp"

#include <algorithm>

namespace gpuscope::injected {
namespace {

constexpr std::size_t most_open_launches = std::size_t{1} << 20U;

} // namespace

void LaunchCheck::add(const Record& record) {
    if (record.role == Role::capture_begin) {
        capture_changes_.emplace(record.span.from, 1);
    } else if (record.role == Role::capture_end) {
        capture_changes_.emplace(record.span.to, -1);
    } else if (record.role != Role::summed || record.on_gpu()) {
        Launch& launch = launches_[record.correlation];
        launch.time = std::max(launch.time, record.span.to);
        (record.role == Role::launch ? launch.called : launch.ran) = true;
    }
}

std::vector<Nanos> LaunchCheck::take_lost(Nanos until) {
    const bool crowded = launches_.size() > most_open_launches;
    std::vector<Nanos> unmatched;
    std::erase_if(launches_, [&](const auto& entry) {
        const Launch& launch = entry.second;
        if (!launch.ran && launch.time < until) {
            unmatched.push_back(launch.time);
        }
        return launch.time < until || (launch.ran && (launch.called || crowded));
    });
    std::ranges::sort(unmatched);
    const auto is_capturing_at = [&](Nanos time) {
        while (!capture_changes_.empty() && capture_changes_.begin()->first < time) {
            open_captures_ = std::max(open_captures_ + capture_changes_.extract(capture_changes_.begin()).mapped(), 0);
        }
        return open_captures_ > 0;
    };
    std::vector<Nanos> lost;
    for (const Nanos time : unmatched) {
        if (!is_capturing_at(time)) {
            lost.push_back(time);
        }
    }
    is_capturing_at(until);
    return lost;
}

} // namespace gpuscope::injected
