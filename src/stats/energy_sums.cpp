#include "stats/energy_sums.hpp"

namespace gpuscope {

void EnergySums::add(double seconds, std::span<const Share> shares, Reading power_watts, const Point& counter_joules) {
    const double watts = power_watts.value_or(0);
    any_power_ = any_power_ || power_watts.known();
    always_power_ = always_power_ && watts > 0;
    all_ = {all_.joules + (watts * seconds), all_.seconds + seconds};
    for (const Share& share : shares) {
        Unsettled& own = accounts_[share.scope].unsettled;
        if (own.seconds == 0) {
            open_.push_back(share.scope);
        }
        own = {own.joules + (watts * share.seconds), own.seconds + share.seconds};
    }
    // Between its readings the counter's last value is repeated.
    if (counter_joules.reading.known() && counter_joules.reading != counter_.reading) {
        settle(joules_between(counter_, counter_joules));
        counter_ = counter_joules;
    }
}

void EnergySums::settle(Reading counted_joules) {
    for (const std::size_t scope : open_) {
        Account& account = accounts_[scope];
        const Unsettled own = std::exchange(account.unsettled, {});
        if (counted_joules.known()) {
            account.counted_joules +=
                counted_joules.value() * (always_power_ ? own.joules / all_.joules : own.seconds / all_.seconds);
        } else {
            account.estimated_joules += own.joules;
        }
        account.integrated_joules += own.joules;
        account.known = account.known || counted_joules.known() || any_power_;
    }
    open_.clear();
    all_ = {};
    any_power_ = false;
    always_power_ = true;
}

void EnergySums::write(std::size_t scope, const Device& device, GpuUsage& usage) const {
    // The moment before the driver first answers is always estimated. Power is good to some 10% there.
    constexpr double notable_share = 0.1;
    const Account& account = accounts_[scope];
    if (account.counted_joules > 0 && device.counts_module_energy()) {
        usage.module_energy_joules = account.counted_joules + account.estimated_joules;
        usage.energy_joules = account.integrated_joules > 0 ? Reading(account.integrated_joules) : Reason::not_recorded;
        usage.energy_estimated = true;
    } else if (account.known) {
        usage.energy_joules = account.counted_joules + account.estimated_joules;
        usage.energy_estimated = account.estimated_joules > notable_share * usage.energy_joules.value();
    }
}

} // namespace gpuscope
