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
            rule.is_of_kernels() == of_kernels && listed.emplace(rule.id, fix).second) {
            text += formatted("| `{}` | **{}.** {} | {} |\n", rule.id, rule.title, wording::fill(rule.evidence, facts),
                              fix);
        }
    }
    return text;
}

} // namespace

std::string causes_markdown() {
    return "# Causes\n\n"
           "These are the causes of slowness that gpuscope recognises. The fixes below are for PyTorch where they "
           "depend on the framework.\n"
           "A report gives the fix for your own job. The manual's [diagnosis.md](diagnosis.md) lists the other "
           "findings. `gpuscope "
           "causes` prints this page.\n" +
           cause_table("The GPU waits", false) + cause_table("The kernels are slow", true) +
           "\nMost causes of slow kernels need `run --trace`. On Hopper and newer data-centre GPUs, plain `run` also "
           "finds unused tensor\n"
           "cores, double precision, small grids, atomics and scattered memory accesses.\n";
}

} // namespace gpuscope
