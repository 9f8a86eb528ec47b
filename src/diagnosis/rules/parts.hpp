#pragma once

// A job's time, cut into the parts that rules choose among.

#include <set>

#include "diagnosis/ledger/account.hpp"
#include "diagnosis/lines/costs.hpp"
#include "diagnosis/rules/source.hpp"

namespace gpuscope::rules {

/// Equal names have the same address.
using Names = std::vector<const std::string*>;

struct Part {
    lines::Cost cost;        ///< Its site is empty if it has no stack.
    bool is_kernel = false;  ///< Otherwise the GPU was idle, or copied.
    double seen_seconds = 0; ///< for which it went on, at a cost or not
    std::vector<OpenLoop> loops;
    // As in knowledge::Where.
    Names in;
    Names stack;
    Names code;
    Names nearby;
    Names kernel;
    Facts facts;
    bool is_explained = false;
};

class Parts {
public:
    /// All must outlive it. `kernels` is null if they were not traced.
    Parts(const lines::Blame& blame, const Ledger& ledger, Verdict verdict, const TraceFigures* kernels);

    std::vector<Part> all;
    Source source;
    bool are_timed; ///< They come from a profile.

private:
    Part& add(lines::Cost cost);
    void add_idle(const lines::Blame& blame, const Ledger& ledger, Verdict verdict);
    void add_kernels(const lines::Blame& blame, const Ledger& ledger, const TraceFigures* kernels);
    const std::string* name(std::string text) { return &*names_.insert(std::move(text)).first; }

    const StackTable* table_;
    std::set<std::string> names_;
    std::map<const Frame*, const std::string*> functions_;
};

} // namespace gpuscope::rules
