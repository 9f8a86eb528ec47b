#pragma once

#include <span>
#include <vector>

#include "model/energy_meter.hpp"
#include "stats/scopes.hpp"

namespace gpuscope {

/// Shares out one GPU's energy among scopes. The card's counter says how much there was between two of its readings,
/// and power says when. Where the counter is missing or jumps, power alone stands in.
class EnergySums {
public:
    explicit EnergySums(std::size_t scopes) : accounts_(scopes) {}

    /// A reading that stands for `seconds`, of which scopes have `shares`.
    void add(double seconds, std::span<const Share> shares, Reading power_watts, const Point& counter_joules);
    /// After the last reading, and before one whose counter also covers time that was not recorded.
    void close() {
        settle(Reason::not_read);
        counter_ = {};
    }
    void write(std::size_t scope, const Device& device, GpuUsage& usage) const;

private:
    /// Since the counter was last read.
    struct Unsettled {
        double joules = 0;
        double seconds = 0;
    };
    struct Account {
        Unsettled unsettled;
        double counted_joules = 0;
        double estimated_joules = 0;
        double integrated_joules = 0; ///< of all its time, from power alone
        bool known = false;
    };

    void settle(Reading counted_joules);

    std::vector<Account> accounts_;
    std::vector<std::size_t> open_;
    Unsettled all_;
    bool any_power_ = false;
    bool always_power_ = true;
    Point counter_;
};

} // namespace gpuscope
