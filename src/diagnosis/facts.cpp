#include "diagnosis/facts.hpp"

#include <algorithm>

namespace gpuscope {

Facts& Facts::set(std::string_view name, fact::Value value) {
    const auto old = std::ranges::find(entries_, name, &Entry::name);
    (old != entries_.end() ? *old : entries_.emplace_back(name)).value = std::move(value);
    return *this;
}

Facts& Facts::number(std::string_view name, Reading value) {
    return set(name, value);
}

Facts& Facts::flag(std::string_view name, bool value) {
    return set(name, value);
}

const fact::Value* Facts::find(std::string_view name) const {
    const auto is_present = []<class Type>(const Type& value) {
        if constexpr (requires { value.known(); }) {
            return value.known();
        } else if constexpr (requires { value.empty(); }) {
            return !value.empty();
        } else if constexpr (requires { !value; }) {
            return static_cast<bool>(value);
        } else {
            return true;
        }
    };
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    return found != entries_.end() && std::visit(is_present, found->value) ? &found->value : nullptr;
}

} // namespace gpuscope
