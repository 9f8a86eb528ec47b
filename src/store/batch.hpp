#pragma once

#include <array>
#include <vector>

#include "store/database.hpp"
#include "store/schema.hpp"

namespace gpuscope::store {

/// Rows on their way to the file. A batch is committed whole or not at all.
struct Batch {
    struct Row {
        const char* sql; ///< a literal: its address names the prepared statement
        std::vector<Value> values;
    };

    /// For each packed table its rows, one after another, as they will be stored. NaN is NULL.
    std::array<std::vector<double>, packed_count> readings;
    std::vector<Row> rows;
    std::size_t blob_bytes = 0; ///< in those rows

    /// Roughly.
    [[nodiscard]] std::size_t bytes() const {
        constexpr std::size_t row_bytes = 320;
        std::size_t sum = (rows.size() * row_bytes) + blob_bytes;
        for (const std::vector<double>& numbers : readings) {
            sum += numbers.size() * sizeof(double);
        }
        return sum;
    }
};

} // namespace gpuscope::store
