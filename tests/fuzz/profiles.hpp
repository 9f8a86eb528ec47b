#pragma once

// The input is a PyTorch trace, or has a section for each rank's. A section named "nsight" has the rows of an export:
// on each line a table's name and its values, with commas between them.

#include <ranges>

#include "base/lists.hpp"
#include "fuzz/promises.hpp"
#include "present/document/report_text.hpp"
#include "support/profile_files.hpp"

namespace gpuscope::test::fuzz {

inline void write_nsight_rows(const Sandbox& sandbox, const std::string& name, std::string_view text) {
    const store::Database database = nsight_export(sandbox, name);
    database.execute("BEGIN");
    for (std::string_view line : split(text, '\n')) {
        const std::string_view table = take_until(line, ',');
        if (contains(nsight_tables, formatted("TABLE {} (", table)) && !contains(table, " ")) {
            std::vector<store::Value> values = transformed(split(line, ','), [](std::string_view cell) {
                const auto number = parse_number<std::int64_t>(cell);
                return number ? store::Value(*number) : cell.empty() ? store::Value() : std::string(cell);
            });
            values.resize(database.columns(table).size());
            const std::string marks = join(values, ",", [](const store::Value&) { return "?"; });
            try {
                database.prepare(formatted("INSERT INTO {} VALUES ({})", table, marks)).with(values).step();
            } catch (const store::DatabaseError&) { // as for a key that is no number
                continue;
            }
        }
    }
    database.execute("COMMIT");
}

inline std::size_t run_profiles(std::string_view input) {
    constexpr std::size_t most_files = 4;
    static const Sandbox sandbox;
    std::vector<std::string> paths;
    const std::vector<Section> sections = sections_of(input);
    for (const Section& section : sections | std::views::take(most_files)) {
        const std::string name = formatted("/{}", paths.size());
        if (section.name == "nsight") {
            write_nsight_rows(sandbox, name, section.text);
        } else {
            sandbox.write(name, std::string(section.text));
        }
        paths.push_back(sandbox.path(name));
    }
    const auto report = paths.empty() ? fail("There is no file.", "Give one.") : report_of_profile(sandbox, paths);
    if (!report) {
        require_explained(report.error());
        return 0;
    }
    const double seconds = to_seconds(report->to - report->from);
    require(std::abs(report->diagnosis.assessment.ledger.total() - seconds) <= 0.002 + (seconds / 100),
            "the budget adds up to the profile's length");
    for (const Finding& finding : report->diagnosis.findings) {
        require(finding.cost_seconds.value_or(0) <= 0.002 + (1.01 * seconds), "no cause costs more than all the time");
    }
    TextLines text(TextLines::unlimited);
    write_report(text, *report, "profile", true);
    require(is_utf8(text.to_text(false)), "the report is valid text");
    return report->gpus.size();
}

} // namespace gpuscope::test::fuzz
