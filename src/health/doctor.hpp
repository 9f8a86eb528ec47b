#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/device_variables.hpp"
#include "model/host_facts.hpp"
#include "model/sample.hpp"

namespace gpuscope {

enum class Outcome : std::uint8_t { ok, note, warning, failed, skipped };

std::string_view outcome_id(Outcome outcome);

struct Check {
    std::string_view id;
    std::string_view title;
    Outcome outcome = Outcome::ok;
    std::string detail;
    std::string remedy;
};

/// The facts that the doctor's checks read.
struct DoctorFacts {
    const Sample& sample;                 ///< with properties, counters and CUDA's answer, as far as they came
    const std::optional<HostFacts>& host; ///< none if reading them ran out of time
    DeviceVariables variables;
};

/// To append to a remedy.
inline constexpr const char* doctor_hint = " Run `gpuscope doctor` for details.";

/// "Not seeing a GPU?": from the hardware up to what a program would see.
std::vector<Check> examine(const DoctorFacts& evidence);

/// The checks of the machine, which need no working driver.
std::vector<Check> examine_host(const Sample& sample, const std::optional<HostFacts>& host);
/// The checks of the GPUs that the driver shows.
std::vector<Check> examine_gpus(const DoctorFacts& evidence);
/// The checks that only AMD's and Intel's GPUs need.
std::vector<Check> examine_cards(const DoctorFacts& evidence);

bool any_failed(const std::vector<Check>& checks);

} // namespace gpuscope
