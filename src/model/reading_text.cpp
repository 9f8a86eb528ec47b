#include "model/reading_text.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope {
namespace {

std::string energy_text(double joules) {
    const double watt_hours = joules / 3600;
    return watt_hours < 1000 ? with_tenths(watt_hours, " Wh") : with_tenths(watt_hours / 1000, " kWh");
}

} // namespace

std::string reading_text(Reading reading, Unit unit) {
    if (!reading.known()) {
        return "N/A";
    }
    const double value = reading.value();
    switch (unit) {
    case Unit::percent:
        return rounded(value, "%");
    case Unit::bytes:
        return bytes_text(value);
    case Unit::bytes_per_second:
        return bytes_text(value) + "/s";
    case Unit::celsius:
        return rounded(value, "°C");
    case Unit::watts:
        return rounded(value, " W");
    case Unit::joules:
        return energy_text(value);
    case Unit::megahertz:
        return rounded(value, " MHz");
    case Unit::seconds:
        return elapsed_text(value);
    case Unit::clock_reasons:
        return clock_reasons_text(static_cast<std::uint64_t>(value));
    case Unit::count:
        break;
    }
    return rounded(value, "");
}

std::string explained_text(Reading reading, Unit unit) {
    return reading.known() ? reading_text(reading, unit) : formatted("N/A ({})", reason_text(reading.reason()));
}

} // namespace gpuscope
