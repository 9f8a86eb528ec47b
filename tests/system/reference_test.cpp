// Makes the parts of docs/reference that come from the program's own tables. The test fails if a page is stale, and
// `./dev docs` runs it with GPUSCOPE_RENEW_DOCS set, which writes the pages.

#include <fstream>
#include <set>

#include "base/text.hpp"
#include "diagnosis/diagnosis.hpp"
#include "health/faults.hpp"
#include "health/xid.hpp"
#include "platform/environment.hpp"
#include "product.hpp"
#include "support/samples.hpp"
#include "tui/keys.hpp"

namespace gpuscope::test {
namespace {

std::string markdown_row(const Words& cells) {
    return "| " + join(cells, " | ", [](std::string_view cell) { return join(split(cell, '|'), "\\|"); }) + " |\n";
}

std::string markdown_head(const Words& titles) {
    return markdown_row(titles) + markdown_row(Words(titles.size(), "---"));
}

/// Turns the output of --help into Markdown. An option that an earlier command has explained is only named.
class CommandsPage {
public:
    void add(const std::string& name, std::string_view help) {
        text += formatted("\n## {}\n", name);
        std::vector<std::string_view> block;
        for (const std::string_view line : split(help, '\n')) {
            if (!line.empty()) {
                block.push_back(line);
            } else if (!block.empty()) {
                add_block(name, std::exchange(block, {}));
            }
        }
        for (const auto& [other, options] : std::exchange(repeated_, {})) {
            TextLines lines(TextLines::widest_paragraph);
            lines.paragraph({formatted("It also takes {1}, as [`{0}`](#{0}) does.", other, join(options, ", "))});
            text += "\n" + lines.to_text(false);
        }
    }

    std::string text = "# Commands\n\n<!-- Made from src/cli by `./dev docs`. -->\n"
                       "This page has the same text as `gpuscope --help` and `gpuscope COMMAND --help`.\n";
    Words commands; ///< that the help so far has listed

private:
    void add_block(const std::string& name, const std::vector<std::string_view>& block) {
        const std::string_view title = block.front().substr(0, block.front().size() - 1);
        const auto body = std::span(block).subspan(1);
        if (body.empty() || !body.front().starts_with(' ')) {
            text += formatted("\n{}\n", join(block, "\n"));
        } else if (title == "Usage" || title == "Examples" || title == "Start here") {
            text += formatted("\n```{}\n{}\n```\n", title == "Usage" ? "text" : "sh", join(body, "\n", trim));
        } else {
            add_list(name, title, body);
        }
    }

    void add_list(const std::string& name, std::string_view title, std::span<const std::string_view> lines) {
        std::vector<std::pair<std::string, std::string>> rows;
        for (std::string_view line : lines) {
            if (line[2] != ' ') {
                const std::size_t gap = std::min(line.find("  ", 2), line.size());
                rows.emplace_back(trim(line.substr(0, gap)), "");
                line.remove_prefix(gap);
            }
            rows.back().second = std::string(trim(formatted("{} {}", rows.back().second, trim(line))));
        }
        std::string table;
        for (const auto& [term, meaning] : rows) {
            const std::string& first = explained_by_.emplace(term + meaning, name).first->second;
            if (std::islower(static_cast<unsigned char>(term.front())) != 0 && name == "gpuscope") {
                commands.push_back(term);
                table += markdown_row({formatted("[`{0}`](#{0})", term), meaning});
            } else if (first == name) {
                table += markdown_row({formatted("`{}`", term), meaning});
            } else if (term != "-h, --help") {
                std::string_view option = std::string_view(term).substr(contains(term, "--") ? term.find("--") : 0);
                repeated_[first].push_back(formatted("`{}`", take_word(option)));
            }
        }
        text += table.empty() ? "" : "\n" + markdown_head({std::string(title), ""}) + table;
    }

