#pragma once

#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "model/excerpt.hpp"
#include "present/export/export_output.hpp"

namespace gpuscope::exports {

/// A field for each column. Its texts last until the visitor returns.
using RowVisitor = std::function<void(std::span<const Field>)>;

/// One tidy table of a recording.
struct Table {
    std::string_view name; ///< on the command line
    std::string_view key;  ///< in JSON
    std::vector<std::string_view> columns;
    Result<void> (*read)(const Excerpt&, Output&, const RowVisitor&) = nullptr;
};

/// The first is the default.
const std::vector<Table>& all_tables();
/// Null if there is none of that name.
const Table* find_table(std::string_view name);

/// Samples repeat a part's last readings until it is read again. This tells the new ones.
class Freshness {
public:
    explicit Freshness(Instant start) : start_(start) {}

    /// `part` is any number that tells it from the others.
    bool is_new(int part, std::optional<Instant> read_at);

private:
    Instant start_;
    std::map<int, std::optional<Instant>> seen_;
};

} // namespace gpuscope::exports
