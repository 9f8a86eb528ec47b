#pragma once

#include <string>
#include <string_view>

#include "base/failure.hpp"
#include "base/time.hpp"

namespace gpuscope {

inline constexpr double kibibyte = 0x1p10;
inline constexpr double mebibyte = 0x1p20;
inline constexpr double gibibyte = 0x1p30;
inline constexpr double most_bytes = 0x1p50;

/// "200ms", "1.5s", "2m", "1h"; a bare number is seconds.
Result<Duration> parse_duration(std::string_view text);
/// "20GiB", "500MB", "8G" (binary, as in Slurm). The unit is required.
Result<double> parse_bytes(std::string_view text);

/// The value as a whole number, and with one decimal, followed by the unit.
std::string rounded(double value, std::string_view unit);
std::string with_tenths(double value, std::string_view unit);
/// "874 MiB", "12.3 GiB".
std::string bytes_text(double bytes);
/// "4:07", "3:04:07", "12d 03h".
std::string elapsed_text(double seconds);
/// "3 µs", "412 ms", "41.2 s", and from two minutes on as `elapsed_text`.
std::string duration_text(Duration duration);

} // namespace gpuscope
