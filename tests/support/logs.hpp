#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/logs/log.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {

/// All that the importer makes of a log.
struct Imported {
    logs::Log log;
    std::vector<Sample> samples;
    std::string notes;
    std::string error; ///< empty if it was read

    /// Since the start.
    [[nodiscard]] std::vector<double> seconds() const;
    /// The readings of one GPU, from the ticks that have a row for it.
    [[nodiscard]] std::vector<Reading> readings(GpuMetric metric, int gpu = 0) const;
    /// The times and readings as text, for comparing two logs.
    [[nodiscard]] std::string digest() const;
};

/// Reads logs in UTC, unless a test sets another zone.
class LogTest : public testing::Test {
protected:
    LogTest();
    ~LogTest() override;

    static Imported import_files(const std::vector<std::string>& paths, const logs::Options& options = {});
    [[nodiscard]] Imported import_text(const std::string& text, const logs::Options& options = {}) const;
    /// The text of a file in tests/data/logs.
    static std::string fixture(const std::string& name);
    static void set_zone(const char* zone);

    Sandbox sandbox;

private:
    std::optional<std::string> zone_;
};

std::string replaced(std::string text, std::string_view from, std::string_view to);

} // namespace gpuscope::test
