#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

namespace gpuscope {

/// What `function` gives for each item.
template <class Items, class Function> auto transformed(const Items& items, Function function) {
    std::vector<std::decay_t<std::invoke_result_t<Function&, std::ranges::range_reference_t<const Items>>>> results;
    results.reserve(std::ranges::size(items));
    std::ranges::transform(items, std::back_inserter(results), function);
    return results;
}

/// The value for `key` in a table of pairs.
template <class Table> auto look_up(const Table& table, const typename Table::value_type::first_type& key) {
    const auto row = std::ranges::find(table, key, &Table::value_type::first);
    return row == table.end() ? std::nullopt : std::optional(row->second);
}

/// The value for `key` in a map.
template <class Map> auto find_value(const Map& map, const auto& key) {
    const auto entry = map.find(key);
    return entry == map.end() ? std::nullopt : std::optional(entry->second);
}

} // namespace gpuscope
