#include "present/terminal/causes_text.hpp"

#include <set>

#include "base/text.hpp"
#include "knowledge/rule.hpp"
#include "present/wording/template.hpp"

namespace gpuscope {
namespace {

std::string cause_table(std::string_view title, bool of_kernels) {
    Facts facts;
    facts.flag("pytorch");
    std::string text = formatted("\n## {}\n\n| Finding | What happens | Fix |\n|---|---|---|\n", title);
    std::set<std::pair<std::string_view, std::string>> listed;
    for (const knowledge::Rule& rule : knowledge::rules()) {
        if (const std::string fix = wording::fill(rule.fix, facts);
            (rule.speedup > 0) == of_kernels && listed.emplace(rule.id, fix).second) {
            text += formatted("| `{}` | **{}.** {} | {} |\n", rule.id, rule.title, wording::fill(rule.evidence, facts),
                              fix);
        }
    }
    return text;
}

} // namespace

std::string causes_markdown() {
    return "# Causes\n\n"
           "`gpuscope causes` prints this page. Where a fix depends on the framework, the page has PyTorch's, and a "
           "report has the one\n"
           "for your job, with its figures. [Why is it slow?](diagnosis.md) has the other findings, and says how often "
           "these are right.\n" +
           cause_table("The GPU waits", false) + cause_table("The kernels are slow", true) +
           "\nMost causes of slow kernels need `run --trace`. Plain `run` finds those that the chip's counters show, "
           "on Hopper and newer\n"
           "data-centre GPUs: FP32 beside idle tensor cores, double precision, small grids, atomics and scattered "
           "accesses.\n";
}

} // namespace gpuscope
