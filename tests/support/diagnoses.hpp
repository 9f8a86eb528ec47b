#pragma once

#include <ostream>

#include "diagnosis/report.hpp"

namespace gpuscope {

// For GoogleTest's messages.
std::ostream& operator<<(std::ostream& out, Verdict verdict);
std::ostream& operator<<(std::ostream& out, Confidence confidence);
std::ostream& operator<<(std::ostream& out, Severity severity);

namespace test {

std::vector<std::string_view> ids_of(const std::vector<Finding>& findings);
/// Throws if there is none.
const Finding& finding(const Diagnosis& diagnosis, std::string_view id);
Reading figure(const Finding& finding, std::string_view name);
const StepReport& step_named(const Report& report, std::string_view name);
/// As `gpuscope report` prints it.
std::string text_of(const Report& report);

} // namespace test
} // namespace gpuscope
