#include "host/pressure.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {

Pressure::Pressure(const std::string& folder, const std::string& ending)
    : cpu_{PolledFile(folder + "cpu" + ending)}, io_{PolledFile(folder + "io" + ending)},
      memory_{PolledFile(folder + "memory" + ending)} {}

Reading Pressure::Resource::read(Instant time) {
    const std::string_view some = value_of(file.read().value_or(""), "some ").value_or("");
    const Reading microseconds = number_after(some.substr(some.rfind(' ') + 1), "total=");
    const Reading percent = stalled.update(time, microseconds).scaled(1e-4);
    return percent.known() ? std::min(percent.value(), 100.0) : percent; // Its clock is not read at our instant.
}

} // namespace gpuscope
