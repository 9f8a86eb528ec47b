#pragma once

#include <ostream>
#include <stdexcept>

#include "diagnosis/report.hpp"

namespace gpuscope {

// For GoogleTest's messages.
std::ostream& operator<<(std::ostream& out, Verdict verdict);
std::ostream& operator<<(std::ostream& out, Confidence confidence);
std::ostream& operator<<(std::ostream& out, Category category);
std::ostream& operator<<(std::ostream& out, Severity severity);

namespace test {

std::vector<std::string_view> ids_of(const std::vector<Finding>& findings);
/// Throws if there is none.
const Finding& finding(const Diagnosis& diagnosis, std::string_view id);
/// Unknown if it has no such number.
Reading figure(const Conclusion& conclusion, std::string_view name);
/// Throws if it has no fact of that name and type.
template <class Type> const Type& fact_of(const Conclusion& conclusion, std::string_view name) {
    const Type* const value = std::get_if<Type>(conclusion.facts.find(name));
    return value != nullptr ? *value : throw std::out_of_range("There is no fact " + std::string(name));
}
/// Of a fact that lists threads or processes, and of one that lists GPUs.
std::vector<int> pids_of(const Conclusion& conclusion, std::string_view name);
std::vector<int> gpus_of(const Conclusion& conclusion, std::string_view name);
const StepReport& step_named(const Report& report, std::string_view name);
/// As `gpuscope report` prints it.
std::string text_of(const Report& report);

} // namespace test
} // namespace gpuscope
