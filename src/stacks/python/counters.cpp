#include "stacks/python/counters.hpp"

#include <algorithm>
#include <climits>
#include <limits>

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t most_nested_loops = 20; ///< Python's own limit
constexpr int most_wrappers = 4;

} // namespace

std::size_t Counters::local_count(const LiveFrame& frame) const {
    return read_value<std::uint32_t>(read_, frame.code + layout_.code_local_count).value_or(0);
}

// tqdm passes each item on from a `for` loop of its own. Other generators may join or drop items.
std::optional<Count> Counters::of_progress_bar(Address generator, int wrappers) {
    const Address holder = generator + layout_.generator_frame;
    const Address frame = layout_.minor < 11 ? pointer_at(holder) : holder;
    const Address code = pointer_at(frame + layout_.frame_code);
    const Copy file(read_, pointer_at(code + layout_.code_file));
    const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()),
                                std::min(file.bytes().size(), layout_.ascii_end + file.at(Layout::object_size)));
    return text.find("/tqdm/") == std::string_view::npos ? std::nullopt
                                                         : of_loop({.address = frame, .code = code}, 0, wrappers + 1);
}

std::optional<Count> Counters::of_iterator(Address iterator, int wrappers) {
    constexpr auto indexed = std::to_array<std::string_view>(
        {"range_iterator", "enumerate", "list_iterator", "tuple_iterator", "itertools.count"});
    const std::string_view type = wrappers <= most_wrappers ? type_of(iterator) : "";
    const auto number = [&](std::size_t offset) {
        return read_value<std::int64_t>(read_, iterator + offset).value_or(-1);
    };
    if (type == "zip") { // It moves as the first of its iterators does.
        return of_iterator(pointer_at(pointer_at(iterator + Layout::zip_iterators) + layout_.tuple_items),
                           wrappers + 1);
    }
    if (type == "generator") {
        return of_progress_bar(iterator, wrappers);
    }
    std::int64_t position = -1;
    if (type == "range_iterator" && layout_.minor >= 12) {
        const std::int64_t left = number(Layout::range_left);
        position = left < 0 ? -1 : std::numeric_limits<std::int64_t>::max() - left;
    } else if (std::ranges::count(indexed, type) > 0) {
        position = number(Layout::iterator_index);
    } else if (type == "itertools.islice" && number(Layout::islice_step) == 1) {
        position = number(Layout::islice_count);
    } else if (type.ends_with("DataLoaderIter")) { // PyTorch's
        position = integer_at(find_attribute(iterator, "_num_yielded")).value_or(-1);
    }
    return position < 0 ? std::nullopt : std::optional(Count{iterator, position});
}

// A frame's value stack begins with what its open blocks keep there: an iterator for each `for`, and an `__exit__`
// for each `with`. From 3.14 a `with` takes two slots, and from 3.15 a `for` does.
std::optional<Count> Counters::of_loop(const LiveFrame& frame, std::size_t depth, int wrappers) {
    Address slot = layout_.minor < 11 ? pointer_at(frame.address + Layout::old_frame_stack)
                                      : frame.address + layout_.frame_locals + (local_count(frame) * word_bytes);
    for (std::size_t blocks = 0; blocks < 2 * most_nested_loops; ++blocks) {
        const Address object = pointer_at(slot);
        const std::string_view type = type_of(object);
        const bool is_exit = type == "method" || type == "builtin_function_or_method" || type == "function" ||
                             type == "method_descriptor";
        if (is_exit || depth > 0) {
            depth -= is_exit ? 0 : 1;
            slot += word_bytes * (layout_.minor >= (is_exit ? 14 : 15) ? 2 : 1);
            continue;
        }
        std::optional<Count> count = of_iterator(object, wrappers);
        if (layout_.minor >= 15 && (type == "list" || type == "tuple")) {
            if (const Address index = read_value(read_, slot + word_bytes).value_or(0);
                (index & value_tags) == value_tags) {
                count = {object, static_cast<std::int64_t>(index >> 2U)};
            }
        }
        return pointer_at(slot) == object ? count : std::nullopt;
    }
    return std::nullopt;
}

// From 3.11 an object may have only values, and its class the keys. Its dict and values are pointed to from before it.
Address Counters::find_attribute(Address object, std::string_view name) {
    const Address dict =
        read_value(read_, layout_.minor < 11 ? object + Layout::old_object_dict : object - (3 * word_bytes))
            .value_or(0);
    if (dict != 0 && dict % 2 == 0) {
        return find_item(pointer_at(dict + Layout::dict_keys), pointer_at(dict + Layout::dict_values), name);
    }
    const Address values = layout_.minor == 11   ? pointer_at(object - (4 * word_bytes))
                           : layout_.minor == 12 ? dict + 1
                                                 : object + (2 * word_bytes);
    return find_item(pointer_at(pointer_at(object + Layout::object_type) + layout_.type_keys), values, name);
}

Address Counters::find_variable(const LiveFrame& frame, std::string_view name) {
    if (const std::size_t dot = name.rfind('.'); dot != std::string_view::npos) {
        return find_attribute(pointer_at(value_slot(find_variable(frame, name.substr(0, dot)))), name.substr(dot + 1));
    }
    const auto find_local = [&](std::size_t names_at, std::size_t first_slot) -> Address {
        const Address names = pointer_at(frame.code + names_at);
        const auto place = find_name(names + layout_.tuple_items,
                                     read_value(read_, names + Layout::object_size).value_or(0), word_bytes, name);
        return place ? frame.address + layout_.frame_locals + ((first_slot + *place) * word_bytes) : 0;
    };
    Address slot = layout_.minor < 11 ? find_local(Layout::old_code_cell_names, local_count(frame)) : 0;
    slot = slot != 0 ? slot : find_local(layout_.code_local_names, 0);
    return slot != 0
               ? slot
               : find_item(pointer_at(pointer_at(frame.address + layout_.frame_globals) + Layout::dict_keys), 0, name);
}

Address Counters::value_slot(Address slot) {
    const Address object = pointer_at(slot);
    return type_of(object) == "cell" ? object + Layout::cell_value : slot;
}

std::optional<std::int64_t> Counters::integer_at(Address slot) {
    slot = value_slot(slot);
    const Address object = pointer_at(slot);
    const auto number = integer_of(object);
    return pointer_at(slot) == object ? number : std::nullopt;
}

std::optional<Count> Counters::read(const LiveFrame& frame, const Counter& counter) {
    forget_if_full();
    std::optional<Count> count;
    if (counter.variable.empty()) {
        count = of_loop(frame, counter.depth, 0);
    } else if (const auto value = integer_at(find_variable(frame, counter.variable))) {
        count = {.value = *value};
    }
    return pointer_at(frame.address + layout_.frame_code) == frame.code ? count : std::nullopt;
}

std::optional<std::string> Counters::path_in(const LiveFrame& frame, std::string_view variable) {
    const Address object = pointer_at(value_slot(find_variable(frame, variable)));
    return type_of(object) == "str" ? read_str_object(read_, layout_, object, PATH_MAX) : std::nullopt;
}

} // namespace gpuscope::stacks::python
