#include "model/recording.hpp"

#include "base/lists.hpp"

namespace gpuscope {

DeviceVariables RecordingInfo::device_variables() const {
    return DeviceVariables::read([&](const char* name) { return find_value(environment, name); });
}

std::string_view subject_id(Subject subject) {
    constexpr auto ids = std::to_array<std::string_view>({"command", "process", "machine", "log", "profile"});
    return ids.at(static_cast<std::size_t>(subject));
}

void RecorderHealth::add(const RecorderHealth& other, int sign) {
    for (const auto count : {&RecorderHealth::ticks, &RecorderHealth::late_ticks, &RecorderHealth::dropped_readings,
                             &RecorderHealth::dropped_samples, &RecorderHealth::ignored_marks}) {
        this->*count += sign * other.*count;
    }
    if (other.cpu_seconds) {
        cpu_seconds = cpu_seconds.value_or(0) + (sign * *other.cpu_seconds);
    }
}

} // namespace gpuscope
