#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/thresholds.hpp"
#include "diagnosis/verdict_rule.hpp"

namespace gpuscope {
namespace {

using evidence::Load;
using evidence::Signal;
using phrase::percent;
using enum Confidence;

struct Unit {
    std::string_view name;
    Signal signal;
    double share = 0;
};

Unit busiest_unit(const Load& load) {
    const auto unit = [&](std::string_view name, Signal signal) {
        return Unit{name, signal, load.while_busy(signal).value_or(0)};
    };
    return std::ranges::max({unit("FP32 units", Signal::fp32), unit("tensor cores", Signal::tensor),
                             unit("FP64 units", Signal::fp64), unit("FP16 units", Signal::fp16)},
                            {}, &Unit::share);
}

/// Little of the chip is used. Between GPUs of one job, that is what a collective looks like too.
Assessment judge_small(const Hearing& hearing, Confidence confidence, const std::string& grounds) {
    const Load& load = hearing.load;
    const double nvlink = load.level(Signal::nvlink);
    const auto [less, more] = std::minmax({load.level(Signal::pcie_in), load.level(Signal::pcie_out)});
    const bool has_peers = hearing.team.size() > 1 || hearing.setting.has_other_ranks();
    if (nvlink >= threshold::collective_traffic) {
        return hearing.rule(Verdict::communication,
                            nvlink >= threshold::heavy_collective_traffic ? std::min(confidence, likely) : possible,
                            formatted("{} NVLink carried {}.", grounds, phrase::rate(nvlink)), Topic::communication);
    }
    if (has_peers && less >= threshold::collective_traffic && less >= threshold::both_ways * more) {
        return hearing.rule(Verdict::communication, possible,
                            formatted("{} PCIe carried {} or more each way.", grounds, phrase::rate(less)),
                            Topic::communication);
    }
    if (hearing.team.size() > 1) {
        return hearing.rule(Verdict::underfilled, possible,
                            grounds + " A GPU that waits for another in a collective looks the same.",
                            Topic::underfilled);
    }
    return hearing.rule(Verdict::underfilled, confidence, grounds, Topic::underfilled);
}

Assessment judge_by_counters(const Hearing& hearing, const std::string& worked) {
    const Load& load = hearing.load;
    const double fill = load.while_busy(Signal::sm).value();
    const double dram = load.while_busy(Signal::dram).value_or(0);
    const Reading occupancy = load.while_busy(Signal::occupancy);
    const Unit unit = busiest_unit(load);
    const double most = std::max(unit.share, dram);
    const bool steady = load.budget.share(Use::working) >= threshold::full;
    const std::string on_sms = formatted("{}, and then on {} of its SMs", worked, percent(fill));
    const std::string units = formatted("{}: its {} ran at {} of their peak, and its memory at {}.", on_sms, unit.name,
                                        percent(unit.share), percent(dram));
    if (most >= threshold::limiting_unit) {
        const Confidence confidence = steady && most >= threshold::saturated_unit ? confirmed : likely;
        return dram > unit.share ? hearing.rule(Verdict::gpu_memory_bandwidth, confidence, units, Topic::bandwidth)
                                 : hearing.rule(Verdict::gpu_compute, confidence, units,
                                                unit.signal == Signal::tensor ? Topic::tensor_cores : Topic::compute);
    }
    if (fill < threshold::small_fill) {
        return judge_small(hearing, steady && fill < threshold::small_unit ? confirmed : likely, on_sms + ".");
    }
    // An SM that is active holds a warp, so an occupancy of nothing is no reading.
    if (occupancy.value_or(0) > 0 && occupancy.value() < threshold::small_occupancy && most < threshold::small_unit) {
        return judge_small(hearing, likely,
                           formatted("{}, but with only {} of the warps that they hold, and no unit above {}.", on_sms,
                                     percent(occupancy.value()), percent(most)));
    }
    // A collective that takes much of each step leaves the rest looking like a half-empty chip.
    if (fill < threshold::mostly_working && load.level(Signal::nvlink) >= threshold::collective_traffic) {
        return judge_small(hearing, possible, on_sms + ".");
    }
    return hearing.rule(Verdict::gpu_busy, likely,
                        formatted("{}. No one unit was the limit: {} {}, memory {}.", on_sms, unit.name,
                                  percent(unit.share), percent(dram)),
                        Topic::busy);
}

Assessment judge_by_power(const Hearing& hearing, const std::string& worked) {
    const Load& load = hearing.load;
    const Reading power = load[Signal::loaded_power];
    const double memory = std::min(load.level(Signal::memory_busy) / load.level(Signal::busy), 1.0);
    std::string grounds =
        worked + (power.known() ? formatted(", at {} of its power limit", percent(power.value())) : "");
    grounds += load[Signal::memory_busy].known()
                   ? formatted(". Its memory was busy for {} of that time.", percent(memory))
                   : ".";
    const std::string blind = " There are no SM counters to say more.";
    if (memory >= threshold::limiting_memory_busy) {
        return hearing.rule(Verdict::gpu_memory_bandwidth, possible, grounds + blind, Topic::bandwidth);
    }
    if (power.value_or(1) < threshold::low_power && memory < threshold::quiet_memory_busy) {
        return judge_small(hearing, possible,
                           grounds + " That is little more than an idle card draws; copies look the same.");
    }
    const bool shows_work = power.value_or(0) >= threshold::stall_power || memory >= threshold::quiet_memory_busy;
    return hearing.rule(Verdict::gpu_busy, shows_work ? likely : possible, grounds + blind, Topic::busy);
}

} // namespace

Assessment judge_kernels(const Hearing& hearing) {
    const Load& load = hearing.load;
    const std::string worked = formatted("The GPU worked {} of the time", percent(load.budget.share(Use::working)));
    const bool has_counters = load.while_busy(Signal::sm).known() && 2 * load.seconds_known(Signal::sm) >= load.seconds;
    return has_counters ? judge_by_counters(hearing, worked) : judge_by_power(hearing, worked);
}

} // namespace gpuscope
