#pragma once

// How much repeated measurements of one thing differ.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace gpuscope {

/// There must be a value, here and in the next.
inline double mean_of(std::span<const double> values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

inline double median_of(std::vector<double> values) {
    const auto middle = values.begin() + (std::ssize(values) / 2);
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// 0 for a single value.
inline double variance_of(std::span<const double> values) {
    const double mean = mean_of(values);
    double squares = 0;
    for (const double value : values) {
        squares += (value - mean) * (value - mean);
    }
    return values.size() > 1 ? squares / static_cast<double>(values.size() - 1) : 0;
}

/// Student's t: a mean is within so many standard errors of the truth, 19 times in 20.
inline double student_t(std::size_t degrees_of_freedom) {
    constexpr std::array table{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
    return degrees_of_freedom <= table.size() ? table.at(std::max<std::size_t>(degrees_of_freedom, 1) - 1)
                                              : 1.96 + (2.6 / static_cast<double>(degrees_of_freedom));
}

} // namespace gpuscope
