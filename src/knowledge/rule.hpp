#pragma once

// The form of a row in the tables of causes. docs/reference/causes.md is made from them, and bench/causes says how to
// test a row.

#include <cstdint>
#include <string_view>
#include <vector>

namespace gpuscope::knowledge {

/// Chooses parts of a job's time. A part is one call stack while the GPU is idle, or one kernel from one stack.
///
/// All but `when` are lists of shell patterns, with spaces between them. Some name must fit one of them, and no name
/// may fit one that begins with `!`. Code is matched without its spaces and comments. An empty field asks for nothing.
struct Where {
    /// What the user's line is running: each library function below it, as `module.function`, and the expression that
    /// is being evaluated with the name that it calls, such as `loss.item()` and `loss.item`.
    std::string_view in;
    std::string_view stack;  ///< every function of the stack, the user's own too
    std::string_view code;   ///< the user's line
    std::string_view nearby; ///< the code around it that runs over and over: its function, or its loop
    /// The kernel's name, and its kind as `GROUP/PRECISION/CORES/ALIGNMENT`: `matmul/bf16/tensor/unaligned`. CORES is
    /// `tensor`, `plain` or empty.
    std::string_view kernel;
    /// Conditions on the facts of diagnosis/rules/rule_facts.hpp, with spaces between them. All must hold. Each is
    /// `name`, `!name`, `name>5` or `name<5`, or several of those with `|` between them. A vendor's id is a fact.
    std::string_view when;
};

/// A loop of the user's code. diagnosis/rules/statements.hpp tells them apart.
enum class Loop : std::uint8_t {
    any,        ///< also none
    inner,      ///< It runs within an iteration.
    items,      ///< Likewise, and its turns do not depend on each other.
    parameters, ///< It goes over a model's parameters.
};

/// One way in which a cause shows, and its cure. The rules are tried in order, and time that one has explained is not
/// offered to the next.
struct Rule {
    std::string_view id; ///< of its finding
    /// These three are templates, as in present/wording/template.hpp.
    std::string_view title;
    std::string_view evidence;
    std::string_view fix; ///< one change, which is safe if it is followed to the letter
    /// Patterns for the line that the fix changes, where the time goes to another. If just one line of the user's
    /// source fits, it is the fact `edit_place`.
    std::string_view edit;

    Where costs; ///< the time that it explains
    /// What must also have been seen, if that is something else. It then names the line. It is looked for among the
    /// kernels if it has a `kernel`, and otherwise among the stacks that were sampled.
    Where sign;
    double least_sign_share = 0.02; ///< of the time
    Loop loop = Loop::any;          ///< that the time, and the sign, must lie in
    /// Patterns for the lines of the user's source, which must fit. A line may never run, so this is no evidence alone.
    std::string_view source;
    /// The same, but if just one line fits, that is the one to name. Nothing need fit.
    std::string_view line;
    /// For a rule about kernels: how many times as fast they typically are once cured. 0 for one about idle time.
    double speedup = 0;
    double least_share = 0.1;  ///< of the time, which it must cost
    bool is_certain = false;   ///< Nothing else looks the same, so it is `confirmed` and not only `likely`.
    std::string_view explains; ///< the id of a more general finding, which is then only information

    /// Otherwise it is about idle time.
    [[nodiscard]] constexpr bool is_of_kernels() const { return speedup > 0; }
};

/// Those about idle time, and then those about kernels.
const std::vector<Rule>& rules();

} // namespace gpuscope::knowledge