    std::map<std::string, std::string> explained_by_;
    std::map<std::string, Words> repeated_;
};

/// The keys on the monitor's page of help. For a replay, only those that differ from the live monitor's.
std::string keys_table(bool replay, std::set<std::string>& listed) {
    tui::State state;
    state.replay = state.has_job = replay;
    TextLines help(TextLines::unlimited);
    tui::write_help(help, state);
    std::string table = markdown_head({"Key", "Action", "Applies to"});
    std::string where;
    for (const Line& line : help.lines()) {
        if (line.size() == 1) {
            where = line[0].text;
        } else if (line.size() == 2 && where != "Reading the numbers" && listed.insert(line[1].text).second) {
            const std::string panel = where == "Everywhere" || where == "Replay" ? "" : where;
            table += markdown_row({formatted("`{}`", trim(line[0].text)), line[1].text, panel});
        }
    }
    return table;
}

/// What the rules say about a GPU that has every fault that it can have at once, and about a few others.
std::string faults_table() {
    Sample sample = make_sample(5);
    sample.gpus[0].status = GpuStatus::lost;
    sample.gpus[0].problem.cause = "the GPU has fallen off the bus";
    sample.gpus[1].status = GpuStatus::stale;
    sample.gpus[1].silent_since = sample.time - 5s;
    sample.events.push_back({.time = sample.time, .gpu_index = 2, .kind = EventKind::xid, .xid = 48});
    GpuSample& broken = sample.gpus[2];
    for (const GpuMetric metric : std::initializer_list<GpuMetric>{
             "ecc_uncorrected_errors", "recovery_action", "fabric_state", "unlicensed", "confidential_not_ready"}) {
        broken.readings[metric] = 1;
    }
    broken.readings["power_watts"] = broken.readings["temperature_celsius"] = Reason::failed;
    broken.readings["clock_reasons_mask"] = 0x40;
    properties_of(broken).remapping_failed = 1;
    GpuSample& slow = sample.gpus[3];
    slow.processes = {make_process(7, "python", 1)};
    slow.readings["utilization_percent"] = 100;
    slow.readings["sm_clock_mhz"] = 210;
    slow.readings["clock_reasons_mask"] = 0.0;
    slow.readings["pcie_generation"] = properties_of(slow).max_pcie_generation = 4;
    slow.readings["pcie_width_lanes"] = 4;
    properties_of(slow).max_pcie_width_lanes = 16;
    properties_of(slow).max_sm_clock_mhz = 1980;
    properties_of(slow).repair_pending = 1;
    GpuReadings& stuck = sample.gpus[4].readings;
    stuck["utilization_percent"] = 100;
    stuck["memory_used_bytes"] = stuck["memory_utilization_percent"] = stuck["sm_active_percent"] = 0.0;

    std::string table = markdown_head({"Fault", "Severity", "The monitor shows", "Example of the message"});
    for (const GpuSample& gpu : sample.gpus) {
        for (const Notice& fault : health::faults(gpu, sample)) {
            table +=
                markdown_row({formatted("`{}`", fault.id),
                              fault.id == "xid" ? "[by code](#xid-errors)" : std::string(severity_id(fault.severity)),
                              formatted("`{}`", fault.brief), fault.text});
        }
    }
    const std::string rules = read_file(SOURCE_FOLDER "/src/health/faults.cpp").value();
    for (std::string_view rest : split(rules, '{')) {
        if (rest = trim(rest); rest.starts_with('"') && contains(rest, "\", Severity::")) {
            EXPECT_THAT(table, testing::HasSubstr(formatted("`{}`", split(rest, '"')[1]))) << "Give a GPU this fault.";
        }
    }
    return table;
}

std::string xids_table() {
    using enum health::XidKind;
    std::string table = markdown_head({"Meaning", "Severity", "Codes"});
    for (const auto& [kind, meaning] : {std::pair(harmless, "The error is harmless."),
                                        {program, "A program caused the error, for example by a bad memory access."},
                                        {restart, "The error ended a program, but the GPU is still usable."},
                                        {hardware, "The GPU needs a reset or a repair."}}) {
        Words codes;
        for (std::uint64_t code = 1; code < 1000; ++code) {
            if (health::xid_kind(code) == kind) {
                codes.push_back(std::to_string(code));
            }
        }
        table += markdown_row({meaning, std::string(severity_id(health::severity_of(kind))),
                               kind == hardware ? "all others" : join(codes, ", ")});
    }
    return table;
}

/// With a `part`, only the lines between `<!-- PART, made by ./dev docs -->` and `<!-- end -->` are generated.
void expect_current(const std::string& page, std::string text, const std::string& part = "") {
    const std::string path = SOURCE_FOLDER "/docs/reference/" + page;
    const std::string old = read_file(path).value_or("");
    if (!part.empty()) {
        const std::string marker = formatted("<!-- {}, made by ./dev docs -->\n", part);
        const std::size_t begin = old.find(marker);
        const std::size_t end = old.find("<!-- end -->", begin);
        ASSERT_NE(end, std::string::npos) << page << " lacks " << marker;
        text = formatted("{}{}\n{}\n{}", old.substr(0, begin), marker, text, old.substr(end));
    }
    if (environment_variable("GPUSCOPE_RENEW_DOCS")) {
        EXPECT_TRUE(std::ofstream(path) << text << std::flush) << path;
    } else {
        EXPECT_EQ(old, text) << page << " is stale. Run ./dev docs";
    }
}

using Reference = Product;

TEST_F(Reference, TheGeneratedPagesAreCurrent) {
    CommandsPage page;
    page.add("gpuscope", output({"--help"}) + "\n");
    for (const std::string& command : Words(page.commands)) {
        page.add(command, output({command, "--help"}) + "\n");
    }
    expect_current("commands.md", page.text);
    expect_current("causes.md", output({"causes"}));
    expect_current("metrics.md", output({"metrics"}));
    std::set<std::string> keys;
    expect_current("monitor.md", keys_table(false, keys), "keys");
    expect_current("monitor.md", keys_table(true, keys), "keys of a replay");
    expect_current("health.md", faults_table(), "faults");
    expect_current("health.md", xids_table(), "Xid errors");
}

} // namespace
} // namespace gpuscope::test
