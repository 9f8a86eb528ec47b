#include "inputs/logs/typical_gap.hpp"

#include <algorithm>
#include <bit>

namespace gpuscope::logs {

void TypicalGap::add(Duration gap) {
    constexpr int kept_bits = 6;
    const auto length = static_cast<std::uint64_t>(gap.count());
    const int dropped_bits = std::max(static_cast<int>(std::bit_width(length)) - kept_bits, 0);
    Bucket& bucket = buckets_[length >> dropped_bits << dropped_bits];
    ++bucket.count;
    bucket.sum += gap;
    ++count_;
}

std::optional<Duration> TypicalGap::get() const {
    std::int64_t seen = 0;
    for (const auto& [length, bucket] : buckets_) {
        seen += bucket.count;
        if (2 * seen >= count_) {
            return std::chrono::round<std::chrono::milliseconds>(bucket.sum / bucket.count);
        }
    }
    return std::nullopt;
}

} // namespace gpuscope::logs
