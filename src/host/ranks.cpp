#include "host/ranks.hpp"

#include <ranges>
#include <set>

#include "base/lists.hpp"

namespace gpuscope {
namespace {

/// A fork shows the variables that its parent was started with, and a child may be started with none.
bool is_inherited(const Assignment& own, const Assignment& parents) {
    return !own.rank || (parents.rank && own.nesting > parents.nesting) ||
           std::tie(own.rank, own.size) == std::tie(parents.rank, parents.size);
}

/// As `srun torchrun` does with the ranks of a node.
bool launches(const IdentityReader& process, const Assignment& descendants) {
    const Assignment& own = process.assignment();
    return own.rank && !is_inherited(descendants, own) && descendants.size && descendants.size != own.size &&
           !process.get()->has_context;
}

/// The process and those of its ancestors that are known, the outermost first.
std::vector<IdentityReader*> line_of_descent(IdentityReader& process, const std::map<int, IdentityReader*>& processes) {
    std::vector<IdentityReader*> line;
    for (const Ancestor& ancestor : process.get()->ancestors | std::views::reverse) {
        if (const auto known = find_value(processes, ancestor.pid)) {
            line.push_back(*known);
        }
    }
    line.push_back(&process);
    return line;
}

int parent_pid_of(const IdentityReader& process) {
    return process.get()->ancestors.empty() ? 0 : process.get()->ancestors.front().pid;
}

} // namespace

void settle_ranks(const std::map<int, IdentityReader*>& processes) {
    std::set<int> parents_of_ranks;
    for (const auto& [pid, process] : processes) {
        if (process->assignment().is_one_of_several()) {
            parents_of_ranks.insert(parent_pid_of(*process));
            for (IdentityReader* const ancestor : line_of_descent(*process, processes)) {
                ancestor->is_launcher = ancestor->is_launcher || launches(*ancestor, process->assignment());
            }
        }
    }
    for (const auto& [pid, process] : processes) {
        const IdentityReader* source = nullptr;
        for (const IdentityReader* const each : line_of_descent(*process, processes)) {
            source = source != nullptr && is_inherited(each->assignment(), source->assignment()) ? source : each;
        }
        source = source != nullptr ? source : &*process;
        // Some launchers do not tell the number of ranks. Then only its siblings show that rank 0 is not alone.
        const Assignment& given = source->assignment();
        const bool counts =
            given.is_one_of_several() || (!given.size && parents_of_ranks.contains(parent_pid_of(*source)));
        if (source->is_launcher || counts) { // Otherwise it keeps its rank, as when its parent has ended.
            process->set_rank(source->is_launcher ? std::nullopt : given.rank);
        }
    }
}

} // namespace gpuscope
