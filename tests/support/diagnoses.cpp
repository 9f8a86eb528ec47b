#include "support/diagnoses.hpp"

#include <algorithm>
#include <stdexcept>

#include "present/document/blocks_text.hpp"
#include "present/document/report_document.hpp"

namespace gpuscope {

std::ostream& operator<<(std::ostream& out, Verdict verdict) {
    return out << verdict_id(verdict);
}

std::ostream& operator<<(std::ostream& out, Confidence confidence) {
    return out << confidence_id(confidence);
}

std::ostream& operator<<(std::ostream& out, Category category) {
    return out << info_of(category).id;
}

std::ostream& operator<<(std::ostream& out, Severity severity) {
    return out << severity_id(severity);
}

namespace test {
namespace {

const auto& named(const auto& items, std::string_view name, auto member) {
    const auto found = std::ranges::find(items, name, member);
    if (found == items.end()) {
        throw std::out_of_range("There is no " + std::string(name));
    }
    return *found;
}

} // namespace

std::vector<std::string_view> ids_of(const std::vector<Finding>& findings) {
    std::vector<std::string_view> ids;
    std::ranges::transform(findings, std::back_inserter(ids), &Finding::id);
    return ids;
}

const Finding& finding(const Diagnosis& diagnosis, std::string_view id) {
    return named(diagnosis.findings, id, &Finding::id);
}

Reading figure(const Conclusion& conclusion, std::string_view name) {
    return conclusion.facts.has(name) ? fact_of<Reading>(conclusion, name) : Reading();
}

std::vector<int> pids_of(const Conclusion& conclusion, std::string_view name) {
    std::vector<int> pids;
    std::ranges::transform(fact_of<std::vector<fact::Thread>>(conclusion, name), std::back_inserter(pids),
                           &fact::Thread::pid);
    return pids;
}

std::vector<int> gpus_of(const Conclusion& conclusion, std::string_view name) {
    std::vector<int> indices;
    std::ranges::transform(fact_of<std::vector<Device>>(conclusion, name), std::back_inserter(indices), &Device::index);
    return indices;
}

const StepReport& step_named(const Report& report, std::string_view name) {
    return named(report.steps, name, &StepReport::name);
}

std::string text_of(const Report& report) {
    TextLines document(TextLines::unlimited);
    write_document(document, doc::report_document(report));
    return document.to_text(false);
}

} // namespace test
} // namespace gpuscope
