#include "compare/gate.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr std::array severities{Severity::warning, Severity::critical};

std::vector<std::string_view> verdict_ids() {
    std::vector<std::string_view> ids;
    for (int i = 0; i <= static_cast<int>(Verdict::unknown); ++i) {
        ids.emplace_back(verdict_id(static_cast<Verdict>(i)));
    }
    return ids;
}

bool meets(const Finding& finding, std::string_view condition) {
    const auto* const severity = std::ranges::find(severities, condition, severity_id);
    return severity != severities.end() ? finding.severity >= *severity : finding.id == condition;
}

} // namespace

Result<std::string> parse_condition(const std::string& text) {
    const std::vector<std::string_view> findings = finding_ids();
    const std::vector<std::string_view> verdicts = verdict_ids();
    if (std::ranges::count(findings, text) > 0 || std::ranges::count(verdicts, text) > 0 ||
        std::ranges::count(severities, text, severity_id) > 0) {
        return text;
    }
    return fail(formatted("'{}' is not a finding, a verdict or a severity.", text),
                formatted("Findings: {}. Verdicts: {}. Severities: warning, critical.", join(findings, ", "),
                          join(verdicts, ", ")));
}

MetConditions met_conditions(const Diagnosis& diagnosis, const std::vector<std::string>& conditions) {
    MetConditions met;
    if (std::ranges::count(conditions, verdict_id(diagnosis.assessment.verdict)) > 0) {
        met.verdict = diagnosis.assessment.verdict;
    }
    for (const Finding& finding : diagnosis.findings) {
        const std::pair<std::string_view, Severity> key(finding.id, finding.severity);
        if (std::ranges::any_of(conditions, [&](const std::string& each) { return meets(finding, each); }) &&
            std::ranges::count(met.findings, key) == 0) {
            met.findings.push_back(key);
        }
    }
    return met;
}

Result<double> parse_slowdown(std::string_view text) {
    const auto percent = parse_number<double>(trim(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0))));
    if (!percent || !std::isfinite(*percent) || *percent < 0) {
        return fail(formatted("'{}' is not a percentage of 0 or more.", text),
                    "Write how much longer AFTER may take, such as 5% or 0.5%.");
    }
    return *percent;
}

bool is_too_slow(const Comparison& comparison, double most_percent) {
    constexpr double rounding = 1e-9; // Exactly the limit passes.
    return comparison.after.fell_short() ||
           (comparison.after.mean_seconds > comparison.before.mean_seconds * (1 + (most_percent / 100) + rounding) &&
            !comparison.is_within_noise() && !comparison.ran_by_the_clock());
}

} // namespace gpuscope
