#include "model/series.hpp"

#include <algorithm>

namespace gpuscope {
namespace {

/// A point of age A shows only in windows at least A long, and no plot has many more columns than this.
constexpr int points_per_window = 300;

/// Folds the known readings of a span into one.
class Aggregate {
public:
    explicit Aggregate(Kind kind) : kind_(kind) {}

    void add(Reading reading, Duration span) {
        if (!reading.known()) {
            result_ = result_.known() ? result_ : reading;
            return;
        }
        const auto weight = static_cast<double>(span.count());
        weight_ += weight;
        if (result_.known() && kind_ == Kind::gauge) {
            result_ = result_.value() + ((reading.value() - result_.value()) * weight / weight_);
        } else if (result_.known() && kind_ == Kind::level) {
            result_ = std::max(result_.value(), reading.value());
        } else {
            result_ = reading;
        }
    }

    [[nodiscard]] Reading result() const { return result_; }

private:
    Kind kind_;
    Reading result_;
    double weight_ = 0;
};

} // namespace

void Series::add(Instant time, Reading reading) {
    if (!times_.empty() && time <= times_.back()) {
        return;
    }
    if (size() > 1 && reading == readings_.back()) {
        times_.back() = time;
        return;
    }
    times_.push_back(time);
    readings_.push_back(reading);
}

void Series::thin(Instant now, Duration horizon, Kind kind) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size(); ++i) {
        if (times_[i] <= now - horizon) {
            kept = 0; // It ends before the horizon, so it can only mark the beginning.
        } else if (kept >= 2 && readings_[i].known() == readings_[kept - 1].known() &&
                   times_[i] - times_[kept - 2] <= (now - times_[i]) / points_per_window) {
            Aggregate fold(kind);
            fold.add(readings_[kept - 1], times_[kept - 1] - times_[kept - 2]);
            fold.add(readings_[i], times_[i] - times_[kept - 1]);
            readings_[i] = fold.result();
            --kept;
        }
        times_[kept] = times_[i];
        readings_[kept] = readings_[i];
        ++kept;
    }
    times_.resize(kept);
    readings_.resize(kept);
}

std::vector<Reading> Series::resample(Instant end, Duration width, std::size_t count, Kind kind) const {
    std::vector<Reading> spans(count);
    Instant from = end - (width * static_cast<Duration::rep>(count));
    auto i =
        std::max<std::size_t>(1, static_cast<std::size_t>(std::ranges::upper_bound(times_, from) - times_.begin()));
    for (Reading& span : spans) {
        const Instant to = from + width;
        Aggregate fold(kind);
        for (; i < size() && times_[i - 1] < to; ++i) {
            fold.add(readings_[i], std::min(times_[i], to) - std::max(times_[i - 1], from));
            if (times_[i] > to) {
                break; // It reaches into the next span too.
            }
        }
        span = fold.result();
        from = to;
    }
    return spans;
}

} // namespace gpuscope
