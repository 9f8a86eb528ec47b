#include "gpu/nvml/gpm.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace gpuscope::nvml {
namespace {

/// NVIDIA asks for more than 100 ms between samples; at 100 ms some still come back empty.
constexpr Duration shortest_span = 150ms;

GpmReadings all(Reason reason) {
    GpmReadings readings;
    readings.fill(reason);
    return readings;
}

} // namespace

Gpm::~Gpm() {
    for (nvmlGpmSample_t sample : samples_) {
        if (sample != nullptr) {
            api_.gpm_free(sample);
        }
    }
}

Reason Gpm::prepare() {
    if (query_) {
        return Reason::none;
    }
    nvmlGpmSupport_t support{.version = NVML_GPM_SUPPORT_VERSION};
    if (const Reason reason = reason_of(api_.gpm_support(device_, &support)); reason != Reason::none) {
        return reason;
    }
    if (support.isSupportedDevice == 0) {
        return Reason::unsupported;
    }
    for (nvmlGpmSample_t& sample : samples_) {
        if (const auto status = sample == nullptr ? api_.gpm_allocate(&sample) : NVML_SUCCESS; status != NVML_SUCCESS) {
            return reason_of(status);
        }
    }
    query_ = std::make_unique<nvmlGpmMetricsGet_t>();
    return Reason::none;
}

std::optional<GpmReadings> Gpm::read(Instant time) {
    if (refusal_ != Reason::none) {
        return all(refusal_);
    }
    if (sampled_at_ && time - *sampled_at_ < shortest_span) {
        return std::nullopt;
    }
    Reason reason = prepare();
    if (reason == Reason::none) {
        std::swap(samples_[0], samples_[1]);
        reason = reason_of(gpu_instance_ ? api_.gpm_slice_sample(device_, *gpu_instance_, samples_[1])
                                         : api_.gpm_sample(device_, samples_[1]));
    }
    if (reason != Reason::none) {
        refusal_ = is_lasting(reason) && !has_worked_ ? reason : Reason::none;
        sampled_at_.reset();
        return all(reason);
    }
    has_worked_ = true;
    return std::exchange(sampled_at_, time) ? compare() : all(Reason::not_read);
}

GpmReadings Gpm::compare() {
    query_->version = NVML_GPM_METRICS_GET_VERSION;
    const std::span results(std::begin(query_->metrics),
                            gpu_instance_ ? 1 : gpm_counters.size()); // SM activity is the first.
    query_->numMetrics = static_cast<unsigned>(results.size());
    query_->sample1 = samples_[0];
    query_->sample2 = samples_[1];
    for (std::size_t i = 0; i < results.size(); ++i) {
        results[i] = {.metricId = gpm_counters[i].id};
    }
    if (const Reason reason = reason_of(api_.gpm_metrics(query_.get())); reason != Reason::none) {
        return all(reason);
    }
    // Under full load the driver sometimes reports success with zeros and one NaN. That is no reading.
    const auto is_nan = [](const nvmlGpmMetric_t& result) {
        return result.nvmlReturn == NVML_SUCCESS && std::isnan(result.value);
    };
    if (std::ranges::any_of(results, is_nan) && !(results.front().value > 0)) {
        return all(Reason::failed);
    }
    GpmReadings readings;
    for (std::size_t i = 0; i < results.size(); ++i) {
        const Reason reason = reason_of(results[i].nvmlReturn);
        readings[i] = reason == Reason::none ? Reading(results[i].value * gpm_counters[i].factor) : reason;
    }
    return readings;
}

} // namespace gpuscope::nvml
