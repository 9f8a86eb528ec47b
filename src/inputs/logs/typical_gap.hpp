#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/time.hpp"

namespace gpuscope::logs {

/// The median of any number of durations, to about 3%, in little memory.
class TypicalGap {
public:
    void add(Duration gap);
    /// In whole milliseconds.
    [[nodiscard]] std::optional<Duration> get() const;

private:
    struct Bucket {
        std::int64_t count = 0;
        Duration sum{};
    };

    std::map<std::uint64_t, Bucket> buckets_;
    std::int64_t count_ = 0;
};

} // namespace gpuscope::logs
