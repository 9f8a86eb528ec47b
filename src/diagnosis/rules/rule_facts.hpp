#pragma once

// The facts that a rule's conditions and sentences can name. rule_facts.cpp says what each is.

#include "diagnosis/rules/parts.hpp"
#include "diagnosis/setting.hpp"

namespace gpuscope::rules {

/// The fact for the framework that the user's code calls, which chooses the wording of a fix.
std::optional<std::string_view> main_framework(Frameworks loaded);

/// Those of the job as a whole, or without a job of one GPU. `kernels` is null if they were not traced.
Facts job_facts(const Setting& setting, const Period& period, const std::vector<std::size_t>& cards,
                const Ledger& ledger, const evidence::Load& load, const TraceFigures* kernels);

/// Adds what the source says about matrices.
void describe_matrices(const Source& source, Facts& job);

/// These set a part's own facts.
void describe_part(Part& part, const Surroundings& around);
void describe_loops(std::vector<Part>& parts);
void describe_kernel(Part& part, const TracedItem& kernel);

} // namespace gpuscope::rules
